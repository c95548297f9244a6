// Measures each function of one run for a comparison, with the variance that sampling gives it.
//
// Thread: any.
// Invariants:
//   - Of a CPU profile it leaves out sleep.
//   - The collector is no callee. A cycle is one lump of samples, and it is chance which function that interrupts.
//   - A Lua function's own cost includes the C functions that it calls. Those have an own cost too.
//   - A wait is the own cost of the function that its report charges, and not of the helpers that it waits through.
#ifndef TYCHO_CLI_REPORT_RUN_COSTS_H
#define TYCHO_CLI_REPORT_RUN_COSTS_H

#include "cli/report/noise.h"
#include "cli/report/readers/saved_profile.h"

// Whether a CPU profile's waits for a processor count. They must on both sides if one cannot tell them from CPU time.
typedef enum { WITHOUT_RUNNABLE, WITH_RUNNABLE, TIMING_COUNT } Timing;

typedef struct FunctionCost {
    Measure own;
    Measure with_callees;
} FunctionCost;

// Whether its weights depend on how fast the machine is.
bool run_costs_are_time(const SavedProfile *profile);

// Whether its stacks end in helpers.
static inline bool run_costs_are_waits(const View *view) {
    return view->kind == VIEW_WAIT || view->kind == VIEW_COROUTINES;
}

// Returns a cost for each of the view's functions, for the caller to free; or NULL if there is no memory.
FunctionCost *run_costs_measure(const SavedProfile *profile, Timing timing, RunWhole *out_whole);

#endif
