// The C API: calls, errors and coroutines.
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/execute/continuation.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/entry.h"
#include "vm/execute/error.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"

ALWAYS_INLINE bool call_may_yield(lua_State *L, lua_KFunction continuation) {
    return continuation != NULL && L->non_yieldable == 0 && thread_try_restore(L) && !L->is_in_hook;
}

void lua_callk(lua_State *L, int argument_count, int wanted, lua_KContext context, lua_KFunction continuation) {
    CHECK_CALL(L, argument_count, wanted, continuation);
    Value *slot = L->top - argument_count - 1;
    if (call_may_yield(L, continuation)) {
        call_continuable(L, slot, (Continuation){.function = continuation, .context = context, .wanted = wanted},
                         false);
    } else {
        call_from_c(L, slot, wanted);
    }
}

int lua_pcallk(lua_State *L, int argument_count, int wanted, int handler_index, lua_KContext context,
               lua_KFunction continuation) {
    CHECK_CALL(L, argument_count, wanted, continuation);
    if (handler_index != 0) CHECK_SLOT(L, handler_index);
    if (handler_index != 0) CHECK_TYPE(L, handler_index, LUA_TFUNCTION);
    Value *slot = L->top - argument_count - 1;
    uint32_t handler = handler_index == 0 ? 0 : stack_offset(L, index_to_slot(L, handler_index));
    if (!call_may_yield(L, continuation)) return call_protected(L, slot, wanted, handler);
    Continuation record = {.function = continuation, .context = context, .handler = handler, .wanted = wanted};
    call_continuable(L, slot, record, true);
    return LUA_OK;
}

int lua_error(lua_State *L) {
    CHECK_VALUES(L, 1);
    error_raise_value(L);
}

int lua_yieldk(lua_State *L, int count, lua_KContext context, lua_KFunction continuation) {
    CHECK_VALUES(L, count);
    if (L->non_yieldable > 0 || !thread_try_restore(L)) {
        if (L == vm_main_thread(L->vm)) error_raise(L, "attempt to yield from outside a coroutine");
        error_raise(L, "attempt to yield across a C-call boundary");
    }
    // A hook returns first, and the trap then suspends the thread.
    if (link_kind(L->base[-1].link) == LINK_HIDDEN_HOOK) {
        CHECK_THAT(L, count == 0 && continuation == NULL, "a hook cannot yield values, nor have a continuation");
        L->status = LUA_YIELD;
        L->yielded_count = 0;
        return 0;
    }
    if (continuation != NULL) continuation_push(L, (Continuation){.function = continuation, .context = context});
    L->status = LUA_YIELD;
    L->yielded_count = count;
    throw_to(L->vm->catcher->target, LUA_YIELD);
}

static void push_obstacle(lua_State *L, void *context) {
    stack_push_object(L, &string_create_from_c(L, context)->header);
}

int lua_resume(lua_State *L, lua_State *from, int argument_count, int *out_count) {
    CHECK_SAME_STATE(L, from);
    CHECK_VALUES(L, argument_count);
    if (from != NULL) thread_try_restore(from);
    const char *obstacle = coroutine_check_resumable(L, from, argument_count);
    if (UNLIKELY(obstacle != NULL)) {
        L->top -= argument_count;
        lua_State *running = L->vm->running;
        int status = protect_run(running, push_obstacle, (void *)obstacle, stack_offset(running, running->top), 0);
        lua_xmove(running, L, 1);
        *out_count = 1;
        return status == LUA_OK ? LUA_ERRRUN : status;
    }
    int status = entry_resume(L, from, argument_count);
    *out_count = L->yielded_count;
    return status;
}

int lua_status(lua_State *L) {
    return L->status;
}
int lua_isyieldable(lua_State *L) {
    return L->non_yieldable == 0;
}

// The main thread always counts as active, so only its frames can tell.
static bool is_in_call(lua_State *L) {
    return L == vm_main_thread(L->vm) ? L->status == LUA_OK && L->base != L->stack + 1 : thread_is_active(L);
}

int lua_closethread(lua_State *L, lua_State *from) {
    CHECK_SAME_STATE(L, from);
    if (UNLIKELY(is_in_call(L))) thread_abandon_calls(L);
    if (from != NULL) thread_try_restore(from);
    return coroutine_reset(L, from);
}

int lua_resetthread(lua_State *L) {
    return lua_closethread(L, NULL);
}
