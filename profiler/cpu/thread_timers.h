// Ticks from a thread's own CPU timer, which has two uses.
//   - A native recording needs the thread's registers, which only a signal handler gets. While the process has one,
//   every
//     thread that runs Lua has a timer.
//   - If the sampler shares the only processor and cannot take it, it runs only once a short burst of work is over, and
//     sees nothing but sleep. Once a thread has kept it waiting, the timer replaces its ticks in every recording.
// Either way the timer's ticks count the CPU time, one period each, and the sampler's own take the time that is left.
//
// Thread: any that holds the sampler's lock.
#ifndef TYCHO_PROFILER_CPU_THREAD_TIMERS_H
#define TYCHO_PROFILER_CPU_THREAD_TIMERS_H

#include "profiler/cpu/host_threads.h"

// After a thread's tick has been classified: starts its timer if it needs one. `late` is how long ago the tick was due.
void thread_timer_update(HostThread *thread, int64_t late_nanoseconds);

// Count the process's native recordings.
void thread_timers_add_native(void);
void thread_timers_remove_native(void);

// Starts the timers that those need, for when threads may have come. The sampler must have been started.
void thread_timers_start_for_native(void);

// Whether the recording gets its CPU time, with C stacks, from the thread's timer.
bool thread_timer_serves_native(const HostThread *thread, const CpuRecording *recording);

void thread_timers_stop_all(void);

#endif
