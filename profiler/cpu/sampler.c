// The sampler thread, and the VM thread's answers to it. See sampler.h.
#include "profiler/cpu/sampler.h"

#include "base/clock.h"
#include "base/thread.h"
#include "profiler/cpu/stress.h"
#include "profiler/stacks/code_map.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/samples.h"

#include <errno.h>

enum {
    SPIN_MICROSECONDS = 200, // more than a timed wait is usually late by
    DEEP_STACK_BACKOFF = 9,  // after walking a very deep stack, the program runs this many times as long
    ANSWER_POLLS = 8,        // how often another thread looks for an answer before it treats the VM as blocked
    ANSWER_POLL_NANOSECONDS = 250000,
    SUSPENSION_MICROSECONDS = 500000, // a sampler this late was stopped with its process
    CHECK_MICROSECONDS = 1000000,     // between checks that the sampler is still needed
};

static CpuProfiler *cpu_of(const Profiler *profiler) {
    return (CpuProfiler *)profiler_find_part(profiler, &cpu_part_type);
}

static void give_to_recordings(CpuProfiler *cpu, const Record *record) {
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording_add_record(recording, record);
    }
}

static void drain_ring(CpuProfiler *cpu) {
    while (tick_ring_pop(&cpu->ring, &cpu->popped)) {
        cpu->has_answered_since_tick |= cpu->popped.header.kind == RECORD_STACK;
        give_to_recordings(cpu, &cpu->popped);
    }
}

// ---- The VM thread ----

// A state may pass from one thread to another between calls.
static void publish_clock(CpuProfiler *cpu) {
    atomic_store_explicit(&cpu->vm_clock, cpu_clock_of_current_thread(), memory_order_relaxed);
}

// A full ring is emptied on the spot, so nothing is lost.
static void send_captured(CpuProfiler *cpu) {
    if (tick_ring_push(&cpu->ring, &cpu->captured)) return;
    mutex_lock(&cpu->profiler->lock);
    drain_ring(cpu);
    give_to_recordings(cpu, &cpu->captured);
    mutex_unlock(&cpu->profiler->lock);
}

// Being preempted is not a voluntary switch. This returns whether the thread has made one since the last call, or true
// if the system does not count them.
static bool check_for_sleep(CpuProfiler *cpu) {
    long before = cpu->sleep_count;
    cpu->sleep_count = os_thread_count_sleeps();
    return cpu->sleep_count < 0 || cpu->sleep_count != before;
}

void sampler_read_stack(Profiler *profiler, const SamplePoint *point, StackRequest request, Record *stack) {
    uint32_t count = stack_capture(profiler->code_map, point->thread, request, stack->frames, stack->lines);
    if (point->leaf != NULL) {
        stack->frames[count] = code_map_find_function(profiler->code_map, point->leaf);
        stack->lines[count++] = 0;
    }
    stack->header = (RecordHeader){RECORD_STACK, count, point->thread, .is_collecting = point->is_collecting};
}

static void capture(CpuProfiler *cpu, const SamplePoint *point, uint32_t max_depth) {
    sampler_read_stack(cpu->profiler, point, (StackRequest){.max_depth = max_depth}, &cpu->captured);
    cpu->captured.header.has_slept = check_for_sleep(cpu);
}

// Walking 200,000 frames takes longer than an interval, and would leave the program one instruction per tick. The
// lesser of two costs is used, since one may include a wait for the processor.
static void back_off_after_deep_stack(CpuProfiler *cpu, int64_t start_microseconds) {
    int64_t now = clock_now_microseconds(), cost = now - start_microseconds;
    int64_t usual_cost = cost < cpu->last_deep_cost_microseconds ? cost : cpu->last_deep_cost_microseconds;
    cpu->last_deep_cost_microseconds = cost;
    atomic_store(&cpu->next_request_microseconds, now + DEEP_STACK_BACKOFF * usual_cost);
    observe_cancel_sample(cpu->profiler->observation);
}

