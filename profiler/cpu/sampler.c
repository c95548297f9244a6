// The sampler thread, and the VM thread's answers to it. See sampler.h.
#include "profiler/cpu/sampler.h"

#include "base/clock.h"
#include "base/thread.h"
#include "profiler/cpu/stress.h"
#include "profiler/stacks/code_map.h"
#include "vm/observe/interrupts.h"
#include "vm/observe/samples.h"

enum {
    SPIN_MICROSECONDS = 200, // more than a timed wait is usually late by
    DEEP_STACK_REST = 9,     // times the cost of walking a very deep stack, for the program to run before the next
    ANSWER_PAUSES = 8,       // that another thread waits for the VM, before it takes it for blocked
    ANSWER_PAUSE_NANOSECONDS = 250000,
    SUSPENSION_MICROSECONDS = 500000, // a sampler this late was stopped with its process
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
    while (tick_ring_pop(&cpu->ring, &cpu->popped)) give_to_recordings(cpu, &cpu->popped);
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

// Being preempted is not a voluntary switch. Where they cannot be counted, any pause is taken for a sleep.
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
static void rest_after_deep_stack(CpuProfiler *cpu, int64_t start_microseconds) {
    int64_t now = clock_now_microseconds(), cost = now - start_microseconds;
    int64_t usual_cost = cost < cpu->last_deep_cost_microseconds ? cost : cpu->last_deep_cost_microseconds;
    cpu->last_deep_cost_microseconds = cost;
    atomic_store(&cpu->quiet_until, now + DEEP_STACK_REST * usual_cost);
    observe_cancel_sample(cpu->profiler->observation);
}

static void answer_request(void *context, const SamplePoint *point) {
    Profiler *profiler = context;
    CpuProfiler *cpu = cpu_of(profiler);
    uint32_t max_depth = atomic_load(&cpu->max_depth);
    if (max_depth > 0) {
        publish_clock(cpu);
        int64_t start = clock_now_microseconds();
        capture(cpu, point, max_depth);
        if (cpu->captured.header.frame_count > max_depth) rest_after_deep_stack(cpu, start);
        send_captured(cpu);
    }
    cpu_stress_sample(profiler, point);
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

static Usage read_usage(const CpuProfiler *cpu, int64_t now_nanoseconds) {
    CpuClock clock = atomic_load_explicit(&cpu->vm_clock, memory_order_relaxed);
    return (Usage){clock, cpu_clock_read(clock), now_nanoseconds, PAUSE_UNKNOWN, 0};
}

// A tick has CPU time wholly or not at all. On a crowded processor the thread may never get half of one, so what it
// does get is carried over until it adds up to a tick.
static TickKind classify_queued_tick(Usage *usage, int64_t used, int64_t elapsed) {
    usage->uncounted_nanoseconds += used;
    if (usage->uncounted_nanoseconds < elapsed / 2) return TICK_QUEUED;
    usage->uncounted_nanoseconds -= elapsed;
    return TICK_BUSY;
}

static TickKind classify_tick(const CpuProfiler *cpu, Usage *last, int64_t now_nanoseconds, int64_t late_microseconds) {
    Usage before = *last;
    *last = read_usage(cpu, now_nanoseconds);
    last->uncounted_nanoseconds = before.uncounted_nanoseconds;
    if (atomic_load(&cpu->is_marked_idle)) return TICK_IDLE;
    if (last->clock != before.clock) return TICK_BUSY;
    int64_t used = last->cpu_nanoseconds - before.cpu_nanoseconds, elapsed = now_nanoseconds - before.wall_nanoseconds;
    if (used >= elapsed - elapsed / 16) return TICK_BUSY;
    if (late_microseconds > SUSPENSION_MICROSECONDS && used < elapsed / 16) return TICK_IDLE;
    // With a share in between, what counts is whether it runs at this instant.
    if (used > 0 && cpu_clock_read(last->clock) > last->cpu_nanoseconds) return TICK_BUSY;
    // A thread has to run in order to block, so the system is asked only once for each pause.
    last->pause = used > 0 ? PAUSE_UNKNOWN : before.pause;
    if (last->pause == PAUSE_UNKNOWN) {
        last->pause = cpu_clock_thread_is_runnable(last->clock) ? PAUSE_QUEUED : PAUSE_BLOCKED;
    }
    if (last->pause == PAUSE_QUEUED) return classify_queued_tick(last, used, elapsed);
    return used >= elapsed / 2 ? TICK_PAUSED : TICK_STALLED;
}

// Deadlines are absolute, so lateness does not add up. Those that were slept through are not made up for: the next
// tick stands for their time.
static void schedule(const CpuProfiler *cpu, CpuRecording *recording, int64_t now_microseconds) {
    int64_t interval = recording->options.interval_microseconds;
    recording->due_microseconds =
        now_microseconds + interval - (now_microseconds - cpu->origin_microseconds) % interval;
}

static void tick(CpuProfiler *cpu, int64_t now_nanoseconds, int64_t due_microseconds) {
    int64_t now = now_nanoseconds / 1000;
    drain_ring(cpu);
    if (now >= atomic_load(&cpu->quiet_until)) observe_request_sample(cpu->profiler->observation);
    TickKind kind = classify_tick(cpu, &cpu->usage, now_nanoseconds, now - due_microseconds);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->due_microseconds > now) continue;
        recording_add_tick(recording, now, kind);
        schedule(cpu, recording, now);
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
static void wait_for(CpuProfiler *cpu, const CpuRecording *recording, int64_t now_microseconds) {
    int64_t deadline = recording->due_microseconds;
    if (recording->options.precise_timing && deadline - now_microseconds <= SPIN_MICROSECONDS) {
        mutex_unlock(&cpu->profiler->lock);
        while (clock_now_microseconds() < deadline) continue;
        mutex_lock(&cpu->profiler->lock);
        return;
    }
    if (recording->options.precise_timing) deadline -= SPIN_MICROSECONDS;
    condition_wait_until(&cpu->has_changed, &cpu->profiler->lock, deadline * 1000);
}

static void *run_sampler(void *argument) {
    CpuProfiler *cpu = argument;
    os_thread_sharpen_waits();
    mutex_lock(&cpu->profiler->lock);
    while (!cpu->is_closing) {
        if (cpu->recordings == NULL) {
            condition_wait(&cpu->has_changed, &cpu->profiler->lock);
            continue;
        }
        // Even a tick that is overdue goes through the wait, so that others get their turn at the lock.
        wait_for(cpu, find_next_due(cpu), clock_now_microseconds());
        int64_t now = clock_now_nanoseconds();
        const CpuRecording *next = find_next_due(cpu);
        if (next != NULL && next->due_microseconds <= now / 1000) tick(cpu, now, next->due_microseconds);
    }
    mutex_unlock(&cpu->profiler->lock);
    return NULL;
}

// ---- Control ----

// Recordings run without a thread only in a forked child that was refused one. That time is (dropped).
static void drop_unsampled_time(CpuProfiler *cpu) {
    if (!cpu->was_refused_thread) return;
    Record *stack = &cpu->read_from_outside;
    stack->frames[0] = FRAME_DROPPED;
    stack->lines[0] = 0;
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        stack->header = (RecordHeader){RECORD_STACK, 1, .coroutine = recording->options.coroutine};
        recording_add_tick(recording, clock_now_microseconds(), TICK_BUSY);
        recording_add_record(recording, stack);
    }
}

static TychoStatus ensure_thread(CpuProfiler *cpu) {
    if (cpu->has_thread) return TYCHO_OK;
    drop_unsampled_time(cpu);
    cpu->has_thread = os_thread_start(&cpu->thread, "tycho-sampler", run_sampler, cpu);
    cpu->was_refused_thread = !cpu->has_thread;
    return cpu->has_thread ? TYCHO_OK : TYCHO_ERROR_NO_THREAD;
}

static void restart_recordings(CpuProfiler *cpu) {
    int64_t now = clock_now_microseconds();
    cpu->usage = read_usage(cpu, now * 1000);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording_restart(recording, now);
        schedule(cpu, recording, now);
    }
}

