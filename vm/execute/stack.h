// Growing and shrinking a thread's stack. Both move it, so pointers into it are kept as offsets meanwhile.
#ifndef TYCHO_VM_EXECUTE_STACK_H
#define TYCHO_VM_EXECUTE_STACK_H

#include "vm/object/thread.h"

// Makes room for `count` slots above `L->top`. Can collect, raise and move the stack.
void stack_grow(lua_State *L, size_t count);

ALWAYS_INLINE void stack_ensure(lua_State *L, size_t count) {
    if (UNLIKELY(L->stack_limit - L->top < (ptrdiff_t)count || VM_IS_STRESSED(L->vm, STRESS_STACK)))
        stack_grow(L, count);
}

// Like stack_ensure, but returns false where that raises.
bool stack_try_ensure(lua_State *L, size_t count);

// Keeps the stack from shrinking below `count` slots above `L->top` while the top frame, a C one, lasts.
void stack_reserve(lua_State *L, uint32_t count);

// Gives `thread` its first stack and its bottom frame. Errors are raised in `L`.
void stack_create(lua_State *L, lua_State *thread);

// Gives back a stack's excess, if memory allows. Can collect and move the stack.
void stack_shrink(lua_State *L);

// After an error has been caught: takes back the extra room that handling a stack overflow was given.
ALWAYS_INLINE void stack_recover(lua_State *L) {
    if (UNLIKELY(L->stack_limit - L->stack > LUAI_MAXSTACK)) stack_shrink(L);
}

ALWAYS_INLINE void stack_reverse(Value *first, Value *last) {
    for (Value held; first < last; first++, last--) {
        value_copy(&held, first);
        value_copy(first, last);
        value_copy(last, &held);
    }
}

#endif
