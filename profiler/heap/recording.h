// One heap recording: when to sample next, and a ledger each for Lua's heap and for malloc's.
//
// Thread: the VM thread changes it, holding the profiler's lock; another may read it holding that lock. But any thread
// changes `native`, which is under the lock of heap_lock.h instead.
#ifndef TYCHO_PROFILER_HEAP_RECORDING_H
#define TYCHO_PROFILER_HEAP_RECORDING_H

#include "profiler/heap/ledger.h"

// Which samples a completed collection found live, unless it freed them.
typedef struct Collection {
    uint64_t last_ordinal; // when it had marked
    // When it had swept. A block that is newer than the mark may have replaced one that was live.
    uint64_t last_block_ordinal;
    bool is_minor;
} Collection;

// For peak.c.
typedef struct HeapPeak {
    uint64_t bytes;
    int64_t microseconds;
    // Live at the last mark.
    uint64_t lua_bytes;
    double external_bytes;

    // The VM thread's own.
    uint64_t allocated_at_mark;
    double declared_bytes; // external ones, since the mark
    double next_bytes;     // when to mark again, as a bound on the whole live heap
} HeapPeak;

// The most that has been live of malloc's heap since the peak was last settled. Its samples are those up to `ordinal`
// that are not freed, and the ledger's kept ones.
typedef struct HighWater {
    _Atomic double bytes; // it may be read without the lock
    uint64_t ordinal;
    int64_t microseconds;
} HighWater;

typedef struct NativeHeap {
    HeapLedger ledger; // zeroed unless the recording is native
    double live_bytes;
    HighWater high; // only with `shows_peak`
} NativeHeap;

typedef struct HeapRecording HeapRecording;
struct HeapRecording {
    HeapRecording *next; // in the recorder's list, latest first
    char *title;         // NULL if it is private
    TychoHeapOptions options;
    int64_t start_microseconds;
    uint64_t random_state;
    uint64_t next_sample; // a total of allocated bytes

    // Both ledgers count with these.
    _Atomic uint64_t last_ordinal;
    atomic_uint last_site_order;

    HeapLedger lua; // with the external sizes
    NativeHeap native;
    struct MallocTap *tap; // NULL unless it is native
    HeapPeak peak;

    Collection collected;
    _Atomic int64_t collected_microseconds; // 0 until a collection has completed; it may be set without the lock
    Collection marked;                      // the one that is sweeping; the VM thread's own
    bool is_sweeping;                       // likewise
};

typedef struct HeapAllocation {
    uintptr_t cell;
    uint64_t bytes;
    bool is_block;
    bool is_external;
    HeapStack stack;
    HeapTag tag;
} HeapAllocation;

// Returns TYCHO_OK, TYCHO_ERROR_INVALID_ARGUMENT or TYCHO_ERROR_OUT_OF_MEMORY. It is malloc_tap.h that makes it native.
TychoStatus heap_recording_create(const char *title, const TychoHeapOptions *options, HeapRecording **out_recording);
void heap_recording_destroy(HeapRecording *recording);

// With both locks.
void heap_recording_clear(HeapRecording *recording);

// Draws `next_sample`, counting from `total_bytes`.
void heap_recording_schedule(HeapRecording *recording, uint64_t total_bytes);

// Draws whether a block that is no part of that total is a sample. Only the VM thread does, and it needs no lock.
bool heap_recording_draw(HeapRecording *recording, uint64_t bytes);

// How many blocks of that size one sample stands for, and how many bytes.
double heap_recording_sample_weight(const HeapRecording *recording, uint64_t bytes);
double heap_recording_scale(const HeapRecording *recording, uint64_t bytes);

void heap_recording_add(HeapRecording *recording, const HeapAllocation *allocation);

// It ignores a cell that this recording did not sample.
void heap_recording_remove(HeapRecording *recording, uintptr_t cell);

// Before a mark of the heap, and for each sampled cell that it finds. They need no lock: no other thread reads marks.
void heap_recording_unmark(HeapRecording *recording);
void heap_recording_mark(HeapRecording *recording, uintptr_t cell);

// These follow a collection. Only the last needs the lock, and only if the second returns true.
void heap_recording_note_marked(HeapRecording *recording, bool is_minor);
bool heap_recording_note_swept(HeapRecording *recording);
void heap_recording_update_collected(HeapRecording *recording);

// Whether a sample of Lua's was live at the end of the last completed collection, of which there has been one.
static inline bool heap_recording_found_live(const HeapRecording *recording, const HeapSample *sample) {
    const Collection *collected = &recording->collected;
    return sample->ordinal <= (sample->is_block ? collected->last_block_ordinal : collected->last_ordinal);
}

#endif
