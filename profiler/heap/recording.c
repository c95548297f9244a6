// One heap recording. See recording.h.
//
// Samples are the points of a Poisson process over the stream of allocated bytes, with one point per R bytes on
// average. A block of S bytes holds at least one with probability 1 - e^(-S/R), whatever was allocated before it, so
// weighing it by the inverse gives unbiased totals, and a repeating pattern of allocations cannot bias them.
#include "profiler/heap/recording.h"

#include "base/clock.h"
#include "base/grow.h"
#include "profiler/heap/recorder.h"
#include "profiler/state/options_struct.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_MAX_DEPTH = 256, DEFAULT_STACK_TABLE_SIZE = 1 << 18, DROPPED_SITE = 0 };
#define NO_SLOT UINT32_MAX

static bool read_options(TychoHeapOptions *out, const TychoHeapOptions *options) {
    if (!options_struct_read(out, sizeof *out, options) || out->max_depth > TYCHO_MAX_DEPTH) return false;
    if (out->interval_bytes == 0) out->interval_bytes = DEFAULT_HEAP_INTERVAL_BYTES;
    if (out->max_depth == 0) out->max_depth = DEFAULT_MAX_DEPTH;
    if (out->stack_table_size == 0) out->stack_table_size = DEFAULT_STACK_TABLE_SIZE;
    return true;
}

