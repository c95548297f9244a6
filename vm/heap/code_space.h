// Where bytecode lives: segments that are filled in order, and compacted once enough of their functions have died.
// The code of a large function, and all code in a heap without pages, is an ordinary block instead, and never moves.
//
// Only a function with no frame in any thread is moved, so no pc needs fixing. C code must not keep a pointer into
// bytecode across a safe point.
#ifndef TYCHO_VM_HEAP_CODE_SPACE_H
#define TYCHO_VM_HEAP_CODE_SPACE_H

#include "vm/object/state.h"

// A block of this size is loose in any heap, so it can serve as a function's code just as it is.
enum { MIN_CODE_BLOCK_BYTES = 64 * 1024 };

// Returns room for `length` words of `owner`, with a BlockHeader in front. Can collect and raise.
Instruction *code_space_allocate(lua_State *L, Prototype *owner, uint32_t length);

void code_space_free(Vm *vm, Prototype *owner);

// What the collector counts for the code of `owner`.
size_t code_space_footprint(const Prototype *owner);

// Empties the sparse segments, if there are enough of them, for about `work` slots. Returns true if it has finished. At
// a safe point only, and nothing may be swept until it has finished or is cancelled.
bool code_space_compact(Vm *vm, size_t work);
void code_space_cancel_compaction(Vm *vm);

// While a compaction is under way: `L` may be about to get new frames.
void code_space_note_thread(lua_State *L);

#endif
