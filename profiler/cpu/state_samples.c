// One state's side of sampling. See state_samples.h.
#include "profiler/cpu/state_samples.h"

#include "base/clock.h"
#include "base/thread.h"
#include "profiler/cpu/stress.h"
#include "profiler/stacks/code_map.h"
#include "vm/observe/jit/jit_reports.h"

#include <errno.h>
#include <stdlib.h>

enum {
    DEEP_STACK_BACKOFF = 9,     // after walking a very deep stack, the program runs this many times as long
    ANSWER_MICROSECONDS = 2000, // a VM that has not answered by then is treated as blocked
    ANSWER_POLL_NANOSECONDS = 250000,
};

static CpuProfiler *cpu_of(const Profiler *profiler) {
    return (CpuProfiler *)profiler_find_part(profiler, &cpu_part_type);
}

static void give_timer_ticks(CpuProfiler *cpu, int64_t microseconds) {
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (!recording->is_stopping && !recording->options.is_native) recording_add_cpu_time(recording, microseconds);
    }
}

static void give_work(CpuProfiler *cpu, int64_t microseconds, const MachineStack *stack) {
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (!recording->is_stopping && recording->options.is_native) recording_add_work(recording, microseconds, stack);
    }
}

static uint64_t count_machine_ring(const CpuProfiler *cpu) {
    const MachineRing *ring = cpu->machine_ring;
    return ring != NULL ? machine_ring_count_pushed(ring) : 0;
}

static void give_machine_stacks(CpuProfiler *cpu, uint64_t ring_count) {
    if (ring_count == 0) return;
    uint32_t microseconds;
    for (const MachineStack *stack; (stack = machine_ring_pop(cpu->machine_ring, ring_count, &microseconds)) != NULL;)
        give_work(cpu, microseconds, stack);
    if (cpu->unrecorded_microseconds > 0) give_work(cpu, atomic_exchange(&cpu->unrecorded_microseconds, 0), NULL);
}

static void give_to_recordings(CpuProfiler *cpu, const Record *record) {
    if (record->header.timer_microseconds > 0) give_timer_ticks(cpu, record->header.timer_microseconds);
    give_machine_stacks(cpu, record->header.machine_ring_count);
    for (CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        recording_add_record(recording, record);
    }
}

bool state_samples_drain(CpuProfiler *cpu) {
    SampleBuffers *buffers = cpu->buffers;
    bool has_stack = false;
    // Counted first, so that none of these can wait for a Lua stack that is older than it.
    uint64_t machine_ring_count = count_machine_ring(cpu);
    while (buffers != NULL && tick_ring_pop(&buffers->ring, &buffers->popped)) {
        has_stack |= buffers->popped.header.kind == RECORD_STACK;
        give_to_recordings(cpu, &buffers->popped);
    }
    if (atomic_load(&cpu->timer_microseconds) > 0) give_timer_ticks(cpu, atomic_exchange(&cpu->timer_microseconds, 0));
    give_machine_stacks(cpu, machine_ring_count);
    return has_stack;
}

void state_samples_give_captured(CpuProfiler *cpu) {
    give_to_recordings(cpu, &cpu->buffers->captured);
}

// ---- The VM thread ----

// A full ring is emptied on the spot, so nothing is lost.
static void send_captured(CpuProfiler *cpu) {
    bool is_crowded = cpu->machine_ring != NULL && machine_ring_is_half_full(cpu->machine_ring);
    if (!is_crowded && tick_ring_push(&cpu->buffers->ring, &cpu->buffers->captured)) return;
    mutex_lock(&cpu->profiler->lock);
    state_samples_drain(cpu);
    state_samples_give_captured(cpu);
    mutex_unlock(&cpu->profiler->lock);
}

// Being preempted is not a voluntary switch. This returns whether the thread has made one since the last call, or true
// if the system does not count them.
static bool check_for_sleep(CpuProfiler *cpu) {
    long before = cpu->sleep_count;
    cpu->sleep_count = os_thread_count_sleeps();
    return cpu->sleep_count < 0 || cpu->sleep_count != before;
}

