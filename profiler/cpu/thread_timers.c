// Ticks from a thread's own CPU timer. See thread_timers.h.
#include "profiler/cpu/thread_timers.h"

#include "profiler/cpu/state_samples.h"

#include <errno.h>
#include <stdlib.h>

enum { MIN_DELAY_NANOSECONDS = 100000, DELAYS_BEFORE_TIMER = 3 };

static uint32_t native_count;

// In a signal handler, on the timer's thread.
static void on_timer_tick(CpuTimer *cpu_timer, const void *context) {
    int host_error = errno;
    ThreadTimer *timer = (ThreadTimer *)cpu_timer;
    HostThread *thread = (HostThread *)timer;
    host_threads_begin_handler();
    const TrackedState *state = host_thread_find_state(thread);
    CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
    ThreadStacks *stacks = timer->stacks;
    if (cpu != NULL && cpu->is_native && stacks != NULL) {
        machine_stack_read_interrupted(context, &stacks->interrupted);
        state_samples_add_machine_stack(cpu, &stacks->interrupted, (uint32_t)timer->period_microseconds);
    }
    if (timer->replaces_ticks && cpu != NULL) {
        state_samples_count_timer_tick(cpu, timer->period_microseconds);
    } else if (timer->replaces_ticks) {
        atomic_fetch_add(state != NULL ? &timer->foreign_ticks : &timer->host_ticks, 1);
    }
    host_threads_end_handler();
    errno = host_error;
}

static bool ensure_running(HostThread *thread) {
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
        timer->replaces_ticks = ensure_running(thread);
    }
}

void thread_timers_add_native(void) {
    native_count++;
    thread_timers_start_for_native();
}

void thread_timers_remove_native(void) {
    if (--native_count > 0) return;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        if (!thread->timer.replaces_ticks) host_thread_stop_timer(thread);
    }
}

void thread_timers_start_for_native(void) {
    for (HostThread *thread = host_threads_first(); thread != NULL && native_count > 0; thread = thread->next) {
        if (!thread->is_alive) continue;
        if (thread->timer.stacks == NULL) thread->timer.stacks = calloc(1, sizeof(ThreadStacks));
        if (thread->timer.stacks != NULL) ensure_running(thread);
    }
}

bool thread_timer_serves_native(const HostThread *thread, const CpuRecording *recording) {
    return recording->options.is_native && thread->timer.is_running && thread->timer.stacks != NULL;
}

void thread_timers_stop_all(void) {
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next)
        host_thread_stop_timer(thread);
}
