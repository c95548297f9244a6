// Walks the stack from leaf to root, through native frames and on through the coroutines that resumed this one.
//
// Thread: the VM thread, inside any callback of vm/observe/ or any C function.
// Invariant: a walk never allocates. It and its frames are valid only until the VM next runs.
#ifndef TYCHO_VM_OBSERVE_FRAMES_H
#define TYCHO_VM_OBSERVE_FRAMES_H

#include "base/stack_position.h"
#include "vm/observe/code_events.h"

// A position in a walk. It may be copied; its fields are private.
typedef struct FrameWalk {
    lua_State *thread; // NULL past the root
    struct Value *base;
    uint64_t *pc;
    struct Value *limit;
} FrameWalk;

typedef struct ObservedFrame {
    const Prototype *prototype; // NULL in a native frame
    uint64_t function_id;       // of the prototype
    uint32_t offset;            // of the instruction in progress
    lua_CFunction native;       // NULL in a Lua frame
    FrameWalk position;         // where the walk found it
} ObservedFrame;

// Starts at the top frame of `L`.
FrameWalk observe_walk_frames(lua_State *L);

// Returns false, leaving `out` alone, once there are no more.
bool observe_next_frame(FrameWalk *walk, ObservedFrame *out);

// Passes up to `count` frames, faster than reading them, and returns how many there were.
size_t observe_skip_frames(FrameWalk *walk, size_t count);

// Where on the C stack the frame's caller waits; NO_STACK_POSITION unless C code called or resumed it, and is still
// there.
StackPosition observe_find_c_caller(const FrameWalk *position);

// Whether no other frame follows this one.
bool observe_is_root_frame(const ObservedFrame *frame);

#endif
