// The host's threads that run Lua, and which state each of them is running.
//
// A state says so whenever the host calls into it. If that displaces a state which is in the middle of a call, as when
// its C function calls into another, the displaced one is asked to say so again as soon as it goes on.
//
// Thread: any. The sampler's lock comes before a thread's own and before a profiler's.
// Invariants:
//   - At most one thread points at a state, so no time is counted twice.
//   - A TrackedState is freed only under the sampler's lock. A HostThread is never freed, but is used again.
#ifndef TYCHO_PROFILER_CPU_HOST_THREADS_H
#define TYCHO_PROFILER_CPU_HOST_THREADS_H

#include "base/cpu_timer.h"
#include "profiler/cpu/thread_usage.h"
#include "profiler/unwind/machine_stack.h"
#include "vm/observe/samples.h"

typedef struct HostThread HostThread;

struct TrackedState {
    lua_State *main_thread;
    _Atomic(struct CpuProfiler *) recorder; // NULL unless it has a recording; set under the sampler's lock
    _Atomic(HostThread *) last_thread;

    // Under the lock of `thread`.
    _Atomic(HostThread *) thread; // the one that points at it, or NULL
    TrackedState *next_caller;
    TrackedState *previous_caller;
    bool is_caller;
};

// What a thread needs for native recordings. It has room to read C stacks in, since its own may be a fiber's small one.
typedef struct NativeSampling {
    // For native_timers.h. What is not atomic is under the sampler's lock.
    UserTimer user_timer; // first, so that it can be cast to the NativeSampling
    HostThread *thread;
    bool is_open;
    CpuClock clock;                       // of the thread that it was last tried for
    uint32_t interval_microseconds;       // likewise
    _Atomic uint32_t period_microseconds; // 0 unless it samples the present thread

    // The signal handler's.
    int64_t kernel_nanoseconds;
    MachineStack interrupted;

    // The sampler's.
    bool is_blocked; // at the last tick, and `blocked` was its stack
    bool has_been_blocked;
    int64_t blocked_cpu_nanoseconds;
    MachineStack blocked;
} NativeSampling;

// For thread_timers.h. What is not atomic is under the sampler's lock.
typedef struct ThreadTimer {
    CpuTimer cpu_timer; // first, so that it can be cast to the ThreadTimer
    bool is_running;
    atomic_bool replaces_ticks;       // for every recording, and not only for the native ones
    _Atomic(NativeSampling *) native; // NULL until there is a native recording; never freed
    uint32_t delay_count;             // how often the thread has kept the sampler waiting
    _Atomic int64_t period_microseconds;
    _Atomic uint32_t host_ticks; // these two found no recording, and have not been given to the groups yet
    _Atomic uint32_t foreign_ticks;
} ThreadTimer;

struct HostThread {
    ThreadTimer timer; // first, likewise

    // Changed under its own lock, which only matters when a state closes or moves on another thread.
    Mutex lock;
    _Atomic(TrackedState *) latest;
    _Atomic(TrackedState *) first_caller;  // of those that were displaced in the middle of a call, the latest first
    _Atomic(TrackedState *) last_recorded; // of those that were displaced with a recording

    // Under the sampler's lock.
    HostThread *next;
    bool is_alive;
    ThreadUsage usage;
    int64_t first_cpu_nanoseconds;
    int64_t busy_microseconds; // by its ticks; it only grows
};

extern Mutex sampler_lock;

// Has every state of the process tracked from now on. `on_change` is called with the sampler's lock, on a thread that
// has just come or gone. Call it once.
void host_threads_watch(void (*on_change)(void));

// While this is set, the next report of any state clears it and calls it, without any lock.
extern void (*_Atomic host_threads_on_next_run)(void);

// Between these, a signal handler may use host_thread_find_state without the lock, and the recorder that it leads to.
void host_threads_begin_handler(void);
void host_threads_end_handler(void);

// Returns the state that is in a call on the calling thread, which may close at any time unless this thread runs it; or
// NULL. It waits only for the thread's own lock, so it may be called inside malloc.
const lua_State *host_threads_find_own_call(bool *out_has_run_lua);

// The rest need the sampler's lock.

// Waits until no handler can be using what has just been taken off the threads.
void host_threads_await_handlers(void);

void host_thread_stop_timer(HostThread *thread);

// The list includes those that are not alive.
HostThread *host_threads_first(void);
uint32_t host_threads_count_alive(void);

// The CPU time that threads have used since each first ran Lua, with that of those which have ended.
int64_t host_threads_read_cpu_nanoseconds(void);

// Returns the state that the thread is running. While it runs the host's code or sleeps, that is the last one that it
// ran which has a recording, or NULL.
TrackedState *host_thread_find_state(const HostThread *thread);

// For fork().
void host_threads_lock_each(void);
void host_threads_unlock_each(void);
void host_threads_reset_in_child(void);

#endif
