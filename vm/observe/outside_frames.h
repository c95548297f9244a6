// Reads the stack of a VM that is held up in a C function, from another thread.
//
// The VM takes no lock for this, so every byte is copied by a system call that fails instead of faulting, and nothing
// that was read is trusted. The result is the true stack only if the VM left a sample request unanswered from before
// the walk until after it, since it answers before its stack changes.
//
// Thread: any.
#ifndef TYCHO_VM_OBSERVE_OUTSIDE_FRAMES_H
#define TYCHO_VM_OBSERVE_OUTSIDE_FRAMES_H

#include "base/stack_position.h"
#include "vm/observe/native_names.h"

typedef struct OutsideFrame {
    const lua_State *thread;      // only to compare
    lua_CFunction native;         // NULL in a Lua frame
    NativeName name;              // of a native frame; valid during the visit
    FunctionDescription function; // of a Lua frame; valid during the visit
    int line;
    StackPosition c_caller; // as observe_find_c_caller gives it
} OutsideFrame;

// Returns false to end the walk.
typedef bool (*OutsideVisitor)(void *context, const OutsideFrame *frame);

// Visits the frames from leaf to root. Returns whether it reached the root: it does not if the process has no
// descriptors to spare, or if the VM was in the middle of changing its stack.
bool observe_walk_from_outside(const Observation *observation, OutsideVisitor visit, void *context);

// Likewise, for a suspended coroutine.
bool observe_walk_coroutine_from_outside(const Observation *observation, const lua_State *coroutine,
                                         OutsideVisitor visit, void *context);

#endif
