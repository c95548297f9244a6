// Timers on a thread's CPU time, which call a function on that thread, in a signal handler. They interrupt no wait, and
// their signal is one that the host can neither block, handle nor wait for. A system may refuse either kind.
//
// Thread: one at a time, in a process that has had a second.
// Invariant: a forked child has none.
#ifndef TYCHO_BASE_CPU_TIMER_H
#define TYCHO_BASE_CPU_TIMER_H

#include "base/thread.h"

#include <stdatomic.h>

// Fires each time that the kernel's own tick finds the thread running, in user code or in the kernel.
typedef struct CpuTimer {
    void (*on_tick)(struct CpuTimer *timer, const void *context); // `context` is the handler's third argument
    intptr_t handle;
} CpuTimer;

bool cpu_timer_start(CpuTimer *timer, CpuClock thread);
void cpu_timer_stop(CpuTimer *timer);
int64_t cpu_timer_period_nanoseconds(void);

// How much of the calling thread's time those ticks have found in the kernel. Safe in a signal handler.
int64_t cpu_timer_read_kernel_nanoseconds(void);

// Fires after each period, whatever the kernel's tick, unless the thread is in the kernel at that moment. It holds a
// descriptor, so it is for one Watcher that `reads_run_states`, which alone starts, renews and stops it.
typedef struct UserTimer {
    void (*on_tick)(struct UserTimer *timer, const void *context);
    int handle;
    atomic_uint fired_count; // since it was renewed
} UserTimer;

bool user_timer_start(UserTimer *timer, CpuClock thread, int64_t period_nanoseconds);
void user_timer_stop(UserTimer *timer);

// Without this it stops after some hundreds of ticks, so signals cannot pile up for a thread that does not take them.
// Returns false if it is no longer safe to run, and must be stopped.
bool user_timer_renew(UserTimer *timer);

#endif
