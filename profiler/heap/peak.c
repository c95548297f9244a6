// See peak.h.
//
// What is live now is at most what was live at the last mark, plus what has been allocated since. A mark is due when
// that bound is a *step* above the peak. A step is a fixed share of what a mark has to read, so the marks cost a fixed
// amount for each byte allocated, and the true peak is at most a step above the one that is found. While the program
// makes mostly garbage, the steps lengthen.
#include "profiler/heap/peak.h"

#include "base/clock.h"
#include "profiler/heap/heap_lock.h"

#include <math.h>

enum {
    STEPS_PER_HEAP = 20,
    TEXT_DISCOUNT = 4, // for the memory that a mark does not read
    MAX_STRETCH = 5,
    BYTES_PER_SLOT = 16, // what passing over a sample counts as
};

static double bound_live_bytes(const HeapRecording *recording, const Observation *observation) {
    const HeapPeak *peak = &recording->peak;
    uint64_t lua_bytes = peak->lua_bytes + (observe_allocated_bytes(observation) - peak->allocated_at_mark);
    return fmin((double)lua_bytes, (double)observe_used_bytes(observation)) + peak->external_bytes +
           peak->declared_bytes + recording->native.high.bytes;
}

uint64_t heap_peak_count_slack(const HeapRecording *recording, const Observation *observation) {
    double slack = recording->peak.next_bytes - bound_live_bytes(recording, observation);
    return (uint64_t)fmin(fmax(slack, 0), 0x1p62);
}

bool heap_peak_may_be_passed(const HeapRecording *recording, const Observation *observation) {
    return bound_live_bytes(recording, observation) > (double)recording->peak.bytes;
}

// ---- Choosing the peak ----

static void set_in_peak(HeapLedger *ledger, uint32_t slot, bool is_in_peak) {
    HeapSample *sample = &ledger->samples[slot];
    bool leaves = sample->is_in_peak && !is_in_peak;
    sample->is_in_peak = is_in_peak;
    if (leaves && sample->is_freed) ledger_release(ledger, slot);
}

// A block of Lua's that was live at a mark has been live ever since it was allocated.
static void choose_samples(HeapRecording *recording, uint64_t last_ordinal, bool is_high_water) {
    HeapLedger *lua = &recording->lua, *native = &recording->native.ledger;
    for (uint32_t slot = 0; slot < lua->slot_count; slot++)
        set_in_peak(lua, slot, lua->samples[slot].was_live && lua->samples[slot].ordinal <= last_ordinal);
    for (uint32_t slot = 0; slot < native->slot_count; slot++) {
        const HeapSample *sample = &native->samples[slot];
        bool was_live = sample->is_freed ? is_high_water && sample->is_kept : sample->ordinal != 0;
        set_in_peak(native, slot, was_live && sample->ordinal <= last_ordinal);
    }
}

static double estimate_newer_bytes(const HeapRecording *recording, uint64_t ordinal) {
    double bytes = 0;
    for (uint32_t slot = 0; slot < recording->lua.slot_count; slot++) {
        const HeapSample *sample = &recording->lua.samples[slot];
        if (sample->was_live && sample->ordinal > ordinal) bytes += heap_recording_scale(recording, sample->bytes);
    }
    return bytes;
}

void heap_peak_settle(HeapRecording *recording) {
    HeapPeak *peak = &recording->peak;
    NativeHeap *native = &recording->native;
    double marked_bytes = (double)peak->lua_bytes + peak->external_bytes;
    double bytes_now = marked_bytes + native->live_bytes, bytes_then = 0;
    if (native->high.bytes > native->live_bytes)
        bytes_then = fmax(marked_bytes - estimate_newer_bytes(recording, native->high.ordinal), 0) + native->high.bytes;
    bool is_high_water = bytes_then > bytes_now;
    uint64_t bytes = (uint64_t)fmin(fmax(bytes_now, bytes_then), 0x1p62);
    int64_t now = clock_now_microseconds();
    if (bytes > peak->bytes) {
        peak->bytes = bytes;
        peak->microseconds = is_high_water ? native->high.microseconds : now;
        choose_samples(recording, is_high_water ? native->high.ordinal : UINT64_MAX, is_high_water);
    }
    if (native->ledger.stacks == NULL) return;
    ledger_release_kept(&native->ledger);
    native->high.bytes = native->live_bytes;
    native->high.ordinal = recording->last_ordinal;
    native->high.microseconds = now;
}

