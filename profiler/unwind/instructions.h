// The little that a walk must know about machine instructions: enough to check the unwind tables, and to go on where
// they do not help.
//
// Thread: any, also in a signal handler.
#ifndef TYCHO_PROFILER_UNWIND_INSTRUCTIONS_H
#define TYCHO_PROFILER_UNWIND_INSTRUCTIONS_H

#include "profiler/unwind/unwind_table.h"

// Whether the bytes just before `address` can be a call, so that it can be a return address.
bool instructions_follow_call(Memory *memory, uintptr_t address);

// Removes the signature that a processor may put in a return address.
uintptr_t instructions_strip_signature(uintptr_t address);

// The row for a function that has not touched the stack, or has let go of it.
Row instructions_make_frameless_row(void);

// Whether the instruction at `address` runs only in such a function: a return, or the jump of a linker's stub.
bool instructions_are_frameless(Memory *memory, uintptr_t address);

// Whether `row` is that of a function that ends a throw, by writing the catcher's registers over those that it saved.
bool instructions_may_catch(const Row *row);

// Where the call before `address` went, past any stub of the linker's; or 0 if that cannot be told.
uintptr_t instructions_find_callee(Memory *memory, uintptr_t address);

// For a function whose `row` is based on the frame pointer: how far that lies above the stack pointer, going by the
// function's prologue. Returns false if that does not tell, as when the function calls alloca.
bool instructions_measure_frame(Memory *memory, CodeRange function, const Row *row, uintptr_t *out_bytes);

#endif
