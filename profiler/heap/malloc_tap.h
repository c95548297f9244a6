// Gives the process's samples of malloc to the native recordings.
//
// A sample belongs to the state that is in a call on its thread. One that the host makes outside Lua goes to one state
// for each audience, the one that has recorded longest, so that profiles which are merged count it once.
//
// Thread: the VM thread, without a lock, except where a function says otherwise.
#ifndef TYCHO_PROFILER_HEAP_MALLOC_TAP_H
#define TYCHO_PROFILER_HEAP_MALLOC_TAP_H

#include "profiler/heap/recorder.h"
#include "profiler/heap/recording.h"
#include "profiler/unwind/machine_stack.h"

typedef struct MallocTap MallocTap;

// Makes the recording native. Returns TYCHO_OK, TYCHO_ERROR_NOT_SUPPORTED or TYCHO_ERROR_OUT_OF_MEMORY.
TychoStatus malloc_tap_open(HeapRecording *recording, Profiler *profiler, HeapAudience audience, HeapTag tag);

// The rest do nothing if the recording is not native.

// Just before the recording is destroyed.
void malloc_tap_close(HeapRecording *recording);

// With both locks, along with heap_recording_clear.
void malloc_tap_clear(HeapRecording *recording);

void malloc_tap_set_tag(HeapRecording *recording, HeapTag tag);

// At a poll, or where the C API could be called: gives the waiting samples their Lua frames. `L` is the running thread.
// The arrays are scratch, as for stack_capture.
void malloc_tap_add_lua_frames(HeapRecording *recording, lua_State *L, FrameId *frames, int32_t *lines);

// A frame table cannot be used inside malloc, so a stack without Lua frames holds its addresses as they are. Returns
// whether the entry of a ledger is one. On any thread.
bool malloc_tap_read_address(StackEntry entry, CodeAddress *out);

#endif