static void on_sample_request(void *context, const SamplePoint *point) {
    Profiler *profiler = context;
    CpuProfiler *cpu = cpu_of(profiler);
    int host_error = errno;
    uint32_t max_depth = atomic_load(&cpu->max_depth);
    if (max_depth > 0) {
        publish_clock(cpu);
        int64_t start = clock_now_microseconds();
        capture(cpu, point, max_depth);
        if (cpu->captured.header.frame_count > max_depth) back_off_after_deep_stack(cpu, start);
        send_captured(cpu);
    }
    cpu_stress_sample(profiler, point);
    errno = host_error;
}

static void send_cache_miss(void *context, const CodeEvent *event) {
    Profiler *profiler = context;
    CpuProfiler *cpu = cpu_of(profiler);
    if (atomic_load(&cpu->max_depth) == 0) return;
    cpu->captured.header = (RecordHeader){
        .kind = RECORD_CACHE_MISS,
        .frame_count = 1,
        .coroutine = observe_running_thread(profiler->main_thread),
        .gave_up = event->kind == CODE_DISABLE_OPTIMIZATION,
        .reason = event->reason,
    };
    cpu->captured.frames[0] = code_map_find_prototype(profiler->code_map, event->prototype);
    cpu->captured.lines[0] = observe_find_line(event->prototype, event->offset);
    send_captured(cpu);
}

// ---- The sampler thread ----

static CpuUsage read_usage(const CpuProfiler *cpu, int64_t now_nanoseconds) {
    CpuClock clock = atomic_load_explicit(&cpu->vm_clock, memory_order_relaxed);
    return (CpuUsage){clock, cpu_clock_read(clock), now_nanoseconds, .process_sleep_count = -1};
}

// A tick counts wholly as CPU time or not at all. On a crowded processor the thread may never get half of a tick, so
// what it does get is carried over until it adds up to one.
static bool counts_as_cpu_time(CpuUsage *usage, int64_t used, int64_t elapsed) {
    usage->uncounted_nanoseconds += used;
    if (usage->uncounted_nanoseconds < elapsed / 2) return false;
    usage->uncounted_nanoseconds -= elapsed;
    return true;
}

static TickKind classify_tick(const CpuProfiler *cpu, CpuUsage *last, int64_t now_nanoseconds,
                              int64_t late_microseconds) {
    CpuUsage before = *last;
    // Read before the CPU clock, so that a sleep which begins between the two is noticed at the next tick.
    long sleep_count = os_thread_count_others_sleeps();
    *last = read_usage(cpu, now_nanoseconds);
    int64_t used = last->cpu_nanoseconds - before.cpu_nanoseconds, elapsed = now_nanoseconds - before.wall_nanoseconds;
    last->uncounted_nanoseconds = before.uncounted_nanoseconds;
    last->process_sleep_count = sleep_count;
    // It is not blocked if no thread has gone to sleep since it last ran.
    last->may_be_blocked = sleep_count < 0 || sleep_count != before.process_sleep_count ||
                           last->clock != before.clock || (used <= 0 && before.may_be_blocked);

    if (atomic_load(&cpu->is_marked_idle)) return TICK_IDLE;
    if (last->clock != before.clock) return TICK_BUSY;
    if (used >= elapsed - elapsed / 16) return TICK_BUSY;
    if (late_microseconds > SUSPENSION_MICROSECONDS && used < elapsed / 16) return TICK_IDLE;
    // It ran for only part of the interval, so the tick is busy if it is running right now.
    if (used > 0 && cpu_clock_read(last->clock) > last->cpu_nanoseconds) {
        last->uncounted_nanoseconds += used - elapsed;
        return TICK_BUSY;
    }
    // The clock of a thread that has ended goes back to 0.
    bool is_cpu_time = counts_as_cpu_time(last, used > 0 ? used : 0, elapsed);
    // If the VM has not answered, it used that time in the C call that it is still in, even if that call also sleeps.
    if (is_cpu_time && used > 0 && !cpu->has_answered_since_tick) return TICK_BUSY;
    if (last->may_be_blocked) return is_cpu_time ? TICK_STOPPED_AFTER_WORK : TICK_STOPPED;
    return is_cpu_time ? TICK_BUSY : TICK_RUNNABLE;
}

