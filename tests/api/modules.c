// What C modules use from the auxiliary library: registration, references, metafields and result conventions.
#include "support.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

API_SUITE(modules);

static int swap_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_copy(L, 1, lua_upvalueindex(2));
    return 1;
}

static const luaL_Reg functions[] = {{"first", swap_upvalue}, {"later", NULL}, {"second", swap_upvalue}, {NULL, NULL}};

Test(modules, setfuncs_gives_each_function_its_own_copy_of_the_upvalues) {
    lua_State *L = state;
    luaL_newlibtable(L, functions);
    run(L, "return 'one', 'two'");
    luaL_setfuncs(L, functions, 2);
    EXPECT_STACK(L, "table");
    lua_setglobal(L, "m");
    EXPECT_RESULTS(L, "return m.first 'new', m.first(0), m.second(0), m.later", "'two' 'new' 'two' false");
}

static int open_count;

static int open_module(lua_State *L) {
    open_count++;
    luaL_newlib(L, functions);
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, "name");
    return 1;
}

Test(modules, requiref_opens_a_module_once) {
    lua_State *L = state;
    luaL_requiref(L, "kit", open_module, false);
    EXPECT_STACK(L, "table");
    EXPECT_RESULTS(L, "return kit, require('kit').name", "nil 'kit'");
    luaL_requiref(L, "kit", open_module, true);
    EXPECT_RESULTS(L, "return kit == package.loaded.kit", "true");
    cr_expect_eq(open_count, 1);
    run(L, "package.loaded.kit = false");
    luaL_requiref(L, "kit", open_module, false);
    cr_expect_eq(open_count, 2);
}

Test(modules, getsubtable_finds_or_makes_a_table) {
    lua_State *L = state;
    run(L, "return {number = 1}");
    cr_expect_eq(luaL_getsubtable(L, -1, "made"), 0);
    cr_expect_eq(luaL_getsubtable(L, -2, "made"), 1);
    cr_expect(lua_rawequal(L, 2, 3));
    cr_expect_eq(luaL_getsubtable(L, 1, "number"), 0);
    cr_expect_eq(lua_getfield(L, 1, "number"), LUA_TTABLE);
    cr_expect_eq(lua_gettop(L), 5);
}

Test(modules, references_are_unique_and_reused) {
    lua_State *L = state;
    enum { COUNT = 500 };
    int references[COUNT];
    int highest = 0;
    for (int round = 0; round < 3; round++) {
        for (int index = 0; index < COUNT; index += round + 1) {
            if (round > 0) luaL_unref(L, LUA_REGISTRYINDEX, references[index]);
        }
        for (int index = 0; index < COUNT; index += round + 1) {
            lua_pushinteger(L, index);
            references[index] = luaL_ref(L, LUA_REGISTRYINDEX);
            cr_assert_gt(references[index], LUA_RIDX_LAST);
            if (references[index] > highest) highest = references[index];
        }
    }
    cr_expect_lt(highest, COUNT + 10);
    for (int index = 0; index < COUNT; index++) {
        lua_rawgeti(L, LUA_REGISTRYINDEX, references[index]);
        cr_assert_eq(lua_tointeger(L, 1), index);
        lua_pop(L, 1);
    }
    cr_expect_eq(lua_gettop(L), 0);
}

Test(modules, nil_has_a_reference_of_its_own) {
    lua_State *L = state;
    run(L, "return {}, 'kept', nil");
    cr_expect_eq(luaL_ref(L, -3), LUA_REFNIL);
    int reference = luaL_ref(L, -2);
    luaL_unref(L, -1, LUA_REFNIL);
    luaL_unref(L, -1, LUA_NOREF);
    lua_rawgeti(L, 1, reference);
    lua_rawgeti(L, 1, LUA_REFNIL);
    EXPECT_STACK(L, "table 'kept' nil");
}

Test(modules, references_into_any_table_stay_distinct) {
    lua_State *L = state;
    lua_newtable(L);
    int references[12];
    for (int index = 0; index < 12; index++) {
        lua_pushinteger(L, index);
        references[index] = luaL_ref(L, 1);
    }
    for (int index = 0; index < 12; index++) {
        lua_rawgeti(L, 1, references[index]);
        cr_expect_eq(lua_tointeger(L, -1), index);
    }
}

Test(modules, releasing_a_reference_lets_the_object_die) {
    lua_State *L = state;
    run(L, "weak = setmetatable({{}}, {__mode = 'v'}) return weak[1]");
    int reference = luaL_ref(L, LUA_REGISTRYINDEX);
    EXPECT_RESULTS(L, "collectgarbage() return weak[1]", "table");
    luaL_unref(L, LUA_REGISTRYINDEX, reference);
    EXPECT_RESULTS(L, "collectgarbage() return weak[1]", "nil");
}

Test(modules, metafields_are_read_raw) {
    lua_State *L = state;
    run(L, "local meta = setmetatable({size = 3, twice = function(self) return self[1] * 2, 'dropped' end}, "
           "{__index = {inherited = 1}}) return setmetatable({21}, meta), {}");
    cr_expect_eq(luaL_getmetafield(L, 1, "inherited"), LUA_TNIL);
    cr_expect_eq(luaL_getmetafield(L, 2, "size"), LUA_TNIL);
    cr_expect_eq(luaL_callmeta(L, 1, "absent"), 0);
    cr_expect_eq(luaL_callmeta(L, -2, "twice"), 1);
    cr_expect_eq(luaL_getmetafield(L, -3, "size"), LUA_TNUMBER);
    EXPECT_STACK(L, "table table 42 3");
}

Test(modules, tolstring_converts_anything_and_changes_nothing) {
    lua_State *L = state;
    run(L, "return nil, true, 3, 3.0, setmetatable({}, {__tostring = function() return 'custom' end})");
    size_t length;
    for (int index = 1; index <= 5; index++) luaL_tolstring(L, -5, &length);
    cr_expect_eq(length, 6);
    EXPECT_STACK(L, "nil true 3 3.0 table 'nil' 'true' '3' '3.0' 'custom'");
    run(L, "return setmetatable({}, {__name = 'Thing'})");
    char expected[64];
    snprintf(expected, sizeof expected, "Thing: %p", lua_topointer(L, -1));
    EXPECT_TEXT(luaL_tolstring(L, -1, NULL), expected);
}

static int convert_argument(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    return 1;
}

Test(modules, tolstring_wants_a_string_from_the_metamethod) {
    run(state, "return setmetatable({}, {__tostring = function() return {} end})");
    EXPECT_ERROR(state, convert_argument, "'__tostring' must return a string");
}

Test(modules, file_results_carry_errno) {
    lua_State *L = state;
    cr_expect_eq(luaL_fileresult(L, true, "unused"), 1);
    errno = ENOENT;
    cr_expect_eq(luaL_fileresult(L, false, "name"), 3);
    errno = EACCES;
    luaL_fileresult(L, false, NULL);
    EXPECT_STACK(L, "true nil 'name: No such file or directory' 2 nil 'Permission denied' 13");
}

Test(modules, process_results_tell_exits_from_signals) {
    lua_State *L = state;
    const int statuses[] = {0, W_EXITCODE(3, 0), W_EXITCODE(0, SIGKILL)};
    for (int index = 0; index < 3; index++) {
        errno = 0;
        cr_expect_eq(luaL_execresult(L, statuses[index]), 3);
    }
    errno = ECHILD;
    luaL_execresult(L, -1);
    EXPECT_STACK(L, "true 'exit' 0 nil 'exit' 3 nil 'signal' 9 nil 'No child processes' 10");
}
