// The fields of an instruction, which a walk over frames reads. vm/bytecode/opcodes.h says what they mean.
//
// An instruction is one 64-bit word, followed by up to three inline words that hold its constant and its cache:
//
//     63      48 47      32 31      16 15  8 7    0
//     |    A    |    B     |    C     |  X  |  op  |
//                          |       J        |          J is signed, and overlaps C and X
//
// There is no constant pool. A register operand is stored as a byte offset (its number times 16), and a jump as a
// number of words from the start of the jumping instruction. A pc always points at the start of an instruction.
#ifndef TYCHO_VM_OBJECT_INSTRUCTION_H
#define TYCHO_VM_OBJECT_INSTRUCTION_H

#include "vm/object/value.h"

enum {
    REGISTER_SCALE = sizeof(Value),
    MAX_REGISTERS = 255,
    MAX_ARRAY_CONSTRUCTOR_ITEMS = 28, // for NEW_ARRAY, whose items share one cell with the table
};

ALWAYS_INLINE uint32_t instruction_a(Instruction word) {
    return (uint32_t)(word >> 48);
}
ALWAYS_INLINE uint32_t instruction_register_a(Instruction word) {
    return instruction_a(word) / REGISTER_SCALE;
}
ALWAYS_INLINE uint32_t instruction_b(Instruction word) {
    return (uint16_t)(word >> 32);
}
ALWAYS_INLINE uint32_t instruction_c(Instruction word) {
    return (uint32_t)word >> 16;
}
ALWAYS_INLINE uint32_t instruction_x(Instruction word) {
    return (uint8_t)(word >> 8);
}
ALWAYS_INLINE int32_t instruction_j(Instruction word) {
    return (int32_t)(uint32_t)word >> 8;
}

#endif
