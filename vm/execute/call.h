// Calls and returns in their general form. The interpreter has shortcuts for the plain cases, and comes here for the
// rest.
//
// Nothing here calls the interpreter for a Lua function. Each step instead says what is to happen next, so that calls
// through pcall, metamethods and coroutines use no C stack, and a yield has nothing to unwind.
#ifndef TYCHO_VM_EXECUTE_CALL_H
#define TYCHO_VM_EXECUTE_CALL_H

#include "vm/object/frame.h"
#include "vm/object/requests.h"

// The values of a Step below 0.
enum {
    STEP_RUN = -1,     // its top frame is a Lua one, and goes on from `pc`
    STEP_CONTROL = -2, // its top frame is a builtin that changes the flow of control, and is yet to start
    STEP_EXIT = -3,    // the C code that entered the interpreter can have its results
};

// All of these can collect, raise and move the stack.

// Calls the value in `slot` with the arguments up to `L->top`. `link` lacks the tag.
Step call_begin(lua_State *L, Value *slot, Link link);

// Likewise, but a Lua function takes the place of the top frame. Any other is called for the instruction at `L->pc`.
Step call_begin_tail(lua_State *L, Value *slot);

// Ends the top frame, with `count` results on top of the stack.
Step call_return(lua_State *L, int32_t count);

// Call it before a function runs under LINK_WATCHED, so that its machine code reports its end.
void call_note_watched(Vm *vm, const Value *function);

// The end of call_return, once all is closed and reported. The frame was called in the slot `origin`.
Step call_return_to_caller(lua_State *L, Value *origin, int32_t count);

// A hidden frame lets C code use the stack above any frame, as a C function would. It takes this many slots, for which
// the caller makes room, with the LUA_MINSTACK that such code expects.
enum { HIDDEN_FRAME_SLOTS = 2 + LUA_MINSTACK };
void hidden_frame_push(lua_State *L, LinkKind kind);
void hidden_frame_pop(lua_State *L);

ALWAYS_INLINE void vm_note_function(Vm *vm, lua_CFunction function) {
    atomic_store_explicit(&vm->entered_function, function, memory_order_relaxed);
}

ALWAYS_INLINE lua_CFunction vm_noted_function(Vm *vm) {
    return atomic_load_explicit(&vm->entered_function, memory_order_relaxed);
}

// Moves `count` values down to `to`, and cuts or pads them to `wanted` unless that is negative. Returns their end.
ALWAYS_INLINE Value *results_move(Value *to, const Value *from, int32_t count, int32_t wanted) {
    if (wanted < 0) wanted = count;
    int32_t index = 0;
    for (; index < count && index < wanted; index++) value_copy(&to[index], &from[index]);
    for (; index < wanted; index++) value_set_nil(&to[index]);
    return to + wanted;
}

// Calls the value in `slot` with `count` arguments if it is a Lua function and nothing else needs doing. Then its frame
// is the top one, with `L->top` unset, and `L->pc` is its start. Never collects or raises.
ALWAYS_INLINE bool call_try_plain(lua_State *L, Value *slot, int32_t count, Link link) {
    if (UNLIKELY(slot->tag != TAG_LUA_CLOSURE || vm_requests(L->vm) != 0)) return false;
    const LuaClosure *closure = slot->as.lua_closure;
    if (UNLIKELY(register_at(slot, closure->frame_bytes) >= L->stack_limit || VM_IS_STRESSED(L->vm, STRESS_STACK)))
        return false;
    if (UNLIKELY(closure->plain_arguments == VARARG_FUNCTION)) return false;
    for (; UNLIKELY(count < closure->plain_arguments); count++) value_set_nil(&slot[1 + count]);
    slot->link = link | TAG_LUA_CLOSURE;
    L->base = slot + 1;
    L->pc = closure->prototype->code;
    return true;
}

// Pushes a call of `function` on two values, or three, and returns its slot. The stack's slack has room for these, so
// the operands cannot move before they are copied.
ALWAYS_INLINE Value *call_push(lua_State *L, const Value *function, const Value *first, const Value *second,
                               const Value *third) {
    Value *slot = L->top;
    value_copy(&slot[0], function);
    value_copy(&slot[1], first);
    value_copy(&slot[2], second);
    if (third != NULL) value_copy(&slot[3], third);
    L->top = slot + 3 + (third != NULL);
    return slot;
}

ALWAYS_INLINE void call_push_pc(lua_State *L, uint32_t state) {
    Value *slot = L->top++;
    slot->as.pc = L->pc;
    slot->link = (Link)state << 32 | TAG_INTERNAL;
}

// What is left to do when a metamethod returns. The interpreter does the first two itself.
typedef enum { FINISH_GENERALLY, FINISH_BY_STORING, FINISH_BY_DISCARDING } Finish;

// Calls `function` on two values, or three, for the instruction at `L->pc`, which operation_finish can complete later.
// `state` is passed on to that.
ALWAYS_INLINE Step call_metamethod(lua_State *L, const Value *function, const Value *first, const Value *second,
                                   const Value *third, Finish finish, uint32_t state) {
    call_push_pc(L, state);
    Value *slot = call_push(L, function, first, second, third);
    Link link = link_with_status(link_special(LINK_METAMETHOD, slot + 1 - L->base), finish);
    if (LIKELY(call_try_plain(L, slot, third != NULL ? 3 : 2, link))) return STEP_RUN;
    vm_poll_sample(L->vm);
    return call_begin(L, slot, link);
}

#endif
