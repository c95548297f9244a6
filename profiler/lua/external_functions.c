// The Lua module's external sizes.
//
// Thread: the VM thread.
#include "profiler/lua/arguments.h"
#include "profiler/lua/module.h"

typedef TychoStatus (*SizeSetter)(lua_State *L, int index, uint64_t bytes, TychoExternalKind kind);

static int set_size(lua_State *L, SizeSetter set) {
    static const char *const kinds[] = {[TYCHO_EXTERNAL_OTHER] = "other", [TYCHO_EXTERNAL_MALLOC] = "malloc", NULL};
    lua_Integer bytes = luaL_checkinteger(L, 2);
    luaL_argcheck(L, bytes >= 0 && (uint64_t)bytes <= TYCHO_MAX_EXTERNAL_BYTES, 2, "must be from 0 to 2^40 bytes");
    TychoStatus status = set(L, 1, (uint64_t)bytes, (TychoExternalKind)luaL_checkoption(L, 3, "other", kinds));
    if (status == TYCHO_ERROR_INVALID_ARGUMENT) luaL_error(L, "the external sizes would add up to over 2^53 bytes");
    return results_from_status(L, status);
}

static void check_object(lua_State *L) {
    luaL_argexpected(L, lua_type(L, 1) == LUA_TUSERDATA || lua_istable(L, 1), 1, "full userdata or table");
}

static int set_external_size(lua_State *L) {
    check_object(L);
    return set_size(L, Tycho_SetExternalSize);
}

static int set_class_external_size(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    return set_size(L, Tycho_SetClassExternalSize);
}

static int external_size(lua_State *L) {
    check_object(L);
    lua_pushinteger(L, (lua_Integer)Tycho_GetExternalSize(L, 1));
    return 1;
}

static int external_bytes(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)Tycho_CountExternalBytes(L));
    return 1;
}

const luaL_Reg lua_module_external_functions[] = {
    {"set_external_size", set_external_size},
    {"set_class_external_size", set_class_external_size},
    {"external_size", external_size},
    {"external_bytes", external_bytes},
    {NULL, NULL},
};
