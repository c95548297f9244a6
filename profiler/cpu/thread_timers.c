// Ticks from a thread's own CPU timer. See thread_timers.h.
#include "profiler/cpu/thread_timers.h"

#include "profiler/cpu/native_timers.h"
#include "profiler/cpu/state_samples.h"

#include <errno.h>

enum { MIN_DELAY_NANOSECONDS = 100000, DELAYS_BEFORE_TIMER = 3 };

static void count_tick(HostThread *thread) {
    ThreadTimer *timer = &thread->timer;
    host_threads_begin_handler();
    const TrackedState *state = host_thread_find_state(thread);
    CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
    if (cpu != NULL) {
        state_samples_count_timer_tick(cpu, timer->period_microseconds);
    } else {
        atomic_fetch_add(state != NULL ? &timer->foreign_ticks : &timer->host_ticks, 1);
    }
    host_threads_end_handler();
}

// In a signal handler, on the timer's thread.
static void on_timer_tick(CpuTimer *cpu_timer, const void *context) {
    int host_error = errno;
    HostThread *thread = (HostThread *)cpu_timer;
    native_timers_note_kernel_tick(thread, context);
    if (thread->timer.replaces_ticks) count_tick(thread);
    errno = host_error;
}

bool thread_timer_start(HostThread *thread) {
    ThreadTimer *timer = &thread->timer;
    if (timer->is_running) return true;
    timer->cpu_timer.on_tick = on_timer_tick;
    timer->period_microseconds = cpu_timer_period_nanoseconds() / 1000;
    return timer->is_running = cpu_timer_start(&timer->cpu_timer, thread->usage.clock);
}

void thread_timer_update(HostThread *thread, int64_t late_nanoseconds) {
    ThreadTimer *timer = &thread->timer;
    if (timer->replaces_ticks) return;
    if (timer->delay_count < DELAYS_BEFORE_TIMER) {
        timer->delay_count +=
            late_nanoseconds > MIN_DELAY_NANOSECONDS && thread->usage.used_nanoseconds >= late_nanoseconds;
    } else {
        timer->replaces_ticks = thread_timer_start(thread);
    }
}

void thread_timers_stop_all(void) {
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next)
        host_thread_stop_timer(thread);
}
