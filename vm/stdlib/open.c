// luaL_openlibs.
//
// Thread: the state's own.
#include "lauxlib.h"
#include "lualib.h"
#include "vm/events/lifecycle.h"

void luaL_openlibs(lua_State *L) {
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},          {LUA_LOADLIBNAME, luaopen_package}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_TABLIBNAME, luaopen_table},    {LUA_MATHLIBNAME, luaopen_math},    {LUA_UTF8LIBNAME, luaopen_utf8},
        {LUA_COLIBNAME, luaopen_coroutine}, {LUA_IOLIBNAME, luaopen_io},        {LUA_OSLIBNAME, luaopen_os},
        {LUA_DBLIBNAME, luaopen_debug},
    };
    for (size_t index = 0; index < sizeof libraries / sizeof libraries[0]; index++) {
        luaL_requiref(L, libraries[index].name, libraries[index].func, 1);
        lua_pop(L, 1);
    }
    lifecycle_libraries_opened(L);
}
