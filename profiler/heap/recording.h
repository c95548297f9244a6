// One heap recording: when to sample next, what each stack and tag has allocated, and the samples not yet freed.
//
// Thread: the VM thread changes it, holding the profiler's lock; another may read it holding that lock.
// Invariants:
//   - It knows cells only as addresses, and never looks at one.
//   - If a stack does not fit, its bytes are still counted, under the site of STACK_DROPPED.
#ifndef TYCHO_PROFILER_HEAP_RECORDING_H
#define TYCHO_PROFILER_HEAP_RECORDING_H

#include "base/address_map.h"
#include "profiler/stacks/stack_table.h"

#include <stdatomic.h>

// The totals for one stack and one tag.
typedef struct HeapSite {
    StackId stack;
    const char *tag;
    double allocations; // scaled
    double allocated_bytes;
} HeapSite;

typedef struct HeapSample {
    uint64_t ordinal; // 0 in an unused slot
    uint64_t bytes;
    uint32_t site;
    uint32_t next_slot; // among the unused slots, or among the samples that have been freed since the last collection
    bool is_block;
    bool is_marked; // the VM thread's scratch, while it makes a profile
} HeapSample;

// Which samples a completed collection found live, unless it freed them.
typedef struct Collection {
    uint64_t last_ordinal; // when it had marked
    // When it had swept. A block that is newer than the mark may have replaced one that was live.
    uint64_t last_block_ordinal;
    bool is_minor;
} Collection;

typedef struct HeapRecording HeapRecording;
struct HeapRecording {
    HeapRecording *next; // in the recorder's list, latest first
    char *title;         // NULL if it is private
    TychoHeapOptions options;
    int64_t start_microseconds;
    uint64_t random_state;
    uint64_t next_sample; // a total of allocated bytes
    uint64_t last_ordinal;
    uint64_t dropped_count; // samples that found no room for a site, besides those that the stack table counts
    uint64_t lost_count;    // samples that found no slot, and count as freed

    StackTable *stacks;
    HeapSite *sites;
    uint32_t site_count;
    uint32_t site_capacity;
    AddressMap site_numbers; // by stack and tag

    HeapSample *samples;
    uint32_t slot_count;
    uint32_t slot_capacity;
    uint32_t first_unused_slot;
    uint32_t first_freed_slot;
    AddressMap sample_slots; // by cell; not the freed ones

    Collection collected;
    _Atomic int64_t collected_microseconds; // 0 until a collection has completed; it may be set without the lock
    Collection marked;                      // the one that is sweeping; the VM thread's own
    bool is_sweeping;                       // likewise
};

typedef struct HeapAllocation {
    uintptr_t cell;
    size_t bytes;
    bool is_block;
    const FrameId *frames; // as stack_capture gives them
    const int32_t *lines;
    uint32_t frame_count;
    const char *tag; // it must outlive the recording's profiles
    uint32_t tag_number;
} HeapAllocation;

// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY.
TychoStatus heap_recording_create(const char *title, const TychoHeapOptions *options, HeapRecording **out_recording);
void heap_recording_destroy(HeapRecording *recording);

void heap_recording_clear(HeapRecording *recording);

// Draws `next_sample`, counting from `total_bytes`.
void heap_recording_schedule(HeapRecording *recording, uint64_t total_bytes);

// How many blocks of that size one sample stands for.
double heap_recording_sample_weight(const HeapRecording *recording, uint64_t bytes);

void heap_recording_add(HeapRecording *recording, const HeapAllocation *allocation);

// These ignore a cell that this recording did not sample.
void heap_recording_remove(HeapRecording *recording, uintptr_t cell);
void heap_recording_move(HeapRecording *recording, uintptr_t from, uintptr_t to);
void heap_recording_mark(HeapRecording *recording, uintptr_t cell);

// Returns NULL for such a cell.
const HeapSample *heap_recording_find(const HeapRecording *recording, uintptr_t cell);

// These follow a collection. Only the last needs the lock, and only if the second returns true.
void heap_recording_note_marked(HeapRecording *recording, bool is_minor);
bool heap_recording_note_swept(HeapRecording *recording);
void heap_recording_update_collected(HeapRecording *recording);

// Whether the sample was live at the end of the last completed collection, of which there has been one.
static inline bool heap_recording_found_live(const HeapRecording *recording, const HeapSample *sample) {
    const Collection *collected = &recording->collected;
    return sample->ordinal <= (sample->is_block ? collected->last_block_ordinal : collected->last_ordinal);
}

#endif
