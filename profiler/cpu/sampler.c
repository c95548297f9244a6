// Puts a state's recordings on the sampler, and takes them off. See sampler.h.
#include "profiler/cpu/sampler.h"

#include "base/fork.h"
#include "profiler/cpu/native_timers.h"
#include "profiler/cpu/sampler_thread.h"
#include "profiler/cpu/ticks.h"
#include "vm/observe/jit/jit_control.h"

#include <errno.h>
#include <stdlib.h>

static uint32_t profiler_count; // under the sampler's lock

static void lock_both(CpuProfiler *cpu) {
    mutex_lock(&sampler_lock);
    mutex_lock(&cpu->profiler->lock);
}

static void unlock_both(CpuProfiler *cpu) {
    mutex_unlock(&cpu->profiler->lock);
    mutex_unlock(&sampler_lock);
}

// ---- With both locks ----

static void update_after_change(CpuProfiler *cpu) {
    state_samples_update(cpu);
    observe_want_line_samples(cpu->profiler->observation, cpu->recordings != NULL);
    sampler_thread_watch_polls(cpu);
    cpu->tracked->recorder = cpu->recordings != NULL ? cpu : NULL;
}

static void unlink_recording(CpuProfiler *cpu, CpuRecording *recording) {
    CpuRecording **link = &cpu->recordings;
    while (*link != NULL && *link != recording) link = &(*link)->next;
    if (*link == NULL) return;
    *link = recording->next;
    if (recording->options.is_native) native_timers_remove_recording();
    sampler_thread_leave_cadence(recording->cadence);
    update_after_change(cpu);
}

static void fill_gap(const CpuProfiler *cpu, CpuRecording *recording, int64_t now_microseconds) {
    int64_t end = sampler_thread_covered_until(recording->cadence, now_microseconds);
    ticks_fill_gap(recording, cpu->tracked->last_thread, end);
}

// ---- fork() ----

static void lock_for_fork(void) {
    mutex_lock(&sampler_lock);
    host_threads_lock_each();
}

static void reset_in_child(void) {
    host_threads_reset_in_child();
    sampler_thread_reset_in_child();
}

static void unlock_after_fork(void) {
    host_threads_unlock_each();
    mutex_unlock(&sampler_lock);
}

static void restart_recordings(CpuProfiler *cpu) {
    state_samples_drain(cpu);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording->is_stopping = false;
        ticks_begin(recording, cpu->tracked->last_thread, clock_now_microseconds());
    }
}

// What the child did before it came back to Lua had no sampler, and is left out.
static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    int host_error = errno;
    CpuProfiler *cpu = (CpuProfiler *)profiler_find_part(profiler_find(L), &cpu_part_type);
    observe_report_run(L);
    lock_both(cpu);
    sampler_thread_start_in_child();
    restart_recordings(cpu);
    unlock_both(cpu);
    errno = host_error;
}

void sampler_reset_state_in_child(CpuProfiler *cpu) {
    restart_recordings(cpu);
    if (cpu->recordings != NULL) observe_request_interrupt(&cpu->restart_after_fork);
}

// ---- States ----

static void watch_process(void) {
    static const ForkHandlers fork_handlers = {lock_for_fork, reset_in_child, unlock_after_fork};
    fork_join(FORK_SAMPLER, &fork_handlers);
    host_threads_watch(sampler_thread_follow_host);
}

TrackedState *sampler_track_state(lua_State *L) {
    static Once once;
    once_run(&once, watch_process);
    return observe_report_run(L);
}

bool sampler_attach(CpuProfiler *cpu) {
    cpu->tracked = sampler_track_state(cpu->profiler->main_thread);
    if (cpu->tracked == NULL) return false;
    mutex_lock(&sampler_lock);
    profiler_count++;
    mutex_unlock(&sampler_lock);
    cpu->restart_after_fork.run = restart_after_fork;
    observe_add_interrupt(cpu->profiler->observation, &cpu->restart_after_fork);
    state_samples_attach(cpu);
    return true;
}

