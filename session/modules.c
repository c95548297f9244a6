// See modules.h.
#include "session/modules.h"

#include "lauxlib.h"
#include "tycho.h"

static const luaL_Reg loaders[] = {
    {"tycho.profiler", luaopen_tycho_profiler},
#ifdef TYCHO_HAVE_INSPECTOR
    {"tycho.inspector", luaopen_tycho_inspector},
#endif
    {NULL, NULL},
};

void modules_preload(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, loaders, 0);
    lua_pop(L, 1);
}

static int preload_protected(lua_State *L) {
    modules_preload(L);
    return 0;
}

TychoStatus Tycho_PreloadModules(lua_State *L) {
    if (!lua_checkstack(L, 1)) return TYCHO_ERROR_OUT_OF_MEMORY;
    lua_pushcfunction(L, preload_protected);
    int result = lua_pcall(L, 0, 0, 0);
    if (result == LUA_OK) return TYCHO_OK;
    lua_pop(L, 1);
    return result == LUA_ERRMEM ? TYCHO_ERROR_OUT_OF_MEMORY : TYCHO_ERROR_INVALID_ARGUMENT;
}