// What the child did before it came back to Lua had no sampler, and must not be charged to the first tick.
static void restart_after_fork(Interrupt *interrupt, lua_State *L) {
    (void)interrupt;
    CpuProfiler *cpu = cpu_of(profiler_find(L));
    publish_clock(cpu);
    mutex_lock(&cpu->profiler->lock);
    if (!cpu->has_thread && cpu->recordings != NULL) {
        restart_recordings(cpu);
        ensure_thread(cpu);
    }
    mutex_unlock(&cpu->profiler->lock);
}

void sampler_reset_in_child(CpuProfiler *cpu) {
    cpu->has_thread = cpu->was_refused_thread = false;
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
    observe_set_sample_callback(profiler->observation, answer_request, profiler);
    profiler->on_cache_miss = send_cache_miss;
    observe_search_libraries(profiler->observation);
}

void sampler_detach(CpuProfiler *cpu) {
    Profiler *profiler = cpu->profiler;
    mutex_lock(&profiler->lock);
    cpu->is_closing = true;
    condition_wake_all(&cpu->has_changed);
    mutex_unlock(&profiler->lock);
    if (cpu->has_thread) os_thread_join(cpu->thread);
    condition_destroy(&cpu->has_changed);
    profiler->on_cache_miss = NULL;
    observe_set_sample_callback(profiler->observation, NULL, NULL);
    observe_remove_interrupt(&cpu->restart_after_fork);
}

