// Frames that catch errors without a C frame of their own: the builtin pcall and xpcall, and lua_pcallk in a coroutine.
//
// Such a frame has LINK_PROTECTS set while its callee runs. An error jumps to the nearest catcher on the C stack, which
// looks for one, drops the frames above it, and carries on from there. Each __close on the way is an ordinary call, so
// it may yield, and an error in it comes back to the same frame.
#ifndef TYCHO_VM_EXECUTE_UNWIND_H
#define TYCHO_VM_EXECUTE_UNWIND_H

#include "vm/execute/call.h"
#include "vm/execute/error.h"
#include "vm/object/builtin.h"

// xpcall keeps its handler in its first slot, and calls from its second.
ALWAYS_INLINE void xpcall_swap_arguments(Value *base) {
    Value first;
    value_copy(&first, &base[0]);
    value_copy(&base[0], &base[1]);
    value_copy(&base[1], &first);
}

// For the instruction at `pc`, makes the frame of the builtin pcall or xpcall in `slot` and that of its callee at
// once, if call_try_plain allows. Otherwise it changes nothing.
ALWAYS_INLINE bool unwind_try_pcall(lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    int32_t has_handler = slot->as.builtin->kind == BUILTIN_XPCALL;
    if (UNLIKELY(count <= has_handler || !catcher_serves_entry(L->vm) ||
                 L->stack_limit - slot <= count + LUA_MINSTACK || L->pcall_depth + 1 >= MAX_C_DEPTH))
        return false;
    if (has_handler) {
        if (!value_is_function(&slot[2])) return false;
        xpcall_swap_arguments(slot + 1);
    }
    if (UNLIKELY(!call_try_plain(L, slot + 1 + has_handler, count - 1 - has_handler,
                                 link_special(LINK_PCALL, 1 + has_handler)))) {
        if (has_handler) xpcall_swap_arguments(slot + 1);
        return false;
    }
    slot->link = link_from_pc(pc) | LINK_PROTECTS | TAG_BUILTIN;
    L->pcall_depth++;
    return true;
}

// Starts the builtin pcall or xpcall that is the top frame.
Step unwind_begin_pcall(lua_State *L, bool has_handler);

// Returns the base of the innermost protecting frame whose base is above the stack offset `boundary`, or NULL.
Value *unwind_find_frame(const lua_State *L, uint32_t boundary);

// Returns the stack offset of the message handler of the protecting frame at `base`, or 0.
uint32_t unwind_find_handler(const lua_State *L, const Value *base);

// Makes the frame at `base` the top one, after an error.
void unwind_drop_frames(lua_State *L, Value *base);

// Goes on closing what the top frame's callee left open, and then hands that frame the error on top of the stack.
Step unwind_continue(lua_State *L, int status);

#endif
