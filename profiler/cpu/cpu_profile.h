// A finished CPU profile, as the file writers read it.
//
// Thread: it is read-only once it has its names, so any.
// Invariants:
//   - `nodes[i].id` is `i + 1`, and `nodes[0]` is the root, which has no ticks of its own.
//   - (idle) and (garbage collector) are leaves under the stack that they happened in. (program) is the root's child.
//     In a native profile the host's functions take its place, and C code that the collector calls is under that.
//   - Its frames belong to the state's frame table, so a profile outlives the code it describes, but not the state.
#ifndef TYCHO_PROFILER_CPU_CPU_PROFILE_H
#define TYCHO_PROFILER_CPU_CPU_PROFILE_H

#include "profiler/stacks/tier_times.h"
#include "profiler/state/profiler.h"

// The ticks of a machine frame's node at one line of its source, or at none, under one line of the nearest Lua caller.
typedef struct MachineTicks {
    uint32_t node_id;
    int32_t caller_line;
    TychoLineTicks ticks;
} MachineTicks;

struct TychoCpuProfile {
    TychoCpuSummary summary;
    int64_t start_unix_microseconds; // the start, by the calendar
    TychoCpuNode *nodes;
    TychoCpuSample *samples;
    TychoCacheSite *cache_sites; // by frame, line and reason
    TychoLineTicks *line_ticks;  // what the nodes' `lines` point into
    FrameTable *frames;          // for source text
    MachineTicks *machine_ticks; // by node; they add up to the own ticks of each machine frame's node
    size_t machine_tick_count;
    TierTimes tier_times;

    // For machine_tree.h.
    Mutex naming_lock;
    bool lacks_names;
    bool splits_by_calling_line;

    // Under the owner's lock. `owner` is NULL if it is in neither of the state's lists.
    struct CpuProfiler *owner;
    TychoCpuProfile *next_hidden;
    TychoCpuProfile **hidden_link; // what points at it; NULL unless it is hidden from the host
};

// Frees a profile that is in no list.
void cpu_profile_destroy(TychoCpuProfile *profile);

#endif
