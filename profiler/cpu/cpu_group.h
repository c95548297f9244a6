// Recordings of several states that are to be added up, and the CPU time of the process that none of them holds.
//
// A recording in a group has no gaps, and each of its ticks counts in full, even if the state opened a moment before.
// So states that live for less than an interval get their share between them.
//
// Thread: any, once a CPU profiler has been opened.
#ifndef TYCHO_PROFILER_CPU_CPU_GROUP_H
#define TYCHO_PROFILER_CPU_CPU_GROUP_H

#include "tycho.h"

typedef struct CpuGroup CpuGroup;

typedef struct CpuGroupTotals {
    int64_t thread_nanoseconds;   // the CPU time of all the threads that run Lua, by their clocks
    int64_t host_microseconds;    // by ticks: what they used outside any state, and no recording took
    int64_t foreign_microseconds; // likewise, in a state that is not in the group
} CpuGroupTotals;

// Its recordings must have this interval. Returns TYCHO_OK, TYCHO_ERROR_OUT_OF_MEMORY or TYCHO_ERROR_NO_THREAD.
TychoStatus cpu_group_start(uint32_t interval_microseconds, CpuGroup **out);

// From now on neither the group nor its recordings get any ticks.
CpuGroupTotals cpu_group_stop(CpuGroup *group);

// After its recordings have ended. NULL is allowed.
void cpu_group_destroy(CpuGroup *group);

#endif
