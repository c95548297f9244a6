// Copies a recording, so that a profile can be made without holding its locks.
//
// Thread: any. The recording must not be cleared or stopped meanwhile.
#ifndef TYCHO_PROFILER_HEAP_RECORDING_COPY_H
#define TYCHO_PROFILER_HEAP_RECORDING_COPY_H

#include "base/thread.h"
#include "profiler/heap/recording.h"

typedef struct CopyRequest {
    Mutex *profiler_lock; // to take for moments; NULL on the VM thread, or if the caller holds it
    bool leaves_out_lua_samples;
    bool leaves_out_native; // so the copy is not native
} CopyRequest;

// The copy borrows the title, and knows no sample by its key. Returns false if there is no memory. Either way, call
// recording_copy_release.
bool recording_copy_make(const HeapRecording *recording, CopyRequest request, HeapRecording *out);
void recording_copy_release(HeapRecording *copy);

#endif
