// Finds when a recording's live heap is largest, and flags the samples that were live then.
//
// Neither the heap's size nor a collection tells what is live: old garbage survives minor collections, and a peak may
// come and go between two. So this marks the heap itself, whenever enough has been allocated to make a new peak.
//
// Thread: the VM thread, without a lock, except where a function says otherwise. The recording has `shows_peak`.
#ifndef TYCHO_PROFILER_HEAP_PEAK_H
#define TYCHO_PROFILER_HEAP_PEAK_H

#include "profiler/heap/recording.h"
#include "profiler/state/profiler.h"
#include "vm/observe/allocations.h"

// How much more must be allocated before a mark is due; 0 if one is.
uint64_t heap_peak_count_slack(const HeapRecording *recording, const Observation *observation);

// Whether the live heap may be above the peak at all.
bool heap_peak_may_be_passed(const HeapRecording *recording, const Observation *observation);

// Where the VM is.
typedef struct MarkPoint {
    lua_State *L;
    bool is_poll;
    bool is_after_collection; // of the whole heap
    const HeapCell *new_cell; // live, though nothing refers to it yet; or NULL
    size_t new_bytes;
} MarkPoint;

void heap_peak_mark(HeapRecording *recording, Profiler *profiler, MarkPoint point);

// Compares the last mark, and the most that malloc has held since, with the peak. Marking does this. It needs both
// locks, or a copy of the recording.
void heap_peak_settle(HeapRecording *recording);

#endif
