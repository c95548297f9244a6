// A frame as one word, which is all the room that lua_Debug has for it.
#ifndef TYCHO_VM_EXECUTE_DEBUG_FRAME_H
#define TYCHO_VM_EXECUTE_DEBUG_FRAME_H

#include "vm/object/frame.h"

// Offsets, since the stack may move before the word is read.
ALWAYS_INLINE intptr_t frame_pack(const lua_State *L, const Frame *frame) {
    return (intptr_t)((uint64_t)(frame->base - L->stack) << 32 | (frame_is_lua(frame) ? frame_offset(frame) : 0));
}

// The limit is not known.
ALWAYS_INLINE Frame frame_unpack(const lua_State *L, intptr_t word) {
    Frame frame = {.base = L->stack + (word >> 32)};
    if (frame_is_lua(&frame)) frame.pc = frame_prototype(&frame)->code + (uint32_t)word;
    return frame;
}

#endif
