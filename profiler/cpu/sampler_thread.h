// The life of the sampler's thread, and its cadences.
//
// The thread starts with the first cadence, and ends within two seconds of the last.
//
// Thread: any that holds the sampler's lock.
// Invariant: it ends before the last host thread that ran Lua does. It lacks the host's descriptors, so it must never
// be the one that is left to call exit().
#ifndef TYCHO_PROFILER_CPU_SAMPLER_THREAD_H
#define TYCHO_PROFILER_CPU_SAMPLER_THREAD_H

#include "profiler/cpu/cadence.h"
#include "tycho.h"

struct CpuProfiler;

// Starts the thread if there is none. Returns TYCHO_OK, TYCHO_ERROR_OUT_OF_MEMORY or TYCHO_ERROR_NO_THREAD.
TychoStatus sampler_thread_join_cadence(uint32_t interval_microseconds, bool is_precise, Cadence **out);
void sampler_thread_leave_cadence(Cadence *cadence);

// For when a host thread has come or gone. It may let go of the lock.
void sampler_thread_follow_host(void);

// A forked child has no thread until this is called.
void sampler_thread_start_in_child(void);

// If there is no cadence, ends the thread and waits for that. It lets go of the lock meanwhile.
void sampler_thread_end_if_unused(void);

// The time up to which a recording with this cadence should have had its ticks.
int64_t sampler_thread_covered_until(const Cadence *cadence, int64_t now_microseconds);

// Between these two, the thread has the state's machine code drop the polls that no recording has used for a while.
void sampler_thread_watch_polls(struct CpuProfiler *cpu);
void sampler_thread_forget_polls(struct CpuProfiler *cpu);

void sampler_thread_reset_in_child(void);

#endif
