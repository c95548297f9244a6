// The life of the sampler's thread, and its cadences.
//
// The thread starts with the first cadence. It ends within a second of the last cadence or of the last host thread
// that ran Lua, so it never keeps a process alive.
//
// Thread: any that holds the sampler's lock.
#ifndef TYCHO_PROFILER_CPU_SAMPLER_THREAD_H
#define TYCHO_PROFILER_CPU_SAMPLER_THREAD_H

#include "profiler/cpu/cadence.h"
#include "tycho.h"

// Starts the thread if there is none. Returns TYCHO_OK, TYCHO_ERROR_OUT_OF_MEMORY or TYCHO_ERROR_NO_THREAD.
TychoStatus sampler_thread_join_cadence(uint32_t interval_microseconds, bool is_precise, Cadence **out);
void sampler_thread_leave_cadence(Cadence *cadence);

// Starts the thread if there is a cadence and no thread. A forked child has none until the second is called.
void sampler_thread_revive(void);
void sampler_thread_start_in_child(void);

// If there is no cadence, ends the thread and waits for that. It lets go of the lock meanwhile.
void sampler_thread_end_if_unused(void);

// The time up to which a recording with this cadence should have had its ticks.
int64_t sampler_thread_covered_until(const Cadence *cadence, int64_t now_microseconds);

void sampler_thread_reset_in_child(void);

#endif
