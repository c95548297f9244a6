// Remembers whole walks of threads' own stacks, for those who read the same few stacks again and again.
//
// A walk that begins at the same stack pointer, and finds the same words in the same places, has the same result. So a
// few comparisons take the place of all the tables. They are made in the walk's order: a word is read only once those
// before it have shown that a walk would read it too.
//
// Thread: any. Nothing waits: a record that another thread is using is passed over.
// Invariant: an address means the same code in all records, since they are forgotten when a library is loaded.
#ifndef TYCHO_PROFILER_UNWIND_KNOWN_WALKS_H
#define TYCHO_PROFILER_UNWIND_KNOWN_WALKS_H

#include "profiler/unwind/machine_stack.h"
#include "profiler/unwind/unwind_table.h"

typedef struct KnownWalk KnownWalk;

// Returns false if no known walk from these registers is still right.
bool known_walks_repeat(const Registers *first, MachineStack *out);

// Starts a record of the walk from these registers, or returns NULL. Pass it to known_walk_end.
KnownWalk *known_walks_begin(const Registers *first);

// Notes what a step by `row` has depended on. `caller` is what unwind_table_step has made of the registers.
void known_walk_add_step(KnownWalk *walk, const Row *row, const Registers *caller);
void known_walk_end(KnownWalk *walk, const MachineStack *result);

// Call it whenever a library may have taken the addresses of another.
void known_walks_forget(void);

#endif
