// The registers of x86-64, and the part that each plays. This is the one header that a twin would have to change.
#ifndef TYCHO_VM_JIT_MACHINE_REGISTERS_H
#define TYCHO_VM_JIT_MACHINE_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

typedef uint8_t Register;
typedef uint32_t RegisterSet; // a bit for each

enum {
    // Neither holds a Lua value from one instruction to the next.
    SCRATCH = 0,        // rax
    SECOND_SCRATCH = 1, // rcx
    ASSEMBLER_OWN = 2,  // rdx, which any emit function may change
    BASE = 3,           // rbx: the first register of the outermost frame that the code stands for
    STACK = 4,          // rsp
    ACTIVATION = 5,     // rbp: see activation.h
    VM = 14,            // r14

    // A Lua function returns its first result in the scratch registers, and the number of results here.
    RESULT_PAYLOAD = SCRATCH,
    RESULT_TAG = SECOND_SCRATCH,
    RESULT_COUNT = 6,          // rsi
    FIRST_FREE_AFTER_CALL = 9, // r9, and the three after it

    FIRST_FLOAT_REGISTER = 16,
    FLOAT_SCRATCH = 16,        // xmm0; also a C function's first float, and its result
    SECOND_FLOAT_SCRATCH = 17, // xmm1; its second
    ASSEMBLER_OWN_FLOAT = 31,  // xmm15
    REGISTER_COUNT = 32,
    NO_REGISTER = 0xFF,
};

// Those that hold Lua values, and those of them that a C function leaves alone.
enum { VALUE_REGISTERS = 0xBFC0, FLOAT_VALUE_REGISTERS = 0x7FFC0000, PRESERVED_REGISTERS = 0xB000 };

static inline bool register_is_float(Register reg) {
    return reg >= FIRST_FLOAT_REGISTER;
}

#endif
