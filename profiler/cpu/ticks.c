// One round of the sampler. See ticks.h.
#include "profiler/cpu/ticks.h"

#include "profiler/cpu/native_ticks.h"
#include "profiler/cpu/native_timers.h"
#include "profiler/cpu/state_samples.h"
#include "profiler/cpu/thread_timers.h"
#include "vm/observe/jit/jit_control.h"

static CpuGroup *first_group;
static int64_t refused_until_microseconds;

void ticks_add_group(CpuGroup *group) {
    group->next = first_group;
    first_group = group;
}

void ticks_remove_group(const CpuGroup *group) {
    CpuGroup **link = &first_group;
    while (*link != group) link = &(*link)->next;
    *link = group->next;
}

void ticks_note_refusal(int64_t until_microseconds) {
    refused_until_microseconds = until_microseconds;
}

// ---- Gaps ----

static void note_thread(CpuRecording *recording, const HostThread *thread) {
    recording->last_thread = thread;
    recording->last_thread_busy_microseconds = thread != NULL ? thread->busy_microseconds : 0;
}

void ticks_begin(CpuRecording *recording, const HostThread *thread, int64_t now_microseconds) {
    recording_restart(recording, now_microseconds);
    recording->visit_microseconds = now_microseconds;
    recording->visit_tick_count = recording->cadence->tick_count;
    // As good as a random start, which gives a short recording its chance of a tick.
    recording->spare_cpu_microseconds = now_microseconds % recording->options.interval_microseconds;
    note_thread(recording, thread);
}

// A state that has moved between threads has no one thread whose other work it could show.
void ticks_fill_gap(CpuRecording *recording, const HostThread *thread, int64_t end_microseconds) {
    if (recording->group != NULL || end_microseconds <= recording->visit_microseconds) return;
    int64_t refused_until =
        refused_until_microseconds < end_microseconds ? refused_until_microseconds : end_microseconds;
    recording_add_gap(recording, refused_until, 0, 0, TICK_NO_SAMPLER);
    bool has_stayed = thread != NULL && thread == recording->last_thread;
    int64_t busy = has_stayed ? thread->busy_microseconds - recording->last_thread_busy_microseconds : 0;
    // The sampler may have ticked less often than the interval says, and the gap must not outweigh real ticks.
    const Cadence *cadence = recording->cadence;
    int64_t tick_count = cadence->tick_count - (end_microseconds < cadence->latest_microseconds);
    if (end_microseconds > cadence->latest_microseconds) {
        tick_count += (end_microseconds - cadence->latest_microseconds) / cadence->interval_microseconds;
    }
    recording_add_gap(recording, end_microseconds, tick_count - recording->visit_tick_count, busy, TICK_AT_REST);
    recording->visit_microseconds = end_microseconds;
    recording->visit_tick_count = tick_count;
    note_thread(recording, thread);
}

// DevTools draws a sample until the next, so one that weighs nothing keeps the time from the function before it.
void ticks_leave_out(CpuRecording *recording, const HostThread *thread, int64_t now_microseconds) {
    if (now_microseconds <= recording->last_tick_microseconds) return;
    recording_add_gap(recording, recording->last_tick_microseconds + 1, 1, 0, TICK_AT_REST);
    recording->last_tick_microseconds = recording->visit_microseconds = now_microseconds;
    recording->visit_tick_count = recording->cadence->tick_count;
    recording->queued_microseconds = 0;
    note_thread(recording, thread);
}

// ---- A round ----

static bool wants_tick(const CpuRecording *recording) {
    const Cadence *cadence = recording->cadence;
    if (!cadence->is_ticking || recording->is_stopping) return false;
    if (recording->group == NULL) return recording->visit_microseconds < cadence->latest_microseconds;
    // A state that moves during a round may be met on both its threads.
    return recording->group->cadence != NULL && recording->visit_microseconds != cadence->latest_microseconds;
}

