// Hears from the VM when a sampled block is allocated, moved or freed, and tells a state's heap recordings.
//
// The VM has one threshold for its next sample, which is the earliest that any recording wants. Each recording draws
// its own random intervals, so starting or stopping one does not disturb the others' statistics.
//
// Thread: the VM thread, inside the allocator or the collector, or at a poll.
#include "base/portable.h"
#include "profiler/heap/heap_lock.h"
#include "profiler/heap/malloc_tap.h"
#include "profiler/heap/peak.h"
#include "profiler/heap/recorder_state.h"
#include "profiler/heap/unseen_memory.h"
#include "profiler/stacks/mixed_stack.h"
#include "vm/observe/samples.h"

#include <errno.h>

void heap_sampling_schedule(const HeapRecorder *recorder) {
    Observation *observation = recorder->profiler->observation;
    uint64_t earliest = NO_MORE_SAMPLES;
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->next_sample < earliest) earliest = recording->next_sample;
        if (!recording->options.shows_peak) continue;
        uint64_t next_mark = observe_allocated_bytes(observation) + heap_peak_count_slack(recording, observation);
        if (next_mark < earliest) earliest = next_mark;
    }
    observe_sample_after(observation, earliest);
}

static void take_lock(const HeapRecorder *recorder, HeapLock *out) {
    out->profiler_lock = &recorder->profiler->lock;
    out->takes_native = false;
    out->blocks_signals = true;
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        out->blocks_signals &= heap_lock_affords_signals(recording->options.interval_bytes);
    heap_lock_take(out);
}

// ---- The peak ----

static bool is_mark_due(const HeapRecorder *recorder, const HeapRecording *recording) {
    return recording->options.shows_peak && heap_peak_count_slack(recording, recorder->profiler->observation) == 0;
}

static void mark_where_due(const HeapRecorder *recorder, MarkPoint point) {
    if (observe_is_collecting(recorder->profiler->observation)) return;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (is_mark_due(recorder, recording)) heap_peak_mark(recording, recorder->profiler, point);
    }
}

// A new block may be about to replace another, and does not belong to its owner yet. So its mark waits for a poll.
static void ask_for_mark_if_due(const HeapRecorder *recorder) {
    for (const HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (is_mark_due(recorder, recording)) observe_request_sample(recorder->profiler->observation);
    }
}

static void on_poll(void *context, const SamplePoint *point) {
    HeapRecorder *recorder = context;
    int host_error = errno;
    bool has_peak = false;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        malloc_tap_add_lua_frames(recording, point->thread, recorder->frames, recorder->lines);
        has_peak |= recording->options.shows_peak;
    }
    if (has_peak) {
        mark_where_due(recorder, (MarkPoint){.L = point->thread, .is_poll = true});
        heap_sampling_schedule(recorder);
    }
    errno = host_error;
}

// ---- Samples ----

// The stack that is in the recorder's arrays.
typedef struct CapturedStack {
    uint32_t max_depth; // 0 if there is none
    bool is_native;
    uint32_t count;
} CapturedStack;

static NEVER_INLINE uint32_t capture_mixed(HeapRecorder *recorder, lua_State *L, StackRequest request) {
    MachineStack machine;
    machine_stack_read_own_again(&machine);
    return mixed_stack_capture(recorder->profiler->code_map, L, &machine, request, recorder->frames, recorder->lines);
}

static HeapStack capture(HeapRecorder *recorder, lua_State *L, const HeapRecording *recording, CapturedStack *last) {
    const TychoHeapOptions *options = &recording->options;
    if (last->max_depth != options->max_depth || last->is_native != options->is_native) {
        StackRequest request = {.max_depth = options->max_depth};
        *last = (CapturedStack){.max_depth = options->max_depth, .is_native = options->is_native};
        last->count = options->is_native
                          ? capture_mixed(recorder, L, request)
                          : stack_capture(recorder->profiler->code_map, L, request, recorder->frames, recorder->lines);
    }
    return (HeapStack){recorder->frames, recorder->lines, last->count};
}

static void add(const HeapRecorder *recorder, HeapRecording *recording, const HeapAllocation *allocation) {
    HeapLock lock;
    take_lock(recorder, &lock);
    heap_recording_add(recording, allocation);
    if (allocation->is_external) {
        if (recording->options.shows_peak)
            recording->peak.declared_bytes += heap_recording_scale(recording, allocation->bytes);
    } else {
        heap_recording_schedule(recording, observe_allocated_bytes(recorder->profiler->observation));
    }
    heap_lock_release(&lock);
}

