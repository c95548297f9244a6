// The coroutine library.
//
// Thread: the state's own. The interpreter resumes and yields by itself; the forms here are for callers that it does
// not see.
#include "vm/execute/coroutine.h"
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"

typedef enum { COROUTINE_RUNNING, COROUTINE_NORMAL, COROUTINE_SUSPENDED, COROUTINE_DEAD } CoroutineStatus;

static const char *const status_names[] = {"running", "normal", "suspended", "dead"};

static lua_State *argument_coroutine(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTHREAD);
    return lua_tothread(L, 1);
}

static bool has_failed(lua_State *coroutine) {
    return lua_status(coroutine) > LUA_YIELD;
}

static CoroutineStatus find_status(lua_State *L, lua_State *coroutine) {
    lua_Debug frame;
    if (coroutine == L) return COROUTINE_RUNNING;
    if (has_failed(coroutine)) return COROUTINE_DEAD;
    if (lua_status(coroutine) == LUA_YIELD) return COROUTINE_SUSPENDED;
    if (lua_getstack(coroutine, 0, &frame)) return COROUTINE_NORMAL;
    return lua_gettop(coroutine) > 0 ? COROUTINE_SUSPENDED : COROUTINE_DEAD; // a new one holds only its body
}

// Hands the top `argument_count` values to the coroutine, and pushes what it gives back: its values, or one error.
static bool transfer(lua_State *L, lua_State *coroutine, int argument_count) {
    if (!lua_checkstack(coroutine, argument_count)) {
        lua_pushliteral(L, "too many arguments to resume");
        return false;
    }
    lua_xmove(L, coroutine, argument_count);
    int result_count = 0;
    if (lua_resume(coroutine, L, argument_count, &result_count) > LUA_YIELD) {
        lua_xmove(coroutine, L, 1);
        return false;
    }
    if (!lua_checkstack(L, result_count + 1)) {
        lua_pop(coroutine, result_count);
        lua_pushliteral(L, "too many results to resume");
        return false;
    }
    lua_xmove(coroutine, L, result_count);
    return true;
}

static int coroutine_create(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_State *coroutine = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, coroutine, 1);
    return 1;
}

static int coroutine_resume(lua_State *L) {
    lua_pushboolean(L, transfer(L, argument_coroutine(L), lua_gettop(L) - 1));
    lua_replace(L, 1);
    return lua_gettop(L);
}

// Upvalue: the coroutine.
int coroutine_call_wrapped(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, lua_upvalueindex(1));
    if (transfer(L, coroutine, lua_gettop(L))) return lua_gettop(L);
    coroutine_propagate(L, coroutine);
}

static int coroutine_wrap(lua_State *L) {
    coroutine_create(L);
    lua_pushcclosure(L, coroutine_call_wrapped, 1);
    L->top[-1].as.c_closure->is_coroutine_wrapper = true;
    return 1;
}

static int coroutine_yield(lua_State *L) {
    return lua_yield(L, lua_gettop(L));
}

static int coroutine_close(lua_State *L) {
    lua_State *coroutine = argument_coroutine(L);
    CoroutineStatus status = find_status(L, coroutine);
    if (status == COROUTINE_RUNNING || status == COROUTINE_NORMAL) {
        library_fail(L, "cannot close a %s coroutine", status_names[status]);
    }
    bool is_clean = lua_closethread(coroutine, L) == LUA_OK;
    result_boolean(L, is_clean);
    if (is_clean) return 1;
    lua_xmove(coroutine, L, 1);
    return 2;
}

static int coroutine_status(lua_State *L) {
    return result_string(L, status_names[find_status(L, argument_coroutine(L))]);
}

static int coroutine_isyieldable(lua_State *L) {
    return result_boolean(L, lua_isyieldable(lua_isnone(L, 1) ? L : argument_coroutine(L)));
}

static int coroutine_running(lua_State *L) {
    return 1 + result_boolean(L, lua_pushthread(L));
}

static const LibraryFunction functions[] = {
    {"close", {.function = coroutine_close}},
    {"create", {.function = coroutine_create}},
    {"isyieldable", {.function = coroutine_isyieldable}},
    {"resume", {.function = coroutine_resume, .kind = BUILTIN_RESUME}},
    {"running", {.function = coroutine_running}},
    {"status", {.function = coroutine_status}},
    {"wrap", {.function = coroutine_wrap}},
    {"yield", {.function = coroutine_yield, .kind = BUILTIN_YIELD}},
    {0},
};

const StandardNames coroutine_names = {"coroutine.", .builtins = functions};

int luaopen_coroutine(lua_State *L) {
    library_create(L, functions, 0);
    return 1;
}
