// A state's wait recordings. It costs the state nothing while there are none.
//
// Thread: any, without the profiler's lock, while the state is open. `L` is the running state on the VM thread, where
// the C API could be called, and NULL on any other.
#ifndef TYCHO_PROFILER_WAIT_RECORDER_H
#define TYCHO_PROFILER_WAIT_RECORDER_H

#include "profiler/wait/watch.h"

typedef struct WaitRecorder WaitRecorder;

// On the VM thread. Returns the profiler's recorder, making it on first use, or NULL if there is no memory.
WaitRecorder *wait_recorder_open(Profiler *profiler);

WaitWatch *wait_recorder_watch(WaitRecorder *recorder);

// Returns NULL if there is no memory.
WaitRecording *wait_recorder_start(WaitRecorder *recorder, lua_State *L, WaitScope scope);
void wait_recorder_stop(WaitRecorder *recorder, lua_State *L, WaitRecording *recording);

// Returns a profile that is in no list, or NULL if there is no memory. Without `L` the heap is not marked.
TychoWaitProfile *wait_recorder_read(WaitRecorder *recorder, lua_State *L, const WaitRecording *recording);

#endif
