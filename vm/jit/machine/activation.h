// The ways into and out of generated code. x64_trampolines.c has them, in assembly that is part of the library.
//
// An *activation* is one entry from C. It has one C frame, which ACTIVATION points at for as long as it lasts. Below
// that lie only return addresses, and any of them may be dropped: a Lua frame holds all that is needed to go on.
//
// Invariants:
//   - Whatever can raise an error or run Lua code is called through a trampoline. Its unwind table leads straight to
//     the activation's caller, so C++ exceptions and Windows' longjmp never meet generated code.
//   - Such a call returns to the trampoline, which goes back to generated code only if it is told to. So that code can
//     be discarded at any time.
#ifndef TYCHO_VM_JIT_MACHINE_ACTIVATION_H
#define TYCHO_VM_JIT_MACHINE_ACTIVATION_H

#include "base/executable.h"
#include "vm/jit/machine/registers.h"
#include "vm/object/upcalls.h"

// Generated code keeps to one calling convention on every system, so what it calls directly has this. On Windows such a
// function has no unwind table, and must not raise. A build without the tier reads this file too.
#ifdef __x86_64__
#define MACHINE_CALL __attribute__((sysv_abi))
#else
#define MACHINE_CALL
#endif

enum { ACTIVATION_SLOTS = 26 };

typedef struct Activation {
    Payload slots[ACTIVATION_SLOTS]; // for values that are in no Lua register
    uintptr_t stack_limit;           // no return address goes below it
    GeneratedFrame for_unwinder;
    uintptr_t saved_registers[5];
} Activation;

// ACTIVATION points at its end.
#define ACTIVATION_FIELD(member) \
    in_memory(ACTIVATION, (int64_t)offsetof(Activation, member) - (int64_t)sizeof(Activation))

// What a trampoline remembers of the code that called it.
typedef struct CallSite {
    uint32_t frame; // the stack offset of its base, or NO_CALL_SITE if it cannot be returned to
    uint32_t epoch;
} CallSite;

#define NO_CALL_SITE UINT32_MAX

// What a trampoline does next. The functions below make these.
typedef struct Next {
    uintptr_t code;
    uintptr_t base;
} Next;

// Returns to the call site.
static inline Next next_return(const Value *base) {
    return (Next){0, (uintptr_t)base};
}

// Ends the activation.
static inline Next next_leave(Step step) {
    return (Next){1, (uintptr_t)(uint32_t)step};
}

// Calls `code`, and then jit_finish_return. With `drops_callers`, the return addresses are dropped first.
static inline Next next_call(const uint8_t *code, const Value *base, bool drops_callers) {
    return (Next){(uintptr_t)code, (uintptr_t)base | drops_callers};
}

// For an exit: jumps to `code`, with the registers as they were.
static inline Next next_resume(const uint8_t *code) {
    return (Next){(uintptr_t)code, 0};
}

// Calls `code` in a new activation, whose return addresses may take `stack_bytes`.
MACHINE_CALL Step machine_enter(Vm *vm, Value *base, const uint8_t *code, size_t stack_bytes);

// Generated code calls these three.

// Calls the Helper in SCRATCH, for the pc in SECOND_SCRATCH, with HELPER_NUMBER. All other registers are lost.
typedef Next (*Helper)(CallSite *site, Vm *vm, Value *base, Instruction *pc, uint32_t number, const Activation *end);
enum { HELPER_NUMBER = 8 }; // r8
void machine_call_helper(void);

// Calls the function in ASSEMBLER_OWN with the VM and the scratch registers, and leaves its result in SCRATCH.
// No register that holds a value is changed.
void machine_call_preserving(void);

// Calls jit_handle_exit.
void machine_exit(void);

// The layer above defines these two. `results` is RESULT_TAG, with RESULT_COUNT above its byte. `after_call` is what
// follows the exit's call.
Next jit_finish_return(CallSite *site, Vm *vm, Value *base, Payload first, uint64_t results, const Activation *end);
Next jit_handle_exit(const Payload registers[REGISTER_COUNT], Vm *vm, const uint8_t *after_call, const Activation *end);

#endif
