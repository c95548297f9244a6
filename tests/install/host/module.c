/* A compiled module, in C89, which finds the Lua API in whatever program loads it. */
#include "lauxlib.h"

int luaopen_module(lua_State *L) {
    lua_pushliteral(L, "loaded");
    return 1;
}
