// Counts how often a function is called, and how often each of its lines begins, with a few marked instructions.
//
// A line has run exactly if a line hook would have seen it. Its count is the hook's too, with two exceptions: a line
// that leads back into its own middle may count less, and so may a `for` whose header or iterator has raised an error.
//
// Thread: the VM thread, except where a function says otherwise. Nothing here allocates from the VM.
// Invariant: a function has at most one set of counters.
#ifndef TYCHO_VM_OBSERVE_COUNTERS_COUNTERS_H
#define TYCHO_VM_OBSERVE_COUNTERS_COUNTERS_H

#include "vm/observe/code_events.h"

typedef struct Counters Counters;

// They start at 0. Returns NULL, having changed nothing, if there is no memory.
Counters *counters_place(Observation *observation, const Prototype *prototype);

// Takes them out of the code, and frees them. Do so at the function's CODE_DELETE at the latest.
void counters_remove(Counters *counters);

// The lines that have code, in rising order. What the compiler adds where nothing can reach it is left out, such as the
// return at an `end` that follows the program's own.
uint32_t counters_count_lines(const Counters *counters);
void counters_list_lines(const Counters *counters, int32_t *out_lines);

// Adds the number of calls to `totals[0]`, and the lines' counts to those that follow. Any thread may call it, while it
// keeps the VM thread from removing them.
void counters_add_to(const Counters *counters, uint64_t *totals);

// Where the function's definition ends.
int32_t counters_find_last_line(const Prototype *prototype);

// These visit every function that exists, and those that are defined directly in `parent`.
typedef void (*PrototypeVisitor)(const Prototype *prototype, void *context);
void counters_visit_functions(Observation *observation, PrototypeVisitor visit, void *context);
void counters_visit_children(const Prototype *parent, PrototypeVisitor visit, void *context);

#endif
