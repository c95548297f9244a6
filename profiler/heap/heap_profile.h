// A finished heap profile: a recording's stacks as a tree of functions, and as the rows of the allocation report.
//
// Thread: it is read-only, so any.
// Invariant: its frames and tags belong to the state's profiler, so it outlives its recording, but not the state.
#ifndef TYCHO_PROFILER_HEAP_HEAP_PROFILE_H
#define TYCHO_PROFILER_HEAP_HEAP_PROFILE_H

#include "profiler/heap/recording.h"
#include "profiler/state/profiler.h"

struct TychoHeapProfile {
    TychoHeapSummary summary;
    TychoHeapNode *nodes; // `nodes[i].id` is `i + 1`
    TychoHeapSample *samples;
    TychoAllocationSite *sites;
    TychoStack *stacks; // by their ids in shown_stacks.h
    char *title;

    // The list of the state's profiles, under the owner's lock. `owner` is NULL if it is in none.
    Profiler *owner;
    TychoHeapProfile *next;
    TychoHeapProfile **link; // what points at it
};

// With `was_marked`, only marked samples are live. Otherwise those are that the last completed collection left, or if
// there has been none, all that have not been freed. Of a native recording, give it a copy. Returns NULL if there is no
// memory.
TychoHeapProfile *heap_profile_create(const HeapRecording *recording, FrameTable *frames, bool was_marked);

// Frees a profile that is in no list.
void heap_profile_destroy(TychoHeapProfile *profile);

#endif