// Deadlines are absolute, so lateness does not add up. A missed deadline gets no tick of its own; its time goes to the
// next tick.
static void schedule_next_tick(const CpuProfiler *cpu, CpuRecording *recording, int64_t now_microseconds) {
    int64_t interval = recording->options.interval_microseconds;
    recording->due_microseconds =
        now_microseconds + interval - (now_microseconds - cpu->origin_microseconds) % interval;
}

static void tick(CpuProfiler *cpu, int64_t now_nanoseconds, int64_t due_microseconds) {
    int64_t now = now_nanoseconds / 1000;
    drain_ring(cpu);
    if (now >= atomic_load(&cpu->next_request_microseconds)) observe_request_sample(cpu->profiler->observation);
    TickKind kind = classify_tick(cpu, &cpu->usage, now_nanoseconds, now - due_microseconds);
    cpu->has_answered_since_tick = false;
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->due_microseconds > now) continue;
        if (!recording->is_stopping) recording_add_tick(recording, now, kind);
        schedule_next_tick(cpu, recording, now);
    }
}

static const CpuRecording *find_next_due(const CpuProfiler *cpu) {
    const CpuRecording *next = cpu->recordings;
    for (const CpuRecording *recording = next; recording != NULL; recording = recording->next) {
        int64_t lead = next->due_microseconds - recording->due_microseconds;
        if (lead > 0 || (lead == 0 && recording->options.precise_timing)) next = recording;
    }
    return next;
}

// Lets go of the lock meanwhile, and may return early.
static void wait_for_tick(CpuProfiler *cpu, int64_t latest_microseconds) {
    const CpuRecording *next = find_next_due(cpu);
    int64_t deadline = next != NULL ? next->due_microseconds : latest_microseconds;
    bool is_precise = next != NULL && next->options.precise_timing;
    if (is_precise && deadline - clock_now_microseconds() <= SPIN_MICROSECONDS) {
        mutex_unlock(&cpu->profiler->lock);
        while (clock_now_microseconds() < deadline) continue;
        mutex_lock(&cpu->profiler->lock);
        return;
    }
    if (is_precise) deadline -= SPIN_MICROSECONDS;
    if (deadline > latest_microseconds) deadline = latest_microseconds;
    condition_wait_until(&cpu->has_changed, &cpu->profiler->lock, deadline * 1000);
}

// A sampler that outlived the host's threads would keep the process from ending.
static bool is_needed(const CpuProfiler *cpu) {
    return cpu->recordings != NULL && !cpu_clock_thread_has_ended(atomic_load(&cpu->vm_clock));
}

static void *run_sampler(void *argument) {
    CpuProfiler *cpu = argument;
    os_thread_sharpen_waits();
    mutex_lock(&cpu->profiler->lock);
    for (int64_t next_check = clock_now_microseconds() + CHECK_MICROSECONDS; !cpu->is_closing;) {
        // Even a tick that is overdue goes through the wait, so that others get their turn at the lock.
        wait_for_tick(cpu, next_check);
        int64_t now = clock_now_nanoseconds();
        const CpuRecording *next = find_next_due(cpu);
        if (next != NULL && next->due_microseconds <= now / 1000) tick(cpu, now, next->due_microseconds);
        if (now / 1000 < next_check) continue;
        if (!is_needed(cpu)) break;
        next_check = now / 1000 + CHECK_MICROSECONDS;
    }
    cpu->state = SAMPLER_ENDED;
    if (cpu->recordings != NULL && !cpu->is_closing) {
        observe_request_sample(cpu->profiler->observation);
        observe_request_interrupt(&cpu->restart_on_new_thread);
    }
    mutex_unlock(&cpu->profiler->lock);
    return NULL;
}

// ---- Control ----