void state_samples_read_stack(Profiler *profiler, const SamplePoint *point, StackRequest request, bool with_positions,
                              Record *stack) {
    uint32_t count = stack_capture_with_positions(profiler->code_map, point->thread, request, stack->frames,
                                                  stack->lines, with_positions ? stack->positions : NULL);
    if (point->leaf != NULL) {
        stack->frames[count] = code_map_find_function(profiler->code_map, point->leaf);
        if (with_positions) stack->positions[count] = NO_STACK_POSITION;
        stack->lines[count++] = 0;
    }
    stack->header = (RecordHeader){RECORD_STACK, count, point->thread, .is_collecting = point->is_collecting,
                                   .has_positions = with_positions};
}

static void capture(CpuProfiler *cpu, const SamplePoint *point, uint32_t max_depth) {
    Record *stack = &cpu->buffers->captured;
    state_samples_read_stack(cpu->profiler, point, (StackRequest){.max_depth = max_depth}, cpu->is_native, stack);
    stack->header.has_slept = check_for_sleep(cpu);
    stack->header.is_in_lua = observe_find_tier(point, &stack->header.reason);
}

void state_samples_capture(CpuProfiler *cpu, lua_State *L) {
    uint32_t max_depth = atomic_load(&cpu->max_depth);
    capture(cpu, &(SamplePoint){.thread = observe_running_thread(L)}, max_depth > 0 ? max_depth : 1);
}

// Walking 200,000 frames takes longer than an interval, and would leave the program one instruction per tick. The
// lesser of two costs is used, since one may include a wait for the processor.
static void back_off_after_deep_stack(CpuProfiler *cpu, int64_t start_microseconds) {
    int64_t now = clock_now_microseconds(), cost = now - start_microseconds;
    int64_t usual_cost = cost < cpu->last_deep_cost_microseconds ? cost : cpu->last_deep_cost_microseconds;
    cpu->last_deep_cost_microseconds = cost;
    atomic_store(&cpu->next_request_microseconds, now + DEEP_STACK_BACKOFF * usual_cost);
    atomic_store(&cpu->wants_stack, false);
}

static void answer(CpuProfiler *cpu, const SamplePoint *point) {
    uint32_t max_depth = atomic_load(&cpu->max_depth);
    if (max_depth == 0) return;
    int64_t start = clock_now_microseconds(), timer_microseconds = atomic_exchange(&cpu->timer_microseconds, 0);
    uint64_t machine_ring_count = count_machine_ring(cpu);
    capture(cpu, point, max_depth);
    cpu->buffers->captured.header.machine_ring_count = machine_ring_count;
    cpu->buffers->captured.header.timer_microseconds = timer_microseconds;
    if (cpu->buffers->captured.header.frame_count > max_depth) back_off_after_deep_stack(cpu, start);
    send_captured(cpu);
}

static void on_sample_request(void *context, const SamplePoint *point) {
    Profiler *profiler = context;
    CpuProfiler *cpu = cpu_of(profiler);
    int host_error = errno;
    if (atomic_load(&cpu->wants_stack) && atomic_exchange(&cpu->wants_stack, false)) answer(cpu, point);
    cpu_stress_sample(profiler, point);
    errno = host_error;
}

static void send_cache_miss(void *context, const CodeEvent *event) {
    Profiler *profiler = context;
    CpuProfiler *cpu = cpu_of(profiler);
    if (atomic_load(&cpu->max_depth) == 0) return;
    Record *record = &cpu->buffers->captured;
    record->header = (RecordHeader){
        .kind = RECORD_CACHE_MISS,
        .frame_count = 1,
        .coroutine = observe_running_thread(profiler->main_thread),
        .gave_up = event->kind == CODE_DISABLE_OPTIMIZATION,
        .reason = event->reason,
    };
    record->frames[0] = code_map_find_prototype(profiler->code_map, event->prototype);
    record->lines[0] = observe_find_line(event->prototype, event->offset);
    send_captured(cpu);
}

void state_samples_attach(CpuProfiler *cpu) {
    Profiler *profiler = cpu->profiler;
    observe_set_sample_callback(profiler->observation, on_sample_request, profiler);
    profiler->on_cache_miss = send_cache_miss;
}

void state_samples_detach(CpuProfiler *cpu) {
    cpu->profiler->on_cache_miss = NULL;
    observe_set_sample_callback(cpu->profiler->observation, NULL, NULL);
    free(cpu->buffers);
    free(cpu->machine_ring);
}

// ---- With the lock ----