static void note_change(CpuProfiler *cpu) {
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
    schedule(cpu, recording, now);
    recording->next = cpu->recordings;
    cpu->recordings = recording;
    note_change(cpu);
    return TYCHO_OK;
}

void sampler_remove(CpuProfiler *cpu, CpuRecording *recording) {
    CpuRecording **link = &cpu->recordings;
    while (*link != recording) link = &(*link)->next;
    *link = recording->next;
    note_change(cpu);
}

static void capture_present_stack(CpuProfiler *cpu, lua_State *L) {
    capture(cpu, &(SamplePoint){.thread = observe_running_thread(L)}, atomic_load(&cpu->max_depth));
}

// The lock keeps new ticks out, so a VM that runs answers soon. If it is still silent after its stack has been read,
// that stack stood still.
static void settle_from_outside(CpuProfiler *cpu, CpuRecording *recording) {
    Observation *observation = cpu->profiler->observation;
    observe_request_sample(observation);
    for (int pause = 0; pause < ANSWER_PAUSES && recording_has_waiting_ticks(recording); pause++) {
        os_thread_sleep(ANSWER_PAUSE_NANOSECONDS);
        drain_ring(cpu);
    }
    if (!recording_has_waiting_ticks(recording)) return;
    Record *stack = &cpu->read_from_outside;
    stack->header = (RecordHeader){.kind = RECORD_STACK, .has_slept = true};
    stack->header.frame_count = stack_capture_from_outside(cpu->profiler->code_map, recording->options.max_depth,
                                                           stack->frames, stack->lines, &stack->header.coroutine);
    drain_ring(cpu);
    recording_add_record(recording, stack);
}

void sampler_settle(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    drain_ring(cpu);
    drop_unsampled_time(cpu);
    if (!recording_has_waiting_ticks(recording)) return;
    if (L == NULL) {
        settle_from_outside(cpu, recording);
        return;
    }
    capture_present_stack(cpu, L);
    recording_add_record(recording, &cpu->captured);
}

void sampler_sample_now(CpuProfiler *cpu, lua_State *L) {
    drain_ring(cpu);
    drop_unsampled_time(cpu);
    capture_present_stack(cpu, L);
    int64_t now = clock_now_microseconds();
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording_add_tick(recording, now, atomic_load(&cpu->is_marked_idle) ? TICK_IDLE : TICK_BUSY);
    }
    give_to_recordings(cpu, &cpu->captured);
}
