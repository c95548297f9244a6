// The timers that sample C stacks. See native_timers.h.
#include "profiler/cpu/native_timers.h"

#include "base/hash.h"
#include "profiler/cpu/state_samples.h"
#include "profiler/cpu/thread_timers.h"
#include "profiler/stacks/machine_names.h"

#include <errno.h>
#include <stdlib.h>

static uint32_t recording_count;
static uint32_t shortest_interval_microseconds; // since there were none
static const Watcher *owner;                    // of the user timers; a sampler that is ending may still be it

// ---- In a signal handler, on the timer's thread ----

static void sample(NativeSampling *native, const void *context, uint32_t microseconds) {
    host_threads_begin_handler();
    const TrackedState *state = host_thread_find_state(native->thread);
    CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
    if (cpu != NULL && cpu->is_native) {
        machine_stack_read_interrupted(context, &native->interrupted);
        machine_names_hide_reader(&native->interrupted);
        state_samples_add_machine_stack(cpu, &native->interrupted, microseconds);
    }
    host_threads_end_handler();
}

static void on_user_tick(UserTimer *timer, const void *context) {
    int host_error = errno;
    NativeSampling *native = (NativeSampling *)timer;
    uint32_t period = native->period_microseconds;
    if (period > 0) sample(native, context, period);
    errno = host_error;
}

// One signal stands for all the ticks of a long system call.
void native_timers_note_kernel_tick(HostThread *thread, const void *context) {
    NativeSampling *native = thread->timer.native;
    if (native == NULL) return;
    int64_t period = thread->timer.period_microseconds, before = native->kernel_nanoseconds;
    native->kernel_nanoseconds = cpu_timer_read_kernel_nanoseconds();
    int64_t in_kernel = before >= 0 ? (native->kernel_nanoseconds - before) / 1000 : 0;
    if (in_kernel >= period / 2) {
        sample(native, context, in_kernel < UINT32_MAX ? (uint32_t)in_kernel : UINT32_MAX);
    } else if (native->period_microseconds == 0) {
        sample(native, context, (uint32_t)period);
    }
}

// ---- With the lock ----

void native_timers_start(void) {
    for (HostThread *thread = host_threads_first(); thread != NULL && recording_count > 0; thread = thread->next) {
        if (!thread->is_alive || (thread->timer.is_running && thread->timer.native != NULL)) continue;
        NativeSampling *native = thread->timer.native;
        if (native == NULL && (native = calloc(1, sizeof *native)) == NULL) continue;
        native->user_timer.on_tick = on_user_tick;
        native->thread = thread;
        native->kernel_nanoseconds = -1;
        thread->timer.native = native;
        thread_timer_start(thread);
    }
}

void native_timers_add_recording(uint32_t interval_microseconds) {
    if (recording_count++ == 0 || interval_microseconds < shortest_interval_microseconds)
        shortest_interval_microseconds = interval_microseconds;
    native_timers_start();
}

void native_timers_remove_recording(void) {
    if (--recording_count > 0) return;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        if (!thread->timer.replaces_ticks) host_thread_stop_timer(thread);
    }
}

static void close_user_timer(NativeSampling *native) {
    native->period_microseconds = 0;
    if (native->is_open) user_timer_stop(&native->user_timer);
    native->is_open = false;
    native->interval_microseconds = 0;
}

// The period is drawn at random, so that no loop has it by design. It is a little longer than the interval, since each
// tick costs two interrupts, and a recording keeps no more than one in each interval.
static void open_user_timer(NativeSampling *native, CpuClock clock) {
    native->clock = clock;
    uint32_t interval = native->interval_microseconds = shortest_interval_microseconds;
    uint32_t extra = (uint32_t)((uint64_t)clock_now_nanoseconds() * HASH_MULTIPLIER >> 32) % (interval / 8);
    uint32_t period = extra <= UINT32_MAX - interval ? interval + extra : interval;
    native->is_open = user_timer_start(&native->user_timer, clock, (int64_t)period * 1000);
    if (native->is_open) native->period_microseconds = period;
}

void native_timers_update(const Watcher *watcher) {
    if (!watcher->reads_run_states || (owner != NULL ? owner != watcher : recording_count == 0)) return;
    owner = watcher;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        NativeSampling *native = thread->timer.native;
        if (native == NULL) continue;
        bool is_wanted = recording_count > 0 && thread->is_alive && thread->timer.is_running;
        bool is_current = native->clock == thread->usage.clock &&
                          native->interval_microseconds == shortest_interval_microseconds &&
                          native->is_open == (native->period_microseconds > 0);
        if (!is_wanted || !is_current) close_user_timer(native);
        if (is_wanted && !is_current) open_user_timer(native, thread->usage.clock);
        if (native->is_open && !user_timer_renew(&native->user_timer)) close_user_timer(native);
    }
}

void native_timers_end(const Watcher *watcher) {
    if (owner != watcher) return;
    owner = NULL;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        if (thread->timer.native != NULL) close_user_timer(thread->timer.native);
    }
}

bool native_timers_serve(const HostThread *thread, const CpuRecording *recording) {
    return recording->options.is_native && thread->timer.is_running && thread->timer.native != NULL;
}

// The descriptors were the parent's sampler's.
void native_timers_reset_in_child(void) {
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        NativeSampling *native = thread->timer.native;
        if (native != NULL) native->is_open = false;
    }
    native_timers_end(owner);
}
