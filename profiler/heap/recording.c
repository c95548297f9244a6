// One heap recording. See recording.h.
//
// Samples are the points of a Poisson process over the stream of allocated bytes, with one point per R bytes on
// average. A block of S bytes holds at least one with probability 1 - e^(-S/R), whatever was allocated before it, so
// weighing it by the inverse gives unbiased totals, and a repeating pattern of allocations cannot bias them.
#include "profiler/heap/recording.h"

#include "base/clock.h"
#include "profiler/heap/recorder.h"
#include "profiler/state/options_struct.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_DEPTH = 256, DEFAULT_STACK_TABLE_SIZE = 1 << 18 };

// Beside the marks, more samples cost little; and their sum is shown next to the exact size.
enum { DEFAULT_PEAK_INTERVAL_BYTES = 64 * 1024 };

static bool read_options(TychoHeapOptions *out, const TychoHeapOptions *options) {
    if (!options_struct_read(out, sizeof *out, options) || out->max_depth > TYCHO_MAX_DEPTH) return false;
    if (out->interval_bytes == 0)
        out->interval_bytes = out->shows_peak ? DEFAULT_PEAK_INTERVAL_BYTES : DEFAULT_HEAP_INTERVAL_BYTES;
    if (out->max_depth == 0) out->max_depth = DEFAULT_MAX_DEPTH;
    if (out->stack_table_size == 0) out->stack_table_size = DEFAULT_STACK_TABLE_SIZE;
    return !(out->shows_peak && out->shows_allocated);
}

TychoStatus heap_recording_create(const char *title, const TychoHeapOptions *options, HeapRecording **out_recording) {
    TychoHeapOptions chosen = {0};
    if (!read_options(&chosen, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    HeapRecording *recording = calloc(1, sizeof *recording);
    if (recording == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    recording->options = chosen;
    recording->title = title != NULL ? strdup(title) : NULL;
    if ((title != NULL && recording->title == NULL) || !ledger_open(&recording->lua, chosen.stack_table_size)) {
        heap_recording_destroy(recording);
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    heap_recording_clear(recording);
    *out_recording = recording;
    return TYCHO_OK;
}

void heap_recording_destroy(HeapRecording *recording) {
    free(recording->title);
    ledger_close(&recording->lua);
    ledger_close(&recording->native.ledger);
    free(recording);
}

void heap_recording_clear(HeapRecording *recording) {
    recording->start_microseconds = clock_now_microseconds();
    recording->random_state = recording->options.seed;
    if (recording->options.seed == 0)
        recording->random_state = (uint64_t)clock_now_nanoseconds() ^ (uintptr_t)recording;
    recording->last_ordinal = 0;
    recording->last_site_order = 0;
    ledger_clear(&recording->lua);

    NativeHeap *native = &recording->native;
    if (native->ledger.stacks != NULL) ledger_clear(&native->ledger);
    native->live_bytes = 0;
    native->high.bytes = 0;
    native->high.ordinal = 0;
    recording->peak = (HeapPeak){.microseconds = recording->start_microseconds};

    recording->collected = (Collection){0};
    recording->collected_microseconds = 0;
    recording->is_sweeping = false;
}

// SplitMix64, as a number in (0, 1].
static double draw_uniform(HeapRecording *recording) {
    uint64_t bits = recording->random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (double)(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

// Rounding down changes nothing: a block is sampled if its whole number of bytes exceeds the gap.
static uint64_t draw_gap(HeapRecording *recording) {
    uint64_t interval = recording->options.interval_bytes;
    return interval == 1 ? 0 : (uint64_t)fmin(-log(draw_uniform(recording)) * (double)interval, 0x1p62);
}

void heap_recording_schedule(HeapRecording *recording, uint64_t total_bytes) {
    recording->next_sample = total_bytes + draw_gap(recording);
}

bool heap_recording_draw(HeapRecording *recording, uint64_t bytes) {
    return bytes > draw_gap(recording);
}

double heap_recording_sample_weight(const HeapRecording *recording, uint64_t bytes) {
    uint64_t interval = recording->options.interval_bytes;
    return interval == 1 ? 1 : -1 / expm1(-(double)bytes / (double)interval);
}

double heap_recording_scale(const HeapRecording *recording, uint64_t bytes) {
    return heap_recording_sample_weight(recording, bytes) * (double)bytes;
}

void heap_recording_add(HeapRecording *recording, const HeapAllocation *allocation) {
    HeapLedger *ledger = &recording->lua;
    HeapSample sample = {.ordinal = ++recording->last_ordinal,
                         .bytes = allocation->bytes,
                         .is_block = allocation->is_block,
                         .site = ledger_find_site(ledger, allocation->stack, allocation->tag, allocation->is_external,
                                                  &recording->last_site_order)};
    ledger_add(ledger, allocation->cell, sample, heap_recording_sample_weight(recording, allocation->bytes));
}

// One that the last collection found live is kept until the next, for profiles that are as of then.
void heap_recording_remove(HeapRecording *recording, uintptr_t cell) {
    uint32_t slot = ledger_take(&recording->lua, cell);
    if (slot == NO_SLOT) return;
    if (heap_recording_found_live(recording, &recording->lua.samples[slot])) {
        ledger_keep(&recording->lua, slot);
    } else {
        ledger_release(&recording->lua, slot);
    }
}

void heap_recording_unmark(HeapRecording *recording) {
    for (uint32_t slot = 0; slot < recording->lua.slot_count; slot++) recording->lua.samples[slot].is_marked = false;
}

void heap_recording_mark(HeapRecording *recording, uintptr_t cell) {
    HeapSample *sample = ledger_find(&recording->lua, cell);
    if (sample != NULL) sample->is_marked = true;
}

void heap_recording_note_marked(HeapRecording *recording, bool is_minor) {
    recording->marked = (Collection){.last_ordinal = recording->last_ordinal, .is_minor = is_minor};
    recording->is_sweeping = true;
}

// A small heap is collected far more often than it is sampled, and then only the time changes. A profile of the peak is
// never as of a collection.
bool heap_recording_note_swept(HeapRecording *recording) {
    if (!recording->is_sweeping) return false;
    recording->is_sweeping = false;
    if (recording->options.shows_peak) return false;
    if (recording->lua.first_kept_slot != NO_SLOT || recording->collected.last_ordinal != recording->last_ordinal ||
        recording->collected.is_minor != recording->marked.is_minor)
        return true;
    atomic_store_explicit(&recording->collected_microseconds, clock_now_microseconds(), memory_order_relaxed);
    return false;
}

void heap_recording_update_collected(HeapRecording *recording) {
    ledger_release_kept(&recording->lua);
    recording->collected = recording->marked;
    recording->collected.last_block_ordinal = recording->last_ordinal;
    recording->collected_microseconds = clock_now_microseconds();
}
