// Read before every file by the static analyzer only. The Lua API declares these as returning an int, so that C
// functions can `return luaL_error(...)`; without this the analyzer follows paths on which they come back.
//
// It includes nothing, since a platform file chooses the C library's extensions before the first header.
typedef struct lua_State lua_State;

__attribute__((analyzer_noreturn)) int lua_error(lua_State *);
__attribute__((analyzer_noreturn)) int luaL_error(lua_State *, const char *, ...);
__attribute__((analyzer_noreturn)) int luaL_argerror(lua_State *, int, const char *);
__attribute__((analyzer_noreturn)) int luaL_typeerror(lua_State *, int, const char *);
