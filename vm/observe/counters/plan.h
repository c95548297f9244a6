// Chooses the instructions of a function that need a counter, and says how its lines' counts follow from those.
//
// A line hook fires along each edge of the flow graph that leads to another line or backwards. Almost any instruction
// can raise an error, so that a line ran says nothing about the next, and most lines need a counter of their own. But
// lines that only move values share the one before them, and the step of a `for` is worked out from its neighbours.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_COUNTERS_PLAN_H
#define TYCHO_VM_OBSERVE_COUNTERS_PLAN_H

#include "vm/object/function.h"

// A line's count is the sum of its terms, or the largest of their lower bounds if that is more.
typedef enum {
    TERM_NONE, // has no counter, and only lists the line
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_AT_LEAST,
    TERM_AT_LEAST_ONE, // if its counter is not 0
} TermKind;

// The function's calls are counted like a line that comes before all others.
#define LINE_OF_CALLS 0

typedef struct Term {
    int32_t line;
    uint32_t offset; // of the instruction with the counter
    TermKind kind;
} Term;

typedef struct CounterPlan {
    Term *terms; // from malloc, by rising line; the first is for LINE_OF_CALLS
    uint32_t count;
} CounterPlan;

// Returns false if there is no memory.
bool counter_plan_make(const Prototype *prototype, CounterPlan *out);

#endif
