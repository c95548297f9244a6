// Checks that loaded code is well formed.
//
// It proves that operands stay inside the frame, that jumps land on instructions, and that instructions that work in
// pairs come in pairs. It does not follow the types of values, so a crafted chunk can still misbehave.
#ifndef TYCHO_VM_BYTECODE_VERIFIER_H
#define TYCHO_VM_BYTECODE_VERIFIER_H

#include "vm/object/function.h"

// Returns NULL, or static text that says what is wrong. `prototype` is complete but for its code, which is a whole
// number of instructions with known opcodes. `scratch` has room for `length` bytes.
const char *verify_function(const Prototype *prototype, const Instruction *code, uint32_t length, char *scratch);

#endif