static bool on_sample(void *context, lua_State *L, const HeapCell *cell, size_t bytes) {
    HeapRecorder *recorder = context;
    const Observation *observation = recorder->profiler->observation;
    int host_error = errno;
    HeapAllocation allocation = {
        .cell = (uintptr_t)cell, .bytes = bytes, .is_block = heap_cell_is_block(cell), .tag = recorder->tag};
    CapturedStack captured = {0};
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (observe_allocated_bytes(observation) <= recording->next_sample) continue;
        allocation.stack = capture(recorder, L, recording, &captured);
        add(recorder, recording, &allocation);
    }
    if (allocation.is_block) {
        ask_for_mark_if_due(recorder);
    } else {
        mark_where_due(recorder, (MarkPoint){.L = L, .new_cell = cell, .new_bytes = bytes});
    }
    unseen_memory_note_heap(&recorder->most_used_bytes, observe_used_bytes(observation));
    heap_sampling_schedule(recorder);
    errno = host_error;
    return captured.max_depth != 0;
}

// A native recording has seen what came from malloc already.
static bool on_external(void *context, lua_State *L, const HeapCell *cell, uint64_t bytes, bool is_from_malloc) {
    HeapRecorder *recorder = context;
    int host_error = errno;
    HeapAllocation allocation = {
        .cell = (uintptr_t)cell, .bytes = bytes, .is_block = true, .is_external = true, .tag = recorder->tag};
    CapturedStack captured = {0};
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if ((is_from_malloc && recording->options.is_native) || !heap_recording_draw(recording, bytes)) continue;
        allocation.stack = capture(recorder, L, recording, &captured);
        add(recorder, recording, &allocation);
    }
    ask_for_mark_if_due(recorder);
    heap_sampling_schedule(recorder);
    errno = host_error;
    return captured.max_depth != 0;
}

static void on_free(void *context, const HeapCell *cell) {
    const HeapRecorder *recorder = context;
    HeapLock lock;
    take_lock(recorder, &lock);
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        heap_recording_remove(recording, (uintptr_t)cell);
    heap_lock_release(&lock);
}

static void on_move(void *context, const HeapCell *from, const HeapCell *to) {
    const HeapRecorder *recorder = context;
    int host_error = errno;
    HeapLock lock;
    take_lock(recorder, &lock);
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        ledger_move(&recording->lua, (uintptr_t)from, (uintptr_t)to);
    heap_lock_release(&lock);
    errno = host_error;
}

// ---- Collections ----

static void on_marked(void *context, bool is_minor) {
    HeapRecorder *recorder = context;
    recorder->is_minor_collection = is_minor;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next)
        heap_recording_note_marked(recording, is_minor);
}

// A mark costs no more than the whole collection has. This one makes the peak exact for a program that asks for a
// collection there, or that runs out of memory.
static void mark_after_collection(const HeapRecorder *recorder, HeapRecording *recording) {
    Profiler *profiler = recorder->profiler;
    if (!heap_peak_may_be_passed(recording, profiler->observation)) return;
    int host_error = errno;
    heap_peak_mark(recording, profiler, (MarkPoint){.L = profiler->main_thread, .is_after_collection = true});
    heap_sampling_schedule(recorder);
    errno = host_error;
}

static void on_swept(void *context) {
    const HeapRecorder *recorder = context;
    for (HeapRecording *recording = recorder->recordings; recording != NULL; recording = recording->next) {
        if (recording->options.shows_peak && !recorder->is_minor_collection) mark_after_collection(recorder, recording);
        if (!heap_recording_note_swept(recording)) continue;
        HeapLock lock;
        take_lock(recorder, &lock);
        heap_recording_update_collected(recording);
        heap_lock_release(&lock);
    }
}

void heap_sampling_connect(HeapRecorder *recorder) {
    static const AllocationInspector inspector = {.on_sample = on_sample,
                                                  .on_free = on_free,
                                                  .on_move = on_move,
                                                  .on_marked = on_marked,
                                                  .on_swept = on_swept,
                                                  .on_external = on_external};
    observe_set_allocation_inspector(recorder->profiler->observation, &inspector, recorder);
    observe_set_poll_callback(recorder->profiler->observation, on_poll, recorder);
}

void heap_sampling_disconnect(HeapRecorder *recorder) {
    observe_set_allocation_inspector(recorder->profiler->observation, NULL, NULL);
    observe_set_poll_callback(recorder->profiler->observation, NULL, NULL);
}