// Empties the ring, and accounts for any time in which recordings had no sampler. If the sampler had ended, that time
// is (idle) under the VM's next stack. If the system refused a thread, it is (dropped).
static void process_pending_records(CpuProfiler *cpu) {
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (cpu->state != SAMPLER_ENDED || recording->is_stopping) continue;
        recording_add_tick(recording, clock_now_microseconds(), TICK_IDLE);
    }
    drain_ring(cpu);
    if (cpu->state != SAMPLER_REFUSED) return;
    Record *stack = &cpu->popped;
    stack->frames[0] = FRAME_DROPPED;
    stack->lines[0] = 0;
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->is_stopping) continue;
        stack->header = (RecordHeader){RECORD_STACK, 1, .coroutine = recording->options.coroutine};
        recording_add_tick(recording, clock_now_microseconds(), TICK_BUSY);
        recording_add_record(recording, stack);
    }
}

static TychoStatus ensure_thread(CpuProfiler *cpu) {
    if (cpu->state == SAMPLER_RUNNING) return TYCHO_OK;
    process_pending_records(cpu);
    if (cpu->state == SAMPLER_ENDED) os_thread_join(cpu->thread);
    bool has_started = os_thread_start(&cpu->thread, "tycho-sampler", run_sampler, cpu);
    cpu->state = has_started ? SAMPLER_RUNNING : SAMPLER_REFUSED;
    return has_started ? TYCHO_OK : TYCHO_ERROR_NO_THREAD;
}

static void restart_on_new_thread(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    int host_error = errno;
    CpuProfiler *cpu = cpu_of(profiler_find(L));
    publish_clock(cpu);
    mutex_lock(&cpu->profiler->lock);
    if (cpu->state == SAMPLER_ENDED && cpu->recordings != NULL) ensure_thread(cpu);
    mutex_unlock(&cpu->profiler->lock);
    errno = host_error;
}

static void restart_recordings(CpuProfiler *cpu) {
    int64_t now = clock_now_microseconds();
    cpu->usage = read_usage(cpu, now * 1000);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording->is_stopping = false;
        recording_restart(recording, now);
        schedule_next_tick(cpu, recording, now);
    }
}

// What the child did before it came back to Lua had no sampler, and must not be charged to the first tick.
static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    int host_error = errno;
    CpuProfiler *cpu = cpu_of(profiler_find(L));
    publish_clock(cpu);
    mutex_lock(&cpu->profiler->lock);
    if (cpu->state == SAMPLER_NOT_STARTED && cpu->recordings != NULL) {
        restart_recordings(cpu);
        ensure_thread(cpu);
    }
    mutex_unlock(&cpu->profiler->lock);
    errno = host_error;
}

void sampler_reset_in_child(CpuProfiler *cpu) {
    cpu->state = SAMPLER_NOT_STARTED;
    condition_init(&cpu->has_changed);
    atomic_store(&cpu->ring.popped_bytes, atomic_load(&cpu->ring.pushed_bytes));
    publish_clock(cpu);
    restart_recordings(cpu);
    if (cpu->recordings != NULL) observe_request_interrupt(&cpu->restart_after_fork);
}

void sampler_attach(CpuProfiler *cpu) {
    Profiler *profiler = cpu->profiler;
    condition_init(&cpu->has_changed);
    publish_clock(cpu);
    cpu->restart_after_fork.run = restart_after_fork;
    observe_add_interrupt(profiler->observation, &cpu->restart_after_fork);
    cpu->restart_on_new_thread.run = restart_on_new_thread;
    observe_add_interrupt(profiler->observation, &cpu->restart_on_new_thread);
    observe_set_sample_callback(profiler->observation, on_sample_request, profiler);
    profiler->on_cache_miss = send_cache_miss;
}

