// Shares out what ran before a fork, so that it is written once even if the parent leaves by _exit, as a daemon's does.
//
// A child keeps its parent's counts. They fall into stretches, one for each process in its line of descent, and memory
// that the processes share says how much of a stretch has been claimed. Whoever ends first claims what it has.
//
// Thread: one at a time.
#ifndef TYCHO_PROFILER_COVERAGE_SHARES_H
#define TYCHO_PROFILER_COVERAGE_SHARES_H

#include "profiler/coverage/coverage.h"

// It starts as all zeros.
typedef struct CoverageShares {
    _Atomic uint64_t *claimed; // of this process's own stretch; NULL until it forks
    struct Stretch *latest;    // of those that have ended
    bool is_out_of_memory;
} CoverageShares;

// Call the first before each fork, and the second in the child.
void shares_prepare_fork(CoverageShares *shares);
void shares_inherit(CoverageShares *shares, Coverage *coverage);

// Lowers the counts of the last reading to those that this process is to write, unless it sets `is_out_of_memory`.
// Call it once. It frees nothing.
void shares_claim(CoverageShares *shares, CoverageReading *reading);

// Leaves what was claimed to the processes that end later.
void shares_give_back(CoverageShares *shares);

void shares_release(CoverageShares *shares);

#endif
