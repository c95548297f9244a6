// Opens the Lua module. See module.h.
#include "profiler/lua/module.h"

#include "tycho.h"

int luaopen_tycho_profiler(lua_State *L) {
    lua_newtable(L);
    luaL_setfuncs(L, lua_module_cpu_functions, 0);
    luaL_setfuncs(L, lua_module_heap_functions, 0);
    luaL_setfuncs(L, lua_module_trace_functions, 0);
    return 1;
}

void lua_module_preload(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, luaopen_tycho_profiler);
    lua_setfield(L, -2, "tycho.profiler");
    lua_pop(L, 1);
}
