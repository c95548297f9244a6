// A module DLL as its author would write it.
#define LUA_LIB
#include "lauxlib.h"

#include <errno.h>
#include <windows.h>

static int fail(lua_State *L) {
    return luaL_error(L, "failed with %d", (int)luaL_checkinteger(L, 1));
}

static int add_context(lua_State *L, int status, lua_KContext context) {
    (void)status;
    lua_pushinteger(L, lua_tointeger(L, -1) + context);
    return 1;
}

static int yield(lua_State *L) {
    return lua_yieldk(L, lua_gettop(L), 100, add_context);
}

static int call(lua_State *L) {
    lua_callk(L, lua_gettop(L) - 1, 1, 1000, add_context);
    return add_context(L, LUA_OK, 1000);
}

// These two work only if the module and Lua share a C runtime.

static int write_to(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    fputs(luaL_checkstring(L, 2), stream->f);
    return 0;
}

static int refuse(lua_State *L) {
    errno = EEXIST;
    return luaL_fileresult(L, 0, "name");
}

typedef struct FiberCall {
    lua_State *thread;
    void *caller;
} FiberCall;

static void WINAPI run_fiber(void *argument) {
    const FiberCall *fiber_call = argument;
    lua_pcall(fiber_call->thread, 0, 1, 0);
    SwitchToFiber(fiber_call->caller);
}

// Calls a function on a fiber, and returns its result or its error.
static int call_on_fiber(lua_State *L) {
    FiberCall fiber_call = {lua_newthread(L), ConvertThreadToFiber(NULL)};
    lua_pushvalue(L, 1);
    lua_xmove(L, fiber_call.thread, 1);
    void *fiber = CreateFiber(0, run_fiber, &fiber_call);
    SwitchToFiber(fiber);
    DeleteFiber(fiber);
    ConvertFiberToThread();
    lua_xmove(fiber_call.thread, L, 1);
    return 1;
}

LUAMOD_API int luaopen_sample(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"fail", fail},         {"yield", yield},   {"call", call},
        {"write_to", write_to}, {"refuse", refuse}, {"call_on_fiber", call_on_fiber},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