// ---- Marking ----

static void mark_sample(const HeapCell *cell, void *recording) {
    heap_recording_mark(recording, (uintptr_t)cell);
}

// A program that is out of memory leaves none to mark with. But it has just had everything collected.
static void trust_collection(HeapRecording *recording, const Observation *observation, LiveHeap *out) {
    *out = (LiveHeap){.bytes = observe_used_bytes(observation)};
    for (uint32_t slot = 0; slot < recording->lua.slot_count; slot++) {
        HeapSample *sample = &recording->lua.samples[slot];
        sample->is_marked = sample->ordinal != 0 && !sample->is_freed;
    }
}

static bool find_live(HeapRecording *recording, const Observation *observation, MarkPoint point, LiveHeap *out) {
    if (!observe_has_whole_heap(observation)) return false;
    heap_recording_unmark(recording);
    if (!(point.is_poll ? observe_measure_live_heap_in_poll : observe_measure_live_heap)(point.L, mark_sample,
                                                                                         recording, out)) {
        if (point.is_after_collection) trust_collection(recording, observation, out);
        return point.is_after_collection;
    }
    if (point.new_cell != NULL) mark_sample(point.new_cell, recording);
    out->bytes += point.new_bytes;
    out->text_bytes += point.new_bytes;
    return true;
}

static void take_marks(HeapRecording *recording, LiveHeap live) {
    HeapLedger *ledger = &recording->lua;
    recording->peak.lua_bytes = live.bytes;
    recording->peak.external_bytes = 0;
    for (uint32_t slot = 0; slot < ledger->slot_count; slot++) {
        HeapSample *sample = &ledger->samples[slot];
        sample->was_live = sample->is_marked;
        if (sample->is_marked && ledger->sites[sample->site].is_apart)
            recording->peak.external_bytes += heap_recording_scale(recording, sample->bytes);
    }
}

void heap_peak_mark(HeapRecording *recording, Profiler *profiler, MarkPoint point) {
    HeapPeak *peak = &recording->peak;
    const Observation *observation = profiler->observation;
    LiveHeap live;
    if (!find_live(recording, observation, point, &live)) {
        peak->next_bytes = bound_live_bytes(recording, observation) * (1 + 1.0 / STEPS_PER_HEAP);
        return;
    }
    uint64_t allocated = observe_allocated_bytes(observation);
    double new_bytes = (double)(allocated - peak->allocated_at_mark) + peak->declared_bytes;
    double old_bytes = (double)peak->lua_bytes + peak->external_bytes;

    HeapLock lock = {.profiler_lock = &profiler->lock, .takes_native = recording->tap != NULL, .blocks_signals = true};
    heap_lock_take(&lock);
    take_marks(recording, live);
    heap_peak_settle(recording);
    double native_bytes = recording->native.live_bytes;
    uint64_t slot_count = (uint64_t)recording->lua.slot_count + recording->native.ledger.slot_count;
    heap_lock_release(&lock);

    double marked_bytes = (double)live.bytes + peak->external_bytes;
    double read_bytes = (double)(live.bytes - live.text_bytes + slot_count * BYTES_PER_SLOT);
    double step =
        (read_bytes + (marked_bytes + native_bytes - (double)(live.bytes - live.text_bytes)) / TEXT_DISCOUNT) /
        STEPS_PER_HEAP;
    double stretch = fmin(fmax(new_bytes / fmax(marked_bytes - old_bytes, 1), 1), MAX_STRETCH);
    peak->allocated_at_mark = allocated;
    peak->declared_bytes = 0;
    peak->next_bytes = fmax((double)peak->bytes + step, marked_bytes + native_bytes + step * stretch);
}
