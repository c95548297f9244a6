// The table library.
//
// Thread: the state's own. A list is a table, or anything with the metamethods that a function needs of it.
#include "vm/stdlib/table_sort.h"

typedef enum { LIST_READS = 1, LIST_WRITES = 2, LIST_MEASURES = 4, LIST_EDITS = 7 } ListAbilities;

static void require_list(lua_State *L, int argument, ListAbilities needed) {
    static const char *const metamethods[] = {"__index", "__newindex", "__len"};
    if (lua_istable(L, argument)) return;
    for (int bit = 0; bit < 3; bit++) {
        if (!(needed >> bit & 1)) continue;
        if (luaL_getmetafield(L, argument, metamethods[bit]) == LUA_TNIL) argument_fail_type(L, argument, "table");
        lua_pop(L, 1);
    }
}

static lua_Integer measure_list(lua_State *L, ListAbilities needed) {
    require_list(L, 1, needed | LIST_MEASURES);
    return luaL_len(L, 1);
}

static void copy_item(lua_State *L, lua_Integer from, int target_list, lua_Integer to) {
    lua_geti(L, 1, from);
    lua_seti(L, target_list, to);
}

static int table_library_insert(lua_State *L) {
    lua_Integer end = luaL_intop(+, measure_list(L, LIST_EDITS), 1), position = end;
    int count = lua_gettop(L);
    if (count != 2 && count != 3) library_fail(L, "wrong number of arguments to 'insert'");
    if (count == 3) {
        position = argument_integer(L, 2);
        argument_require(L, (lua_Unsigned)position - 1 < (lua_Unsigned)end, 2, "position out of bounds");
    }
    for (; end > position; end--) copy_item(L, end - 1, 1, end);
    lua_seti(L, 1, position);
    return 0;
}

static int table_library_remove(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_EDITS), position = argument_integer_or(L, 2, length);
    argument_require(L, position == length || (lua_Unsigned)position - 1 <= (lua_Unsigned)length, 2,
                     "position out of bounds");
    lua_geti(L, 1, position);
    for (; position < length; position++) copy_item(L, position + 1, 1, position);
    result_nil(L);
    lua_seti(L, 1, position);
    return 1;
}

static int table_library_move(lua_State *L) {
    lua_Integer first = argument_integer(L, 2), last = argument_integer(L, 3), destination = argument_integer(L, 4);
    int target = lua_isnoneornil(L, 5) ? 1 : 5;
    require_list(L, 1, LIST_READS);
    require_list(L, target, LIST_WRITES);
    if (first <= last) {
        lua_Integer span = 0;
        argument_require(L, !__builtin_sub_overflow(last, first, &span) && span < LUA_MAXINTEGER, 3,
                         "too many elements to move");
        argument_require(L, destination <= LUA_MAXINTEGER - span, 4, "destination wrap around");
        bool overtakes = destination > first && destination <= last && lua_compare(L, 1, target, LUA_OPEQ);
        for (lua_Integer done = 0; done <= span; done++) {
            lua_Integer offset = overtakes ? span - done : done;
            copy_item(L, first + offset, target, destination + offset);
        }
    }
    lua_settop(L, target);
    return 1;
}

static int table_library_concat(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_READS);
    Text separator = argument_text_or_empty(L, 2);
    lua_Integer first = argument_integer_or(L, 3, 1), last = argument_integer_or(L, 4, length);
    luaL_Buffer result;
    buffer_start(L, &result);
    for (lua_Integer position = first; position <= last; position++) {
        lua_geti(L, 1, position);
        if (!lua_isstring(L, -1)) {
            library_fail(L, "invalid value (%s) at index %I in table for 'concat'", luaL_typename(L, -1), position);
        }
        luaL_addvalue(&result);
        if (position == last) break; // which may be maxinteger
        buffer_append(&result, separator.bytes, separator.length);
    }
    return result_buffer(&result);
}

static int table_library_pack(lua_State *L) {
    int count = lua_gettop(L);
    lua_createtable(L, count, 1);
    for (int position = 1; position <= count; position++) {
        lua_pushvalue(L, position);
        lua_rawseti(L, -2, position);
    }
    result_integer(L, count);
    lua_setfield(L, -2, "n");
    return 1;
}

static int table_library_unpack(lua_State *L) {
    lua_Integer first = argument_integer_or(L, 2, 1);
    lua_Integer last = lua_isnoneornil(L, 3) ? luaL_len(L, 1) : argument_integer(L, 3);
    if (first > last) return 0;
    lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
    if (span >= LUAI_MAXSTACK || !lua_checkstack(L, (int)span + 1)) library_fail(L, "too many results to unpack");
    for (int offset = 0; offset <= (int)span; offset++) lua_geti(L, 1, first + offset);
    return (int)span + 1;
}

static int table_library_sort(lua_State *L) {
    lua_Integer length = measure_list(L, LIST_EDITS);
    if (length < 2) return 0;
    argument_require(L, length < INT32_MAX, 1, "array too big");
    if (!lua_isnoneornil(L, 2)) luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    table_sort_items(L, (int32_t)length);
    return 0;
}

static const luaL_Reg functions[] = {
    {"concat", table_library_concat}, {"insert", table_library_insert},
    {"move", table_library_move},     {"pack", table_library_pack},
    {"remove", table_library_remove}, {"sort", table_library_sort},
    {"unpack", table_library_unpack}, {NULL, NULL},
};

int luaopen_table(lua_State *L) {
    luaL_newlib(L, functions);
    return 1;
}
