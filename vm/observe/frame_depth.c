// Measures how deep a frame lies. See frame_depth.h.
#include "vm/observe/frame_depth.h"

#include "vm/object/frame.h"

static uint32_t depth_at(const lua_State *L, Value *base) {
    return (uint32_t)(frame_origin(base) - L->stack) + 1;
}

uint32_t observe_frame_depth(lua_State *L) {
    FrameWalk walk = observe_walk_frames(L);
    return walk.thread == L ? depth_at(L, walk.base) : 0;
}

uint32_t observe_depth_of(const ObservedFrame *frame) {
    return depth_at(frame->position.thread, frame->position.base);
}

TopCall observe_top_call(const lua_State *L) {
    Frame frame = frame_top(L);
    TopCall call = {depth_at(L, frame.base), 0};
    if (frame_is_lua(&frame)) {
        call.key = frame_prototype(&frame)->id;
    } else if (frame_function(&frame)->tag == TAG_BUILTIN) {
        // Counted down from the top, which ids never reach.
        call.key = UINT64_MAX - (uintptr_t)frame_function(&frame)->as.builtin / sizeof(lua_CFunction);
    }
    return call;
}

lua_CFunction observe_top_c_function(const lua_State *L) {
    Frame frame = frame_top(L);
    const Value *function = frame_function(&frame);
    return function->tag == TAG_C_FUNCTION ? function->as.c_function : NULL;
}

void observe_set_traced(lua_State *L) {
    thread_of(L)->header.flags |= FLAG_TRACED;
}

bool observe_was_traced(lua_State *L) {
    return (thread_of(L)->header.flags & FLAG_TRACED) != 0;
}