// Most of the buffers' pages are never touched, unless stacks are deep.
bool state_samples_prepare(CpuProfiler *cpu, lua_State *L, bool is_native) {
    if (is_native && cpu->machine_ring == NULL) cpu->machine_ring = machine_ring_create();
    if (is_native && cpu->machine_ring == NULL) return false;
    if (L != NULL && cpu->recordings == NULL) check_for_sleep(cpu);
    if (cpu->buffers == NULL) {
        if ((cpu->buffers = malloc(sizeof *cpu->buffers)) == NULL) return false;
        atomic_init(&cpu->buffers->ring.pushed_bytes, 0);
        atomic_init(&cpu->buffers->ring.popped_bytes, 0);
    }
    state_samples_drain(cpu);
    return true;
}

void state_samples_update(CpuProfiler *cpu) {
    uint32_t max_depth = 0;
    bool is_native = false;
    for (const CpuRecording *recording = cpu->recordings; recording != NULL; recording = recording->next) {
        if (recording->options.max_depth > max_depth) max_depth = recording->options.max_depth;
        is_native |= recording->options.is_native;
    }
    cpu->is_native = is_native;
    atomic_store(&cpu->max_depth, max_depth);
}

static void request_stack(CpuProfiler *cpu) {
    atomic_store(&cpu->wants_stack, true);
    observe_request_sample(cpu->profiler->observation);
}

void state_samples_request(CpuProfiler *cpu, int64_t now_microseconds) {
    if (now_microseconds >= atomic_load(&cpu->next_request_microseconds)) request_stack(cpu);
}

void state_samples_count_timer_tick(CpuProfiler *cpu, int64_t period_microseconds) {
    if (atomic_load(&cpu->is_marked_idle) || atomic_load(&cpu->is_paused)) return;
    atomic_fetch_add(&cpu->timer_microseconds, period_microseconds);
    state_samples_request(cpu, clock_now_microseconds());
}

void state_samples_add_machine_stack(CpuProfiler *cpu, const MachineStack *stack, uint32_t microseconds) {
    if (atomic_load(&cpu->is_marked_idle) || atomic_load(&cpu->is_paused)) return;
    if (!machine_ring_push(cpu->machine_ring, stack, microseconds)) cpu->unrecorded_microseconds += microseconds;
    state_samples_request(cpu, clock_now_microseconds());
}

// A VM that runs answers soon. If it has still not answered once its stack has been read, that stack did not change
// during the reading. If it has, no tick waits, and the stack is not used.
static void capture_from_outside(CpuProfiler *cpu, CpuRecording *recording) {
    Profiler *profiler = cpu->profiler;
    bool was_asked = atomic_load(&cpu->wants_stack);
    int64_t asked_at = was_asked ? recording->first_waiting_microseconds : clock_now_microseconds();
    request_stack(cpu);
    Record *stack = &recording->stack_from_outside;
    stack->header = (RecordHeader){.kind = RECORD_STACK, .has_slept = true, .has_positions = true};
    if (!observe_is_in_call(profiler->main_thread)) return;
    while (recording_has_waiting_ticks(recording) && clock_now_microseconds() < asked_at + ANSWER_MICROSECONDS) {
        mutex_unlock(&profiler->lock);
        os_thread_sleep(ANSWER_POLL_NANOSECONDS);
        mutex_lock(&profiler->lock);
        state_samples_drain(cpu);
    }
    if (!recording_has_waiting_ticks(recording)) return;
    mutex_unlock(&profiler->lock);
    stack->header.frame_count =
        stack_capture_from_outside(profiler->code_map, recording->options.max_depth, stack->frames, stack->lines,
                                   stack->positions, &stack->header.coroutine);
    mutex_lock(&profiler->lock);
}

void state_samples_flush(CpuProfiler *cpu, lua_State *L, CpuRecording *recording) {
    state_samples_drain(cpu);
    if (!recording_has_waiting_ticks(recording)) return;
    if (L != NULL) {
        mutex_unlock(&cpu->profiler->lock);
        state_samples_capture(cpu, L);
        mutex_lock(&cpu->profiler->lock);
    } else {
        capture_from_outside(cpu, recording);
    }
    state_samples_drain(cpu);
    recording_add_record(recording, L != NULL ? &cpu->buffers->captured : &recording->stack_from_outside);
}
