// Tells what a thread is doing at a tick, from its CPU clock and its run state.
//
// Thread: the sampler's, except for thread_usage_start.
#ifndef TYCHO_PROFILER_CPU_THREAD_USAGE_H
#define TYCHO_PROFILER_CPU_THREAD_USAGE_H

#include "base/thread.h"
#include "profiler/cpu/recording.h"

#include <stdatomic.h>

// As of the last tick.
typedef struct ThreadUsage {
    CpuClock clock;
    int64_t cpu_nanoseconds;
    int64_t wall_nanoseconds;
    int64_t used_nanoseconds;      // since the tick before
    int64_t uncounted_nanoseconds; // CPU time that no tick has been given yet; negative if they were given too much
    int64_t asleep_at_nanoseconds; // when it was last found so
    bool was_asleep;
} ThreadUsage;

// What the sampler knows as it ticks.
typedef struct TickContext {
    int64_t now_nanoseconds;
    int64_t late_nanoseconds;
    Watcher *watcher;
    bool has_answered;              // the thread's state has sent a stack since the last tick
    const atomic_bool *wants_stack; // true until that state answers this tick's request; NULL if there is none
} TickContext;

void thread_usage_start(ThreadUsage *usage, CpuClock clock);

TickKind thread_usage_classify(ThreadUsage *usage, const TickContext *context);

// Moves on to a time a moment ago, without a tick. Returns the CPU time that the thread must have used by then.
int64_t thread_usage_skip(ThreadUsage *usage, int64_t until_nanoseconds);

#endif
