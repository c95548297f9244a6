// Ticks from a thread's own CPU timer, for when the sampler shares the only processor and cannot take it. The sampler
// then runs only once a short burst of work is over, and sees nothing but sleep.
//
// Once a thread has kept the sampler waiting, the timer's ticks count its CPU time, one period each, and the sampler's
// own take the time that is left. native_timers.h uses the same timer.
//
// Thread: any that holds the sampler's lock.
#ifndef TYCHO_PROFILER_CPU_THREAD_TIMERS_H
#define TYCHO_PROFILER_CPU_THREAD_TIMERS_H

#include "profiler/cpu/host_threads.h"

// After a thread's tick has been classified: starts its timer if it needs one. `late` is how long ago the tick was due.
void thread_timer_update(HostThread *thread, int64_t late_nanoseconds);

// Starts the timer, unless it runs, and returns whether it does. The sampler must have been started.
bool thread_timer_start(HostThread *thread);

void thread_timers_stop_all(void);

#endif
