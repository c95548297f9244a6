// The timers that sample C stacks, which only a signal handler on the thread itself can read. While the process has a
// native recording, every thread that runs Lua has them.
//
// The CPU timer fires at the kernel's tick, which a 50 Hz loop keeps step with. So where the system allows it, a user
// timer with a period of its own samples user code, and the CPU timer only the time in the kernel.
//
// Thread: any that holds the sampler's lock, except where a function says otherwise.
#ifndef TYCHO_PROFILER_CPU_NATIVE_TIMERS_H
#define TYCHO_PROFILER_CPU_NATIVE_TIMERS_H

#include "profiler/cpu/host_threads.h"

// These count the process's native recordings.
void native_timers_add_recording(uint32_t interval_microseconds);
void native_timers_remove_recording(void);

// Starts the CPU timers that those need, for when threads may have come. The sampler must have been started.
void native_timers_start(void);

// On the sampler's thread: the first brings the user timers up to date in each round, and the second is for its end.
void native_timers_update(const Watcher *watcher);
void native_timers_end(const Watcher *watcher);

// Whether the recording gets its CPU time, with C stacks, from the thread's timers.
bool native_timers_serve(const HostThread *thread, const CpuRecording *recording);

// In the CPU timer's handler, without the lock.
void native_timers_note_kernel_tick(HostThread *thread, const void *context);

void native_timers_reset_in_child(void);

#endif
