// What the files of the heap recorder share. Upper layers do not include this.
//
// Thread: as recorder.h says.
#ifndef TYCHO_PROFILER_HEAP_RECORDER_STATE_H
#define TYCHO_PROFILER_HEAP_RECORDER_STATE_H

#include "base/text_set.h"
#include "profiler/heap/recorder.h"
#include "profiler/heap/recording.h"

typedef struct HeapRecorder {
    ProfilerPart part;
    Profiler *profiler;
    HeapRecording *recordings;
    TychoHeapProfile *profiles;

    // The rest is the VM thread's own.
    bool is_minor_collection;
    uint64_t most_used_bytes; // for unseen_memory.h
    TextSet tags;
    size_t tag_bytes;
    HeapTag tag;
    FrameId frames[TYCHO_MAX_DEPTH + 1];
    int32_t lines[TYCHO_MAX_DEPTH + 1];
} HeapRecorder;

// Returns NULL if the state has none, or no profiler.
HeapRecorder *heap_recorder_find(const Profiler *profiler);

// Makes it on first use. Returns NULL if there is no memory.
HeapRecorder *heap_recorder_open(lua_State *L);

// Empties a recording. Unless the profiler's lock is held already, this takes it.
void heap_recorder_clear(HeapRecorder *recorder, HeapRecording *recording, bool has_lock);

// ---- sampling.c ----

void heap_sampling_connect(HeapRecorder *recorder);
void heap_sampling_disconnect(HeapRecorder *recorder);

// Tells the VM when to call next, after any recording has changed.
void heap_sampling_schedule(const HeapRecorder *recorder);

#endif
