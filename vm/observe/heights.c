// Measures frames' heights. See heights.h.
#include "vm/observe/heights.h"

#include "vm/runtime/frame.h"

uint32_t observe_height_of(const ObservedFrame *frame) {
    return (uint32_t)(frame_origin(frame->position.base) - frame->position.thread->stack) + 1;
}

TopCall observe_top_call(const lua_State *L) {
    Frame frame = frame_top(L);
    TopCall call = {(uint32_t)(frame_origin(frame.base) - L->stack) + 1, 0};
    if (frame_is_lua(&frame)) {
        call.key = frame_prototype(&frame)->id;
    } else if (frame_function(&frame)->tag == TAG_BUILTIN) {
        // Counted down from the top, which ids never reach.
        call.key = UINT64_MAX - (uintptr_t)frame_function(&frame)->as.builtin / sizeof(lua_CFunction);
    }
    return call;
}
