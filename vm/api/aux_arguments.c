// The auxiliary library's argument checks.
//
// Thread: the state's own. Every check either returns the argument or raises an error that names it.
#include <string.h>

#include "lauxlib.h"

void luaL_checkany(lua_State *L, int argument) {
    if (lua_isnone(L, argument)) luaL_argerror(L, argument, "value expected");
}

void luaL_checktype(lua_State *L, int argument, int type) {
    if (lua_type(L, argument) != type) luaL_typeerror(L, argument, lua_typename(L, type));
}

lua_Integer luaL_checkinteger(lua_State *L, int argument) {
    int converted = 0;
    lua_Integer integer = lua_tointegerx(L, argument, &converted);
    if (converted) return integer;
    if (lua_isnumber(L, argument)) return luaL_argerror(L, argument, "number has no integer representation");
    return luaL_typeerror(L, argument, "number");
}

lua_Integer luaL_optinteger(lua_State *L, int argument, lua_Integer fallback) {
    return luaL_opt(L, luaL_checkinteger, argument, fallback);
}

lua_Number luaL_checknumber(lua_State *L, int argument) {
    int converted = 0;
    lua_Number number = lua_tonumberx(L, argument, &converted);
    return converted ? number : luaL_typeerror(L, argument, "number");
}

lua_Number luaL_optnumber(lua_State *L, int argument, lua_Number fallback) {
    return luaL_opt(L, luaL_checknumber, argument, fallback);
}

const char *luaL_checklstring(lua_State *L, int argument, size_t *length) {
    const char *bytes = lua_tolstring(L, argument, length);
    if (!bytes) luaL_typeerror(L, argument, "string");
    return bytes;
}

const char *luaL_optlstring(lua_State *L, int argument, const char *fallback, size_t *length) {
    if (!lua_isnoneornil(L, argument)) return luaL_checklstring(L, argument, length);
    if (length) *length = fallback ? strlen(fallback) : 0;
    return fallback;
}

int luaL_checkoption(lua_State *L, int argument, const char *fallback, const char *const names[]) {
    const char *given = fallback && lua_isnoneornil(L, argument) ? fallback : luaL_checkstring(L, argument);
    for (const char *const *name = names; *name; name++) {
        if (strcmp(*name, given) == 0) return (int)(name - names);
    }
    return luaL_argerror(L, argument, lua_pushfstring(L, "invalid option '%s'", given));
}

void luaL_checkstack(lua_State *L, int extra_slots, const char *reason) {
    if (!lua_checkstack(L, extra_slots)) luaL_error(L, reason ? "stack overflow (%s)" : "stack overflow", reason);
}

void *luaL_checkudata(lua_State *L, int argument, const char *type_name) {
    void *block = luaL_testudata(L, argument, type_name);
    if (!block) luaL_typeerror(L, argument, type_name);
    return block;
}
