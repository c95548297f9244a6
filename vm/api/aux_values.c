// The auxiliary library's helpers for metatables, userdata types, references and modules.
//
// Thread: the state's own.
#include <stdbool.h>

#include "lauxlib.h"
#include "vm/api/checks.h"
#include "vm/object/state.h"

// In a table of references, this key holds the latest freed reference, whose own entry holds the one before it, and so
// on down to 0. No entry ever turns nil, so the table's length always finds a key that was never handed out.
enum { FREE_REFERENCES_KEY = LUA_RIDX_LAST + 1 };

int luaL_getmetafield(lua_State *L, int index, const char *key) {
    CHECK_ACCEPTABLE(L, index);
    if (!lua_getmetatable(L, index)) return LUA_TNIL;
    lua_pushstring(L, key);
    int type = lua_rawget(L, -2);
    lua_copy(L, -1, -2);
    lua_pop(L, type == LUA_TNIL ? 2 : 1);
    return type;
}

int luaL_callmeta(lua_State *L, int index, const char *key) {
    CHECK_ACCEPTABLE(L, index);
    int object = lua_absindex(L, index);
    bool exists = luaL_getmetafield(L, object, key) != LUA_TNIL;
    if (exists) {
        lua_pushvalue(L, object);
        lua_call(L, 1, 1);
    }
    return exists;
}

int luaL_newmetatable(lua_State *L, const char *type_name) {
    bool is_new = luaL_getmetatable(L, type_name) == LUA_TNIL;
    if (is_new) {
        lua_createtable(L, 0, 2);
        lua_pushstring(L, type_name);
        lua_setfield(L, -2, "__name");
        lua_copy(L, -1, -2);
        lua_setfield(L, LUA_REGISTRYINDEX, type_name);
    }
    return is_new;
}

void luaL_setmetatable(lua_State *L, const char *type_name) {
    CHECK_VALUES(L, 1);
    luaL_getmetatable(L, type_name);
    lua_setmetatable(L, -2);
}

lua_Integer luaL_len(lua_State *L, int index) {
    CHECK_ACCEPTABLE(L, index);
    lua_len(L, index);
    int converted = 0;
    lua_Integer length = lua_tointegerx(L, -1, &converted);
    lua_pop(L, 1);
    return converted ? length : luaL_error(L, "object length is not an integer");
}

static void push_type_and_address(lua_State *L, int object) {
    int top = lua_gettop(L);
    bool is_named = luaL_getmetafield(L, object, "__name") == LUA_TSTRING;
    lua_pushfstring(L, "%s: %p", is_named ? lua_tostring(L, -1) : luaL_typename(L, object), lua_topointer(L, object));
    lua_copy(L, -1, top + 1);
    lua_settop(L, top + 1);
}

const char *luaL_tolstring(lua_State *L, int index, size_t *length) {
    CHECK_ACCEPTABLE(L, index);
    int type = lua_type(L, index);
    if (luaL_callmeta(L, index, "__tostring")) {
        if (!lua_isstring(L, -1)) luaL_error(L, "'__tostring' must return a string");
    } else if (type == LUA_TSTRING || type == LUA_TNUMBER) {
        lua_pushvalue(L, index);
    } else if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
        lua_pushstring(L, type == LUA_TNIL ? "nil" : lua_toboolean(L, index) ? "true" : "false");
    } else {
        push_type_and_address(L, lua_absindex(L, index));
    }
    return lua_tolstring(L, -1, length);
}

static lua_Integer read_link(lua_State *L, int table, lua_Integer key) {
    lua_rawgeti(L, table, key);
    lua_Integer link = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return link;
}

static void write_link(lua_State *L, int table, lua_Integer key, lua_Integer link) {
    lua_pushinteger(L, link);
    lua_rawseti(L, table, key);
}

int luaL_ref(lua_State *L, int table_index) {
    CHECK_POP(L, 1);
    CHECK_TYPE(L, table_index, LUA_TTABLE);
    if (lua_isnil(L, -1)) {
        lua_pop(L, 1);
        return LUA_REFNIL;
    }
    int table = lua_absindex(L, table_index);
    lua_Integer freed = read_link(L, table, FREE_REFERENCES_KEY);
    // With nothing freed, this claims the list's own key before the length is taken.
    write_link(L, table, FREE_REFERENCES_KEY, freed ? read_link(L, table, freed) : 0);
    lua_Integer reference = freed ? freed : (lua_Integer)lua_rawlen(L, table) + 1;
    lua_rawseti(L, table, reference);
    return (int)reference;
}

static bool is_listed(lua_State *L, int table, int reference) {
    bool has_entry = lua_rawgeti(L, table, reference) != LUA_TNIL;
    lua_pop(L, 1);
    return has_entry && reference != FREE_REFERENCES_KEY;
}

void luaL_unref(lua_State *L, int table_index, int reference) {
    if (reference < 0) return;
    CHECK_TYPE(L, table_index, LUA_TTABLE);
    CHECK_THAT(L, is_listed(L, table_index, reference), "%d is not a reference", reference);
    int table = lua_absindex(L, table_index);
    write_link(L, table, reference, read_link(L, table, FREE_REFERENCES_KEY));
    write_link(L, table, FREE_REFERENCES_KEY, reference);
}

void luaL_checkversion_(lua_State *L, lua_Number version, size_t number_sizes) {
    if (number_sizes != LUAL_NUMSIZES) luaL_error(L, "core and library have incompatible numeric types");
    if (version != lua_version(L)) {
        luaL_error(L, "version mismatch: app. needs %f, Lua core provides %f", version, lua_version(L));
    }
}

void luaL_setfuncs(lua_State *L, const luaL_Reg *functions, int upvalue_count) {
    CHECK_POP(L, upvalue_count);
    CHECK_VALUES(L, upvalue_count + 1);
    luaL_checkstack(L, upvalue_count, "too many upvalues");
    int table = lua_gettop(L) - upvalue_count;
    for (const luaL_Reg *entry = functions; entry->name; entry++) {
        if (entry->func) {
            for (int upvalue = 1; upvalue <= upvalue_count; upvalue++) lua_pushvalue(L, table + upvalue);
            lua_pushcclosure(L, entry->func, upvalue_count);
        } else {
            lua_pushboolean(L, false);
        }
        lua_setfield(L, table, entry->name);
    }
    lua_settop(L, table);
}

int luaL_getsubtable(lua_State *L, int index, const char *key) {
    CHECK_ACCEPTABLE(L, index);
    int parent = lua_absindex(L, index);
    bool existed = lua_getfield(L, parent, key) == LUA_TTABLE;
    if (!existed) {
        lua_newtable(L);
        lua_copy(L, -1, -2);
        lua_setfield(L, parent, key);
    }
    return existed;
}

void luaL_requiref(lua_State *L, const char *name, lua_CFunction open, int as_global) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    int loaded = lua_gettop(L), module = loaded + 1;
    lua_getfield(L, loaded, name);
    if (!lua_toboolean(L, module)) {
        lua_pushcfunction(L, open);
        lua_pushstring(L, name);
        lua_call(L, 1, 1);
        lua_copy(L, -1, module);
        lua_setfield(L, loaded, name);
        VM_NOTIFY(L->vm, on_module_loaded, L, name);
    }
    if (as_global) {
        lua_pushvalue(L, module);
        lua_setglobal(L, name);
    }
    lua_replace(L, loaded);
}