void sampler_detach(CpuProfiler *cpu) {
    Profiler *profiler = cpu->profiler;
    mutex_lock(&profiler->lock);
    cpu->is_closing = true;
    bool has_thread = cpu->state == SAMPLER_RUNNING || cpu->state == SAMPLER_ENDED;
    condition_wake_all(&cpu->has_changed);
    mutex_unlock(&profiler->lock);
    if (has_thread) os_thread_join(cpu->thread);
    condition_destroy(&cpu->has_changed);
    profiler->on_cache_miss = NULL;
    observe_set_sample_callback(profiler->observation, NULL, NULL);
    observe_remove_interrupt(&cpu->restart_after_fork);
    observe_remove_interrupt(&cpu->restart_on_new_thread);
}

static void update_after_change(CpuProfiler *cpu) {
    uint32_t max_depth = 0;
    for (const CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->options.max_depth > max_depth) max_depth = recording->options.max_depth;
    }
    atomic_store(&cpu->max_depth, max_depth);
    condition_wake_all(&cpu->has_changed);
}

TychoStatus sampler_add(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    if (L != NULL) publish_clock(cpu);
    if (L != NULL && cpu->recordings == NULL) check_for_sleep(cpu);
    TychoStatus status = ensure_thread(cpu);
    if (status != TYCHO_OK) return status;
    drain_ring(cpu);
    int64_t now = clock_now_microseconds();
    if (cpu->recordings == NULL) {
        cpu->origin_microseconds = now;
        cpu->usage = read_usage(cpu, now * 1000);
    }
    recording_restart(recording, now);
    schedule_next_tick(cpu, recording, now);
    recording->next = cpu->recordings;
    cpu->recordings = recording;
    update_after_change(cpu);
    return TYCHO_OK;
}

void sampler_remove(CpuProfiler *cpu, CpuRecording *recording) {
    CpuRecording **link = &cpu->recordings;
    while (*link != NULL && *link != recording) link = &(*link)->next;
    if (*link != NULL) *link = recording->next;
    update_after_change(cpu);
}

static void capture_present_stack(CpuProfiler *cpu, lua_State *L) {
    mutex_unlock(&cpu->profiler->lock);
    capture(cpu, &(SamplePoint){.thread = observe_running_thread(L)}, atomic_load(&cpu->max_depth));
    mutex_lock(&cpu->profiler->lock);
    drain_ring(cpu);
}

// A VM that runs answers soon. If it has still not answered once its stack has been read, that stack did not change
// during the reading. If it has, no tick waits, and the stack is not used.
static void capture_from_outside(CpuProfiler *cpu, CpuRecording *recording) {
    Profiler *profiler = cpu->profiler;
    observe_request_sample(profiler->observation);
    for (int wait = 0; wait < ANSWER_POLLS && recording_has_waiting_ticks(recording); wait++) {
        mutex_unlock(&profiler->lock);
        os_thread_sleep(ANSWER_POLL_NANOSECONDS);
        mutex_lock(&profiler->lock);
        drain_ring(cpu);
    }
    Record *stack = &recording->stack_from_outside;
    stack->header = (RecordHeader){.kind = RECORD_STACK, .has_slept = true};
    if (!recording_has_waiting_ticks(recording)) return;
    mutex_unlock(&profiler->lock);
    stack->header.frame_count = stack_capture_from_outside(profiler->code_map, recording->options.max_depth,
                                                           stack->frames, stack->lines, &stack->header.coroutine);
    mutex_lock(&profiler->lock);
    drain_ring(cpu);
}

void sampler_flush(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    process_pending_records(cpu);
    if (!recording_has_waiting_ticks(recording)) return;
    recording->is_stopping = true;
    if (L != NULL) {
        capture_present_stack(cpu, L);
    } else {
        capture_from_outside(cpu, recording);
    }
    recording->is_stopping = false;
    recording_add_record(recording, L != NULL ? &cpu->captured : &recording->stack_from_outside);
}

void sampler_sample_now(CpuProfiler *cpu, lua_State *L) {
    process_pending_records(cpu);
    capture_present_stack(cpu, L);
    int64_t now = clock_now_microseconds();
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->is_stopping) continue;
        recording_add_tick(recording, now, atomic_load(&cpu->is_marked_idle) ? TICK_IDLE : TICK_BUSY);
    }
    give_to_recordings(cpu, &cpu->captured);
}
