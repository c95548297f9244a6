// Evaluates the DWARF expressions of unwind tables. They describe the stubs of the PLT, the frames of signals, and
// functions that align their stack.
//
// Thread: any, also in a signal handler.
#ifndef TYCHO_PROFILER_UNWIND_EXPRESSION_H
#define TYCHO_PROFILER_UNWIND_EXPRESSION_H

#include "base/code.h"
#include "profiler/unwind/memory.h"

static inline bool registers_get(const Registers *registers, uint64_t number, uint64_t *out) {
    if (number >= REGISTER_COUNT || (registers->known >> number & 1) == 0) return false;
    *out = registers->values[number];
    return true;
}

// The expression at `address` starts with its length. `first`, unless it is NULL, is on its stack at the start. Returns
// false if it is damaged, runs for long, or needs a register or memory that is not known.
bool expression_evaluate(Memory *memory, uintptr_t address, const Registers *registers, const uint64_t *first,
                         uint64_t *out);

#endif
