// Reads the present stack as frame ids, for every recorder.
//
// Thread: the VM thread, in any callback of vm/observe/ or any C function. Nothing here allocates from the VM.
#ifndef TYCHO_PROFILER_STACKS_STACK_CAPTURE_H
#define TYCHO_PROFILER_STACKS_STACK_CAPTURE_H

#include "profiler/stacks/code_map.h"

typedef struct StackRequest {
    uint32_t max_depth;   // at least 1
    uint32_t skip;        // frames to leave out at the leaf end
    bool keeps_leaf_only; // past `max_depth`, stop walking, and add no FRAME_TRUNCATED
} StackRequest;

// Writes the stack of `L` and of the coroutines that resumed it, outermost first, and returns the number of frames.
// A deeper stack keeps both its ends with FRAME_TRUNCATED between, so the arrays need room for `max_depth + 1`.
// `lines` may be NULL; it gets the line that each frame is at, or 0. A nameless C function at the root is the host's
// own and is left out, so the count is 0 while the host runs.
uint32_t stack_capture(CodeMap *code_map, lua_State *L, StackRequest request, FrameId *frames, int32_t *lines);

// Likewise, for mixed_stack.h. `positions` gets each frame's observe_find_c_caller, and may be NULL. FRAME_TRUNCATED
// has that of the first call from C that was left out, or of the next one.
uint32_t stack_capture_with_positions(CodeMap *code_map, lua_State *L, StackRequest request, FrameId *frames,
                                      int32_t *lines, StackPosition *positions);

// That, for another thread, while the VM leaves a sample request unanswered. Where the callers cannot be read,
// or lie past `max_depth`, FRAME_TRUNCATED stands for them. `*out_coroutine` is NULL if it is not known.
uint32_t stack_capture_from_outside(CodeMap *code_map, uint32_t max_depth, FrameId *frames, int32_t *lines,
                                    StackPosition *positions, const lua_State **out_coroutine);

// Turns a stack round. `lines` may be NULL.
void stack_reverse(FrameId *frames, int32_t *lines, uint32_t count);

// How many of `max_depth` frames a truncated stack keeps at its root end.
static inline uint32_t stack_root_frame_count(uint32_t max_depth) {
    return max_depth / 2;
}

#endif