// A host that has closed all its states is left with no thread of ours.
void sampler_detach(CpuProfiler *cpu) {
    while (cpu->recordings != NULL) {
        CpuRecording *recording = cpu->recordings;
        sampler_remove(cpu, recording);
        recording_destroy(recording);
    }
    mutex_lock(&sampler_lock);
    host_threads_await_handlers();
    sampler_thread_forget_polls(cpu);
    if (--profiler_count == 0) sampler_thread_end_if_unused();
    mutex_unlock(&sampler_lock);
    state_samples_detach(cpu);
    observe_remove_interrupt(&cpu->restart_after_fork);
}

// ---- Recordings ----

TychoStatus sampler_add(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    if (L != NULL) observe_report_run(L);
    const TychoCpuOptions *options = &recording->options;
    lock_both(cpu);
    TychoStatus status = TYCHO_ERROR_OUT_OF_MEMORY;
    if (state_samples_prepare(cpu, L, options->is_native)) {
        status =
            sampler_thread_join_cadence(options->interval_microseconds, options->precise_timing, &recording->cadence);
    }
    if (status == TYCHO_OK) {
        ticks_begin(recording, cpu->tracked->last_thread, clock_now_microseconds());
        recording->next = cpu->recordings;
        cpu->recordings = recording;
        update_after_change(cpu);
        if (options->is_native) native_timers_add_recording(options->interval_microseconds);
    }
    unlock_both(cpu);
    return status;
}

TychoCpuProfile *sampler_finish(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    lock_both(cpu);
    state_samples_drain(cpu);
    int64_t now = clock_now_microseconds();
    fill_gap(cpu, recording, now);
    recording->is_stopping = true;
    mutex_unlock(&sampler_lock);
    state_samples_flush(cpu, L, recording);
    if (now < recording->last_tick_microseconds) now = recording->last_tick_microseconds;
    TychoCpuProfile *profile = recording_finish(recording, now);
    recording->is_stopping = profile != NULL;
    mutex_unlock(&cpu->profiler->lock);
    if (profile != NULL) sampler_remove(cpu, recording);
    return profile;
}

void sampler_remove(CpuProfiler *cpu, CpuRecording *recording) {
    lock_both(cpu);
    unlink_recording(cpu, recording);
    unlock_both(cpu);
}

void sampler_set_paused(CpuProfiler *cpu, bool is_paused) {
    if (is_paused == cpu->is_paused) return;
    lock_both(cpu);
    state_samples_drain(cpu);
    int64_t now = clock_now_microseconds();
    if (is_paused) cpu->paused_at_microseconds = now;
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->is_stopping || recording->group != NULL) continue;
        if (is_paused) {
            fill_gap(cpu, recording, now);
        } else if (now - cpu->paused_at_microseconds >= recording->options.interval_microseconds) {
            ticks_leave_out(recording, cpu->tracked->last_thread, now);
        }
    }
    cpu->is_paused = is_paused;
    unlock_both(cpu);
}

bool sampler_sample_now(CpuProfiler *cpu, lua_State *L) {
    if (atomic_load(&cpu->max_depth) == 0) return false;
    observe_report_run(L);
    state_samples_capture(cpu, L);
    MachineStack *machine = cpu->is_native ? malloc(sizeof *machine) : NULL;
    if (machine != NULL) machine_stack_read_own(machine);
    lock_both(cpu);
    state_samples_drain(cpu);
    int64_t now = clock_now_microseconds();
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->is_stopping || recording->group != NULL) continue;
        fill_gap(cpu, recording, now);
        int64_t time = now > recording->last_tick_microseconds ? now : recording->last_tick_microseconds;
        bool is_idle = atomic_load(&cpu->is_marked_idle);
        if (recording->options.is_native && !is_idle) {
            recording_add_instant(recording, machine);
        } else {
            recording_add_tick(recording, time, is_idle ? TICK_IDLE : TICK_BUSY);
        }
    }
    state_samples_give_captured(cpu);
    unlock_both(cpu);
    free(machine);
    return true;
}