TychoStatus heap_recording_create(const char *title, const TychoHeapOptions *options, HeapRecording **out_recording) {
    TychoHeapOptions chosen = {0};
    if (!read_options(&chosen, options)) return TYCHO_ERROR_INVALID_ARGUMENT;
    HeapRecording *recording = calloc(1, sizeof *recording);
    if (recording == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    recording->options = chosen;
    recording->title = title != NULL ? strdup(title) : NULL;
    recording->stacks = stack_table_create(chosen.stack_table_size);
    recording->sites = grow_array(NULL, 0, &recording->site_capacity, sizeof(HeapSite));
    if ((title != NULL && recording->title == NULL) || recording->stacks == NULL || recording->sites == NULL) {
        heap_recording_destroy(recording);
        return TYCHO_ERROR_OUT_OF_MEMORY;
    }
    heap_recording_clear(recording);
    *out_recording = recording;
    return TYCHO_OK;
}

void heap_recording_destroy(HeapRecording *recording) {
    free(recording->title);
    stack_table_destroy(recording->stacks);
    free(recording->sites);
    address_map_clear(&recording->site_numbers);
    free(recording->samples);
    address_map_clear(&recording->sample_slots);
    free(recording);
}

void heap_recording_clear(HeapRecording *recording) {
    recording->start_microseconds = clock_now_microseconds();
    recording->random_state = recording->options.seed;
    if (recording->options.seed == 0)
        recording->random_state = (uint64_t)clock_now_nanoseconds() ^ (uintptr_t)recording;
    recording->last_ordinal = 0;
    recording->dropped_count = recording->lost_count = 0;

    stack_table_clear(recording->stacks);
    recording->sites[DROPPED_SITE] = (HeapSite){.stack = STACK_DROPPED, .tag = ""};
    recording->site_count = 1;
    address_map_clear(&recording->site_numbers);

    recording->slot_count = 0;
    recording->first_unused_slot = recording->first_freed_slot = NO_SLOT;
    recording->collected = (Collection){0};
    recording->collected_microseconds = 0;
    recording->is_sweeping = false;
    address_map_clear(&recording->sample_slots);
}

// SplitMix64, as a number in (0, 1].
static double draw_uniform(HeapRecording *recording) {
    uint64_t bits = recording->random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return (double)(((bits ^ bits >> 31) >> 11) + 1) * 0x1p-53;
}

void heap_recording_schedule(HeapRecording *recording, uint64_t total_bytes) {
    uint64_t interval = recording->options.interval_bytes;
    // Rounding down changes nothing: a block is sampled if its whole number of bytes exceeds the gap.
    double gap = interval == 1 ? 0 : -log(draw_uniform(recording)) * (double)interval;
    recording->next_sample = total_bytes + (uint64_t)fmin(gap, 0x1p62);
}

double heap_recording_sample_weight(const HeapRecording *recording, uint64_t bytes) {
    uint64_t interval = recording->options.interval_bytes;
    return interval == 1 ? 1 : -1 / expm1(-(double)bytes / (double)interval);
}

static uint32_t add_site(HeapRecording *recording, uintptr_t key, HeapSite site) {
    // Tags multiply the stacks, so the sites need a bound of their own.
    if (recording->site_count > recording->options.stack_table_size) return DROPPED_SITE;
    HeapSite *sites = grow_array(recording->sites, recording->site_count, &recording->site_capacity, sizeof site);
    if (sites == NULL) return DROPPED_SITE;
    recording->sites = sites;
    if (!address_map_put(&recording->site_numbers, key, recording->site_count)) return DROPPED_SITE;
    sites[recording->site_count] = site;
    return recording->site_count++;
}

static uint32_t find_site(HeapRecording *recording, const HeapAllocation *allocation) {
    StackId stack =
        allocation->frame_count > 0
            ? stack_table_add(recording->stacks, allocation->frames, allocation->lines, allocation->frame_count)
            : stack_table_add(recording->stacks, &(FrameId){FRAME_PROGRAM}, NULL, 1);
    if (stack == STACK_DROPPED && allocation->tag[0] == '\0') return DROPPED_SITE;
    uintptr_t key = (uintptr_t)allocation->tag_number << 32 | stack;
    const uint32_t *known = address_map_find(&recording->site_numbers, key);
    if (known != NULL) return *known;
    uint32_t number = add_site(recording, key, (HeapSite){.stack = stack, .tag = allocation->tag});
    recording->dropped_count += number == DROPPED_SITE && stack != STACK_DROPPED;
    return number;
}

static uint32_t take_slot(HeapRecording *recording) {
    uint32_t slot = recording->first_unused_slot;
    if (slot != NO_SLOT) {
        recording->first_unused_slot = recording->samples[slot].next_slot;
        return slot;
    }
    HeapSample *samples =
        grow_array(recording->samples, recording->slot_count, &recording->slot_capacity, sizeof *samples);
    if (samples == NULL) return NO_SLOT;
    recording->samples = samples;
    return recording->slot_count++;
}

static void release_slot(HeapRecording *recording, uint32_t slot) {
    recording->samples[slot] = (HeapSample){.next_slot = recording->first_unused_slot};
    recording->first_unused_slot = slot;
}

// Without the memory to track it, a sample counts as freed at once.
static void track_sample(HeapRecording *recording, uintptr_t cell, uint32_t slot) {
    if (address_map_put(&recording->sample_slots, cell, slot)) return;
    release_slot(recording, slot);
    recording->lost_count++;
}

void heap_recording_add(HeapRecording *recording, const HeapAllocation *allocation) {
    uint32_t site = find_site(recording, allocation);
    double weight = heap_recording_sample_weight(recording, allocation->bytes);
    recording->sites[site].allocations += weight;
    recording->sites[site].allocated_bytes += weight * (double)allocation->bytes;

    uint32_t slot = take_slot(recording);
    if (slot == NO_SLOT) {
        recording->lost_count++;
        return;
    }
    recording->samples[slot] = (HeapSample){.ordinal = ++recording->last_ordinal,
                                            .bytes = allocation->bytes,
                                            .is_block = allocation->is_block,
                                            .site = site};
    track_sample(recording, allocation->cell, slot);
}

// One that the last collection found live is kept until the next, for profiles that are as of then.
void heap_recording_remove(HeapRecording *recording, uintptr_t cell) {
    uint32_t slot = NO_SLOT;
    if (!address_map_take(&recording->sample_slots, cell, &slot)) return;
    HeapSample *sample = &recording->samples[slot];
    if (heap_recording_found_live(recording, sample)) {
        sample->next_slot = recording->first_freed_slot;
        recording->first_freed_slot = slot;
    } else {
        release_slot(recording, slot);
    }
}

void heap_recording_move(HeapRecording *recording, uintptr_t from, uintptr_t to) {
    uint32_t slot = NO_SLOT;
    if (address_map_take(&recording->sample_slots, from, &slot)) track_sample(recording, to, slot);
}

void heap_recording_mark(HeapRecording *recording, uintptr_t cell) {
    const uint32_t *slot = address_map_find(&recording->sample_slots, cell);
    if (slot != NULL) recording->samples[*slot].is_marked = true;
}

const HeapSample *heap_recording_find(const HeapRecording *recording, uintptr_t cell) {
    const uint32_t *slot = address_map_find(&recording->sample_slots, cell);
    return slot != NULL ? &recording->samples[*slot] : NULL;
}

void heap_recording_note_marked(HeapRecording *recording, bool is_minor) {
    recording->marked = (Collection){.last_ordinal = recording->last_ordinal, .is_minor = is_minor};
    recording->is_sweeping = true;
}

// A small heap is collected far more often than it is sampled, and then only the time changes.
bool heap_recording_note_swept(HeapRecording *recording) {
    if (!recording->is_sweeping) return false;
    recording->is_sweeping = false;
    if (recording->first_freed_slot != NO_SLOT || recording->collected.last_ordinal != recording->last_ordinal ||
        recording->collected.is_minor != recording->marked.is_minor)
        return true;
    atomic_store_explicit(&recording->collected_microseconds, clock_now_microseconds(), memory_order_relaxed);
    return false;
}

void heap_recording_update_collected(HeapRecording *recording) {
    while (recording->first_freed_slot != NO_SLOT) {
        uint32_t slot = recording->first_freed_slot;
        recording->first_freed_slot = recording->samples[slot].next_slot;
        release_slot(recording, slot);
    }
    recording->collected = recording->marked;
    recording->collected.last_block_ordinal = recording->last_ordinal;
    recording->collected_microseconds = clock_now_microseconds();
}
