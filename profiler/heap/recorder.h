// A state's heap recordings: it is told when a sampled block is allocated, moved or freed, and makes profiles.
//
// Thread: the VM thread, where the C API could be called, except where a function says otherwise. The profiler's lock
// guards the recordings and the list of profiles; call these without it.
#ifndef TYCHO_PROFILER_HEAP_RECORDER_H
#define TYCHO_PROFILER_HEAP_RECORDER_H

#include "profiler/state/profiler.h"

enum { DEFAULT_HEAP_INTERVAL_BYTES = 512 * 1024 };

typedef struct HeapRecording HeapRecording;

// Starts a recording. With a NULL `title` it is the caller's own: the functions of tycho.h do not see or count it.
// Closing the state ends it.
TychoStatus heap_recorder_start(lua_State *L, const char *title, const TychoHeapOptions *options,
                                HeapRecording **out_recording);

// Whom a recording is for. What the host takes from malloc outside Lua is counted once for each.
typedef enum {
    HEAP_FOR_API,
    HEAP_FOR_WHOLE_RUN,
    HEAP_FOR_SIGNAL,
    HEAP_FOR_PPROF,
    HEAP_FOR_DEVTOOLS,
    HEAP_AUDIENCE_COUNT
} HeapAudience;

// As heap_recorder_start with no title, which is for HEAP_FOR_API.
TychoStatus heap_recorder_start_for(lua_State *L, HeapAudience audience, const TychoHeapOptions *options,
                                    HeapRecording **out_recording);

// Makes a recording native from now on, unless it is. On failure it goes on as it was.
TychoStatus heap_recorder_make_native(lua_State *L, HeapRecording *recording, HeapAudience audience);

// Makes a profile, for Tycho_DeleteHeapProfile. Returns NULL if there is no memory.
TychoHeapProfile *heap_recorder_read(lua_State *L, HeapRecording *recording);

// Likewise on any thread, without the VM's help, and so as of the last completed collection.
TychoHeapProfile *heap_recorder_read_unmarked(Profiler *profiler, HeapRecording *recording);

// Ends the recording and frees it.
void heap_recorder_stop(Profiler *profiler, HeapRecording *recording);

#endif
