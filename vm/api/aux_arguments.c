// The auxiliary library's argument checks.
//
// Thread: the state's own. Every check either returns the argument or raises an error that names it.
// Modules make several of these checks on every call, so the passing case reads the value in place.
#include <string.h>

#include "lauxlib.h"
#include "vm/api/checks.h"
#include "vm/api/index.h"
#include "vm/object/arithmetic.h"
#include "vm/object/table.h"

void luaL_checkany(lua_State *L, int argument) {
    CHECK_ACCEPTABLE(L, argument);
    if (index_to_value(L, argument) == NO_VALUE) luaL_argerror(L, argument, "value expected");
}

void luaL_checktype(lua_State *L, int argument, int type) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    if ((value == NO_VALUE ? LUA_TNONE : value_type(value)) != type) luaL_typeerror(L, argument, type_name(type));
}

static NEVER_INLINE lua_Integer convert_to_integer(lua_State *L, int argument) {
    int converted = 0;
    lua_Integer integer = lua_tointegerx(L, argument, &converted);
    if (converted) return integer;
    if (lua_isnumber(L, argument)) return luaL_argerror(L, argument, "number has no integer representation");
    return luaL_typeerror(L, argument, "number");
}

lua_Integer luaL_checkinteger(lua_State *L, int argument) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    return LIKELY(value->tag == TAG_INTEGER) ? value->as.integer : convert_to_integer(L, argument);
}

lua_Integer luaL_optinteger(lua_State *L, int argument, lua_Integer fallback) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    if (value->tag == TAG_INTEGER) return value->as.integer;
    return value_is_nil(value) ? fallback : convert_to_integer(L, argument);
}

static NEVER_INLINE lua_Number convert_to_number(lua_State *L, int argument) {
    int converted = 0;
    lua_Number number = lua_tonumberx(L, argument, &converted);
    return converted ? number : luaL_typeerror(L, argument, "number");
}

lua_Number luaL_checknumber(lua_State *L, int argument) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    return LIKELY(value_is_number(value)) ? number_as_float(value) : convert_to_number(L, argument);
}

lua_Number luaL_optnumber(lua_State *L, int argument, lua_Number fallback) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    if (value_is_number(value)) return number_as_float(value);
    return value_is_nil(value) ? fallback : convert_to_number(L, argument);
}

static NEVER_INLINE const char *convert_to_text(lua_State *L, int argument, size_t *length) {
    const char *bytes = lua_tolstring(L, argument, length);
    if (bytes) return bytes;
    luaL_typeerror(L, argument, "string");
    UNREACHABLE();
}

const char *luaL_checklstring(lua_State *L, int argument, size_t *length) {
    CHECK_ACCEPTABLE(L, argument);
    const Value *value = index_to_value(L, argument);
    if (UNLIKELY(!value_is_string(value))) return convert_to_text(L, argument, length);
    if (length) *length = value->as.string->length;
    return value->as.string->bytes;
}

const char *luaL_optlstring(lua_State *L, int argument, const char *fallback, size_t *length) {
    CHECK_ACCEPTABLE(L, argument);
    if (!value_is_nil(index_to_value(L, argument))) return luaL_checklstring(L, argument, length);
    if (length) *length = fallback ? strlen(fallback) : 0;
    return fallback;
}

int luaL_checkoption(lua_State *L, int argument, const char *fallback, const char *const names[]) {
    CHECK_ACCEPTABLE(L, argument);
    const char *given = fallback && lua_isnoneornil(L, argument) ? fallback : luaL_checkstring(L, argument);
    for (const char *const *name = names; *name; name++) {
        if (strcmp(*name, given) == 0) return (int)(name - names);
    }
    return luaL_argerror(L, argument, lua_pushfstring(L, "invalid option '%s'", given));
}

void luaL_checkstack(lua_State *L, int extra_slots, const char *reason) {
    if (!lua_checkstack(L, extra_slots)) luaL_error(L, reason ? "stack overflow (%s)" : "stack overflow", reason);
}

static NEVER_INLINE void *test_userdata_generally(lua_State *L, int index, const char *type_name) {
    void *block = lua_touserdata(L, index);
    if (!block || !lua_getmetatable(L, index)) return NULL;
    luaL_getmetatable(L, type_name);
    bool has_type = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return has_type ? block : NULL;
}

void *luaL_testudata(lua_State *L, int index, const char *type_name) {
    CHECK_ACCEPTABLE(L, index);
    const Value *value = index_to_value(L, index);
    if (LIKELY(value->tag == TAG_USERDATA)) {
        const String *key = string_create_from_c(L, type_name);
        const Value *entry =
            key->header.tag == TAG_SHORT_STRING ? table_find_string(L->vm, L->vm->registry.as.table, key) : NULL;
        if (LIKELY(entry && entry->tag == TAG_TABLE)) {
            return entry->as.table == value->as.userdata->metatable ? userdata_bytes(value->as.userdata) : NULL;
        }
    }
    return test_userdata_generally(L, index, type_name);
}

void *luaL_checkudata(lua_State *L, int argument, const char *type_name) {
    CHECK_ACCEPTABLE(L, argument);
    void *block = luaL_testudata(L, argument, type_name);
    if (!block) luaL_typeerror(L, argument, type_name);
    return block;
}
