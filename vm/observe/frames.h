// Walks the stack from leaf to root, through native frames and on through the coroutines that resumed this one.
//
// Thread: the VM thread, inside any callback of vm/observe/ or any C function.
// Invariant: a walk never allocates. It and its frames are valid only until the VM next runs.
#ifndef TYCHO_VM_OBSERVE_FRAMES_H
#define TYCHO_VM_OBSERVE_FRAMES_H

#include "vm/observe/code_events.h"

// A position in a walk. It may be copied; its fields are private.
typedef struct FrameWalk {
    lua_State *thread; // NULL past the root
    struct Value *base;
    uint64_t *pc;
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

// The name under which a library, a global or a registered metatable holds the frame's C function, such as
// "string.format", or NULL. Closures that share a C function are told apart. The text lives as long as the observation.
// The first meeting with a function searches the libraries, and takes memory from malloc.
const char *observe_find_library_name(Observation *observation, const ObservedFrame *frame);

// Likewise for a function that is not a closure.
const char *observe_find_function_name(Observation *observation, lua_CFunction function);

// The name of a function that a standard library makes, such as "string.gmatch iterator", or NULL. Any thread may ask.
const char *observe_find_made_name(lua_CFunction function);

typedef struct CallName {
    char text[72];
} CallName;

// The name by which Lua code called the frame's function, or NULL. It may lie in `buffer`. A loop over `lfs.dir(path)`
// calls its function "dir iterator", and gives no name to one that has the above.
const char *observe_find_call_name(const ObservedFrame *frame, CallName *buffer);

#endif