static bool is_cpu_time(TickKind kind) {
    return kind == TICK_BUSY || kind == TICK_STOPPED_AFTER_WORK;
}

static TickKind classify(HostThread *thread, const TickContext *context, bool is_marked_idle) {
    int64_t elapsed = context->now_nanoseconds / 1000 - thread->usage.wall_nanoseconds / 1000;
    TickKind kind = thread_usage_classify(&thread->usage, context);
    if (is_marked_idle) return TICK_IDLE;
    if (is_cpu_time(kind) || kind == TICK_RUNNABLE) thread->busy_microseconds += elapsed;
    return kind;
}

static bool records_for(const CpuProfiler *cpu, const CpuGroup *group) {
    for (const CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->group == group) return true;
    }
    return false;
}

// Counts CPU time in the group, unless `state`, which may be NULL, has a recording in it.
static void count_in_group(CpuGroup *group, const TrackedState *state, int64_t microseconds) {
    const CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
    if (cpu != NULL && records_for(cpu, group)) return;
    bool is_foreign = state != NULL && observe_is_in_call(state->main_thread);
    *(is_foreign ? &group->totals.foreign_microseconds : &group->totals.host_microseconds) += microseconds;
}

static void count_in_groups(const TrackedState *state) {
    for (CpuGroup *group = first_group; group != NULL; group = group->next) {
        const Cadence *cadence = group->cadence;
        if (cadence->is_ticking)
            count_in_group(group, state, cadence->latest_microseconds - cadence->previous_microseconds);
    }
}

static void count_timer_ticks_in_groups(ThreadTimer *timer) {
    int64_t host_ticks = atomic_exchange(&timer->host_ticks, 0),
            foreign_ticks = atomic_exchange(&timer->foreign_ticks, 0);
    for (CpuGroup *group = first_group; group != NULL; group = group->next) {
        group->totals.host_microseconds += host_ticks * timer->period_microseconds;
        group->totals.foreign_microseconds += foreign_ticks * timer->period_microseconds;
    }
}

// Beside a timer, a tick takes what the timer's have left, when none of that can be CPU time that they will yet claim.
static void add_tick_beside_timer(CpuRecording *recording, const HostThread *thread, TickKind kind) {
    int64_t now = recording->cadence->latest_microseconds, left = now - recording->last_tick_microseconds;
    bool has_worked = thread->usage.used_nanoseconds > 0 && kind != TICK_IDLE;
    int64_t claimable =
        has_worked ? 2 * thread->timer.period_microseconds + recording->options.interval_microseconds : 0;
    if (left > claimable) recording_add_tick(recording, now, kind == TICK_IDLE ? TICK_IDLE : TICK_STOPPED);
}

static void note_visit(CpuRecording *recording, const HostThread *thread) {
    recording->visit_microseconds = recording->cadence->latest_microseconds;
    recording->visit_tick_count = recording->cadence->tick_count;
    note_thread(recording, thread);
}

static void add_tick(CpuRecording *recording, const HostThread *thread, TickKind kind) {
    const Cadence *cadence = recording->cadence;
    if (recording->group != NULL) recording->last_tick_microseconds = cadence->previous_microseconds;
    if (native_timers_serve(thread, recording)) {
        native_ticks_add(recording, thread, kind);
    } else if (thread->timer.replaces_ticks && !recording->options.is_native) {
        add_tick_beside_timer(recording, thread, kind);
    } else if (recording->last_tick_microseconds < cadence->latest_microseconds) {
        recording_add_tick(recording, cadence->latest_microseconds, kind);
    }
    note_visit(recording, thread);
}

static void request_stack(CpuProfiler *cpu, const TickContext *context) {
    bool runs_beside = context->watcher != NULL && !context->watcher->has_one_processor;
    observe_announce_sample(cpu->profiler->observation, runs_beside);
    state_samples_request(cpu, context->now_nanoseconds / 1000);
    observe_announce_sample(cpu->profiler->observation, false);
}

