// This goes through luv's Lua functions, so it works with whichever libuv that module has. See luv_wake.h.
#include "inspector/devtools/luv_wake.h"

#include "lauxlib.h"
#include "tycho.h"

#define HANDLE_KEY "tycho.inspector.wake"

static int serve(lua_State *L) {
    Tycho_ServeInspector(L);
    return 0;
}

static int install(lua_State *L) {
    enum { DESCRIPTOR = 1, OLD_HANDLE, LOADED, LUV, HANDLE };
    if (lua_getfield(L, LUA_REGISTRYINDEX, HANDLE_KEY) != LUA_TNIL ||
        lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE) {
        return 0;
    }
    lua_pushliteral(L, "luv");
    if (lua_rawget(L, LOADED) != LUA_TTABLE) return 0;

    lua_getfield(L, LUV, "new_poll");
    lua_pushvalue(L, DESCRIPTOR);
    lua_call(L, 1, 1);
    lua_getfield(L, LUV, "unref");
    lua_pushvalue(L, HANDLE);
    lua_call(L, 1, 0);
    lua_getfield(L, LUV, "poll_start");
    lua_pushvalue(L, HANDLE);
    lua_pushliteral(L, "r");
    lua_pushcfunction(L, serve);
    lua_call(L, 3, 0);
    lua_setfield(L, LUA_REGISTRYINDEX, HANDLE_KEY);
    return 0;
}

void luv_wake_install(lua_State *L, int descriptor) {
    if (!lua_checkstack(L, 2)) return;
    lua_pushcfunction(L, install);
    lua_pushinteger(L, descriptor);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
}
