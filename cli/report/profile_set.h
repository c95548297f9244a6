// Merges profiles of one kind, and keeps what a comparison needs to know of them as separate runs.
//
// Thread: one at a time.
// Invariant: it keeps nothing for each profile, so its size depends only on how many different stacks they have.
#ifndef TYCHO_CLI_REPORT_PROFILE_SET_H
#define TYCHO_CLI_REPORT_PROFILE_SET_H

#include "cli/report/run_costs.h"
#include "cli/report/source_files.h"

typedef struct FunctionSums {
    CostSums own;
    CostSums with_callees;
} FunctionSums;

// Start it zeroed, but for `matching`.
typedef struct ProfileSet {
    PathMatching matching;
    View view; // until profile_set_finish, only what describes it
    uint32_t run_count;
    bool is_time;
    int64_t sample_weight; // the largest of its runs'
    bool lacks_cpu_time;   // one of its runs does
    CostSums totals[TIMING_COUNT];
    double runnable;                       // as in RunWhole, of all its runs
    int64_t latest_start_unix_nanoseconds; // of its runs; the view has the earliest

    ViewSum *sum;
    SourceFiles files;
    TextSet qualifiers;
    struct SetFunction *functions; // by the id of the frame
    uint32_t function_count;
    uint32_t function_capacity;
    AddressMap function_ids; // by a hash of what all formats say of a function
    const char *doubt;
    char title[TITLE_BYTES];
    char note[100];
} ProfileSet;

// These return false after setting `failure`. The set must not be moved.

// The profile is of the same kind as any before. Afterwards it can only be released.
bool profile_set_add(ProfileSet *set, SavedProfile *profile, Failure *failure);

// Completes the view, once there is a profile.
bool profile_set_finish(ProfileSet *set, Failure *failure);

void profile_set_release(ProfileSet *set);

// By the index of a function in the finished view.
const FunctionSums *profile_set_function_sums(const ProfileSet *set, uint32_t function, Timing timing);

#endif
