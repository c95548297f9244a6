// Works out which instruction ran last, for a sample that the trap takes.
//
// A tick traps the instruction after the one that it fell in, and that is often on the next line. Remembering the
// last pc would cost every instruction a store, so it is inferred from the code.
#ifndef TYCHO_VM_BYTECODE_PREDECESSOR_H
#define TYCHO_VM_BYTECODE_PREDECESSOR_H

#include "vm/bytecode/opcodes.h"
#include "vm/object/function.h"

// Returns the offset of an instruction on the line that led to `offset`; at the head of a loop, that is the jump back.
// Where branches from several lines meet it returns `offset`, so that a line that never ran gets no samples.
uint32_t predecessor_find(const Prototype *prototype, uint32_t offset);

// Whether the instruction after one with this opcode can run next.
bool opcode_falls_through(Opcode opcode);

#endif