// The stack is asked for first, since finding out what the thread does can take as long as a burst of its work.
static TickKind tick_state(CpuProfiler *cpu, HostThread *thread, TickContext context) {
    mutex_lock(&cpu->profiler->lock);
    context.has_answered = state_samples_drain(cpu);
    bool is_wanted = false, wants_blocked_stack = false;
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (!wants_tick(recording)) continue;
        if (!is_wanted) request_stack(cpu, &context);
        is_wanted = true;
        wants_blocked_stack |= recording->options.is_native && recording->group == NULL;
        ticks_fill_gap(recording, thread, recording->cadence->previous_microseconds);
    }
    if (is_wanted) context.wants_stack = &cpu->wants_stack;
    TickKind kind = classify(thread, &context, atomic_load(&cpu->is_marked_idle));
    if (wants_blocked_stack) native_ticks_read_blocked_stack(cpu, thread, context.watcher, kind);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (wants_tick(recording)) add_tick(recording, thread, kind);
    }
    mutex_unlock(&cpu->profiler->lock);
    return kind;
}

bool ticks_give_to_all(TickContext context) {
    bool has_any_run = false;
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        if (!thread->is_alive) continue;
        const TrackedState *state = host_thread_find_state(thread);
        CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
        bool is_paused = cpu != NULL && atomic_load(&cpu->is_paused);
        TickKind kind =
            cpu != NULL && !is_paused ? tick_state(cpu, thread, context) : classify(thread, &context, is_paused);
        if (thread->timer.replaces_ticks) {
            count_timer_ticks_in_groups(&thread->timer);
        } else if (is_cpu_time(kind)) {
            count_in_groups(state);
        }
        if (context.watcher->can_starve) thread_timer_update(thread, context.late_nanoseconds);
        has_any_run |= thread->usage.used_nanoseconds > 0;
    }
    return has_any_run;
}

// ---- Ticks that were skipped ----

// The stack has not changed, so they join the ticks that wait for it. If none waits any more, they are left as a gap.
static void add_skipped(CpuRecording *recording, const HostThread *thread, int64_t cpu_microseconds) {
    const Cadence *cadence = recording->cadence;
    if (recording->is_stopping || !recording_has_waiting_ticks(recording)) return;
    if (recording->group != NULL && recording->group->cadence == NULL) return;
    bool has_timer = native_timers_serve(thread, recording);
    if (!has_timer) recording_add_cpu_time(recording, cpu_microseconds);
    if (recording->group != NULL || !cadence->is_ticking) return;
    if (recording->visit_microseconds < cadence->previous_microseconds) return;
    const NativeSampling *native = thread->timer.native;
    recording_add_sleep(recording, cadence->latest_microseconds, TICK_STOPPED,
                        has_timer && native->is_blocked ? &native->blocked : NULL);
    note_visit(recording, thread);
}

static void give_skipped_to_state(CpuProfiler *cpu, const HostThread *thread, int64_t cpu_microseconds) {
    mutex_lock(&cpu->profiler->lock);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        add_skipped(recording, thread, atomic_load(&cpu->is_marked_idle) ? 0 : cpu_microseconds);
    }
    mutex_unlock(&cpu->profiler->lock);
}

void ticks_give_skipped(int64_t until_microseconds) {
    for (HostThread *thread = host_threads_first(); thread != NULL; thread = thread->next) {
        if (!thread->is_alive) continue;
        int64_t used = thread_usage_skip(&thread->usage, until_microseconds * 1000) / 1000;
        thread->busy_microseconds += used;
        const TrackedState *state = host_thread_find_state(thread);
        CpuProfiler *cpu = state != NULL ? state->recorder : NULL;
        if (cpu != NULL && !atomic_load(&cpu->is_paused)) give_skipped_to_state(cpu, thread, used);
        for (CpuGroup *group = first_group; group != NULL; group = group->next) count_in_group(group, state, used);
    }
}
