// Measures each function of one run for a comparison, with the variance that sampling gives it.
//
// Thread: any.
// Invariants:
//   - Of a CPU profile it counts CPU time, which leaves out sleep and, where the file tells, waits for a processor.
//   - A Lua function's own cost includes the C functions that it calls. Those have an own cost too.
#ifndef TYCHO_CLI_REPORT_RUN_COSTS_H
#define TYCHO_CLI_REPORT_RUN_COSTS_H

#include "cli/report/noise.h"
#include "cli/report/readers/saved_profile.h"

typedef struct FunctionCost {
    Measure own;
    Measure with_callees;
} FunctionCost;

// Whether its weights depend on how fast the machine is.
bool run_costs_are_time(const SavedProfile *profile);

// Returns a cost for each of the view's functions, for the caller to free; or NULL if there is no memory.
FunctionCost *run_costs_measure(const SavedProfile *profile, RunWhole *out_whole);

#endif
