// A module that takes its Lua from other_lua.c.
#include "lua.h"

__declspec(dllexport) int luaopen_stranger(lua_State *L) {
    return lua_typename(L, LUA_TNIL) == NULL;
}
