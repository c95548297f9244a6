// The frame iterator. See frames.h.
//
// Invariant: a walk rests on a frame that it will report, or is past the root.
#include "vm/observe/frames.h"

#include "vm/object/builtin.h"
#include "vm/object/frame.h"

ALWAYS_INLINE Frame frame_at(const FrameWalk *walk) {
    return (Frame){.base = walk->base, .pc = walk->pc};
}

ALWAYS_INLINE FrameWalk walk_from_top(lua_State *thread) {
    return thread != NULL ? (FrameWalk){thread, thread->base, thread->pc, thread->top} : (FrameWalk){0};
}

ALWAYS_INLINE void step_out(FrameWalk *walk) {
    Frame frame = frame_at(walk);
    *walk = frame_step_out(&frame) ? (FrameWalk){walk->thread, frame.base, frame.pc, frame.limit}
                                   : walk_from_top(walk->thread->resumer);
}

ALWAYS_INLINE void pass_hidden_frames(FrameWalk *walk) {
    while (walk->thread != NULL && walk->base[-1].tag == TAG_INTERNAL) step_out(walk);
}

FrameWalk observe_walk_frames(lua_State *L) {
    FrameWalk walk = walk_from_top(L);
    pass_hidden_frames(&walk);
    return walk;
}

bool observe_next_frame(FrameWalk *walk, ObservedFrame *out) {
    if (walk->thread == NULL) return false;
    Frame frame = frame_at(walk);
    if (frame_is_lua(&frame)) {
        const Prototype *prototype = frame_prototype(&frame);
        // A frame that has just been made may still have its caller's pc.
        uintptr_t offset = ((uintptr_t)frame.pc - (uintptr_t)prototype->code) / sizeof(Instruction);
        *out = (ObservedFrame){prototype, prototype->id, offset < prototype->code_length ? offset : 0, NULL, *walk};
    } else {
        *out = (ObservedFrame){.native = value_c_function(frame_function(&frame)), .position = *walk};
    }
    step_out(walk);
    pass_hidden_frames(walk);
    return true;
}

StackPosition observe_find_c_caller(const FrameWalk *position) {
    return link_c_caller(frame_origin(position->base)->link, thread_resume_position(position->thread));
}

bool observe_is_root_frame(const ObservedFrame *frame) {
    FrameWalk walk = frame->position;
    observe_skip_frames(&walk, 1);
    return walk.thread == NULL;
}

size_t observe_skip_frames(FrameWalk *walk, size_t count) {
    FrameWalk position = *walk;
    size_t passed = 0;
    for (; passed < count && position.thread != NULL; passed++) {
        step_out(&position);
        pass_hidden_frames(&position);
    }
    *walk = position;
    return passed;
}
