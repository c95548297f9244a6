// Catching errors in C code. See protect.h.
#include "vm/execute/protect.h"

#include "vm/execute/c_stack_switch.h"
#include "vm/execute/closing.h"
#include "vm/execute/entry.h"
#include "vm/execute/unwind.h"

// After an error, the frames are as they were and the error object is on top of the stack, however high that is.
ALWAYS_INLINE int guard(lua_State *L, GuardedFunction function, void *context, uint32_t handler) {
    Vm *vm = L->vm;
    lua_CFunction caller = vm_noted_function(vm);
    Instruction *pc = L->pc;
    Catcher catcher;
    catcher_push(vm, &catcher, CATCHER_PROTECT, stack_offset(L, L->base));
    catcher.handler = handler;
    L->non_yieldable++;
    int status = throw_guard(&catcher.target, function, L, context);
    thread_restore(L);
    if (UNLIKELY(status != LUA_OK)) {
        status = catcher_restore(vm, &catcher, status);
        unwind_drop_frames(L, L->stack + catcher.boundary);
        L->pc = pc;
        vm_note_function(vm, caller);
    }
    L->non_yieldable = catcher.non_yieldable;
    vm->catcher = catcher.previous;
    return status;
}

static void close_highest(lua_State *L, void *context) {
    (void)context;
    call_from_c(L, closing_push_with_error(L), 0);
}

int protect_close_variables(lua_State *L, uint32_t level, int status, uint32_t handler) {
    upvalues_close(L, L->stack + level);
    while (closing_is_pending(L, L->stack + level)) {
        int closing_status = guard(L, close_highest, NULL, handler);
        if (closing_status != LUA_OK) status = closing_status;
        upvalues_close(L, L->stack + level);
    }
    value_copy(L->stack + level, L->top - 1);
    L->top = L->stack + level + 1;
    return status;
}

ALWAYS_INLINE int protect(lua_State *L, GuardedFunction function, void *context, uint32_t level, uint32_t handler) {
    int status = guard(L, function, context, handler);
    if (UNLIKELY(status != LUA_OK)) {
        status = protect_close_variables(L, level, status, handler);
        stack_recover(L);
    }
    return status;
}

static NEVER_INLINE int protect_on_other_thread(lua_State *L, GuardedFunction function, void *context, uint32_t level,
                                                uint32_t handler) {
    CStackSwitch stack_switch = c_stack_switch_begin(L, NULL);
    int status = protect(L, function, context, level, handler);
    c_stack_switch_end(L, &stack_switch);
    return status;
}

int protect_run(lua_State *L, GuardedFunction function, void *context, uint32_t level, uint32_t handler) {
    if (UNLIKELY(!thread_try_restore(L))) return protect_on_other_thread(L, function, context, level, handler);
    return protect(L, function, context, level, handler);
}
