// Ticks from a thread's own CPU timer. See thread_timers.h.
#include "profiler/cpu/thread_timers.h"

#include "profiler/cpu/state_samples.h"

enum { MIN_DELAY_NANOSECONDS = 100000, DELAYS_BEFORE_TIMER = 3 };

static bool has_taken_signal;

// In a signal handler, on the timer's thread.
static void on_timer_tick(CpuTimer *cpu_timer) {
    ThreadTimer *timer = (ThreadTimer *)cpu_timer;
    HostThread *thread = (HostThread *)timer;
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

static void start(HostThread *thread) {
    ThreadTimer *timer = &thread->timer;
    timer->cpu_timer.on_tick = on_timer_tick;
    timer->period_microseconds = cpu_timer_period_nanoseconds() / 1000;
    timer->is_running = cpu_timer_start(&timer->cpu_timer, thread->usage.clock);
    has_taken_signal = true;
}

void thread_timer_update(HostThread *thread, int64_t late_nanoseconds) {
    ThreadTimer *timer = &thread->timer;
    if (timer->delay_count < DELAYS_BEFORE_TIMER) {
        timer->delay_count +=
            late_nanoseconds > MIN_DELAY_NANOSECONDS && thread->usage.used_nanoseconds >= late_nanoseconds;
        if (timer->delay_count == DELAYS_BEFORE_TIMER) timer->mask = MASK_WANTED;
        return;
    }
    if (timer->mask != MASK_ALLOWS || cpu_timer_host_has_signal()) {
        host_thread_stop_timer(thread);
    } else if (!timer->is_running) {
        start(thread);
    }
}

void thread_timers_stop_all(void) {
    if (!has_taken_signal) return;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        host_thread_stop_timer(thread);
        if (thread->timer.mask != MASK_NOT_WANTED) thread->timer.mask = MASK_WANTED;
    }
    cpu_timer_release_signal();
    has_taken_signal = false;
}
