// Opens the Lua module. See module.h.
#include "profiler/lua/module.h"

#include "tycho.h"

int luaopen_tycho_profiler(lua_State *L) {
    lua_newtable(L);
    luaL_setfuncs(L, lua_module_cpu_functions, 0);
    luaL_setfuncs(L, lua_module_heap_functions, 0);
    luaL_setfuncs(L, lua_module_external_functions, 0);
    luaL_setfuncs(L, lua_module_wait_functions, 0);
    luaL_setfuncs(L, lua_module_trace_functions, 0);
    return 1;
}
