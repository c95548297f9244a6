// A thread (coroutine): the slots of its stack, and whether it is in use. vm/execute/stack.h resizes the stack.
#ifndef TYCHO_VM_OBJECT_THREAD_H
#define TYCHO_VM_OBJECT_THREAD_H

#include "vm/object/state.h"

// Slots past the limit, so that the VM can push a metamethod call or an error message without checking.
enum { STACK_SLACK = 12 };

ALWAYS_INLINE uint32_t stack_offset(const lua_State *L, const Value *slot) {
    return (uint32_t)(slot - L->stack);
}
ALWAYS_INLINE size_t stack_size(const lua_State *L) {
    return (size_t)(L->stack_limit - L->stack) + STACK_SLACK;
}

ALWAYS_INLINE void stack_push(lua_State *L, const Value *value) {
    value_copy(L->top++, value);
}
ALWAYS_INLINE void stack_push_object(lua_State *L, Object *object) {
    value_set_object(L->top++, object);
}

// Whether `thread` is running, or is waiting for a C function or for a thread that it resumed.
ALWAYS_INLINE bool thread_is_active(const lua_State *thread) {
    return thread->resumer != NULL || thread->is_entered_from_c;
}

// Frees what a thread owns.
void thread_release(Vm *vm, lua_State *thread);

#endif
