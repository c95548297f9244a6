// Pushing values, asking their types and converting them.
#include "support.h"

#include <math.h>

API_SUITE(values);

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

Test(values, each_push_gives_its_type) {
    lua_State *L = state;
    lua_pushnil(L);
    lua_pushboolean(L, 42);
    lua_pushlightuserdata(L, &accounts);
    lua_pushnumber(L, 2);
    lua_pushstring(L, "text");
    lua_newtable(L);
    lua_pushcfunction(L, do_nothing);
    lua_newuserdata(L, 1);
    cr_expect_eq(lua_pushthread(L), 1, "the main thread says so");
    EXPECT_STACK(L, "nil true pointer 2.0 'text' table function userdata thread");
    for (int type = LUA_TNIL; type <= LUA_TTHREAD; type++) cr_expect_eq(lua_type(L, type + 1), type);
    cr_expect(lua_isuserdata(L, 3) && lua_isuserdata(L, 8) && !lua_isuserdata(L, 6));
    cr_expect(lua_islightuserdata(L, 3) && !lua_islightuserdata(L, 8));
    cr_expect_eq(lua_touserdata(L, 3), &accounts);
    cr_expect_null(lua_touserdata(L, 5));
    cr_expect_eq(lua_tothread(L, 9), L);
    cr_expect_null(lua_tothread(L, 8));
}

Test(values, typename_names_every_tag) {
    const char *names[] = {"no value", "nil",   "boolean",  "userdata", "number",
                           "string",   "table", "function", "userdata", "thread"};
    for (int type = LUA_TNONE; type < LUA_NUMTYPES; type++) EXPECT_TEXT(lua_typename(state, type), names[type + 1]);
}

Test(values, only_nil_and_false_are_false) {
    lua_State *L = state;
    run(L, "return nil, false, true, 0, '', {}");
    for (int index = 1; index <= 6; index++) cr_expect_eq(lua_toboolean(L, index), index > 2);
    lua_pushboolean(L, -7);
    cr_expect(lua_rawequal(L, 3, -1), "all true values are the same");
}

Test(values, integers_convert_only_when_exact) {
    lua_State *L = state;
    run(L, "return math.mininteger, 3.0, '0x10', ' 1e2 ', -2^63, 3.5, 2^63, 0/0, '1x', '1\\0', {}, nil");
    const lua_Integer expected[] = {LUA_MININTEGER, 3, 16, 100, LUA_MININTEGER, 0, 0, 0, 0, 0, 0, 0};
    for (int index = 1; index <= 12; index++) {
        int is_valid = -1;
        cr_expect_eq(lua_tointegerx(L, index, &is_valid), expected[index - 1], "index %d", index);
        cr_expect_eq(is_valid, index <= 5, "index %d", index);
        cr_expect_eq(lua_isinteger(L, index), index == 1);
    }
    cr_expect_eq(lua_type(L, 3), LUA_TSTRING, "converting does not change the slot");
}

Test(values, numbers_convert_from_integers_and_numerals) {
    lua_State *L = state;
    run(L, "return 7, 2.5, '0x1p-1', '\\t-3 ', 'inf', 'nan', '', true");
    const lua_Number expected[] = {7, 2.5, 0.5, -3, 0, 0, 0, 0};
    for (int index = 1; index <= 8; index++) {
        int is_valid = -1;
        cr_expect_eq(lua_tonumberx(L, index, &is_valid), expected[index - 1]);
        cr_expect_eq(is_valid, index <= 4);
        cr_expect_eq(lua_isnumber(L, index), index <= 4);
        cr_expect_eq(lua_isstring(L, index), index <= 7);
    }
}

Test(values, a_nan_keeps_its_bits) {
    uint64_t bits = UINT64_C(0xfffc0000deadbeef);
    lua_Number number;
    memcpy(&number, &bits, sizeof number);
    lua_pushnumber(state, number);
    number = lua_tonumber(state, 1);
    cr_expect_arr_eq(&number, &bits, sizeof bits);
}

Test(values, tolstring_turns_a_number_into_a_string_in_place) {
    lua_State *L = state;
    run(L, "return 12, 1e15, 1e100, -0.0, 1/0, true");
    size_t length = 99;
    for (int index = 1; index <= 5; index++) cr_expect_not_null(lua_tolstring(L, index, &length));
    cr_expect_eq(length, 3);
    cr_expect_null(lua_tolstring(L, 6, &length));
    cr_expect_eq(length, 0);
    EXPECT_STACK(L, "'12' '1e+15' '1e+100' '-0.0' 'inf' true");
}

Test(values, strings_are_copied_and_may_hold_zeros) {
    lua_State *L = state;
    char source[] = {'a', '\0', 'b', 'c'};
    const char *copy = lua_pushlstring(L, source, 3);
    source[0] = 'x';
    cr_expect_arr_eq(copy, "a\0b", 4);
    cr_expect_eq(copy, lua_tostring(L, 1));
    cr_expect_eq(lua_rawlen(L, 1), 3);
    EXPECT_TEXT(lua_pushlstring(L, NULL, 0), "");
    cr_expect_null(lua_pushstring(L, NULL));
    EXPECT_STACK(L, "'a' '' nil");
}

Test(values, a_reused_c_buffer_gives_its_current_text) {
    lua_State *L = state;
    char name[8] = "one";
    lua_newtable(L);
    lua_pushstring(L, name);
    lua_setfield(L, 1, name);
    memcpy(name, "onex", 5);
    lua_pushstring(L, name);
    lua_getfield(L, 1, name);
    name[2] = '\0';
    lua_pushstring(L, name);
    EXPECT_STACK(L, "table 'onex' nil 'on'");
    lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    run(L, "for i = 1, 1000 do local _ = tostring(i) end");
    EXPECT_TEXT(lua_pushstring(L, name), "on");
}

Test(values, a_string_never_moves) {
    lua_State *L = state;
    const char *before = lua_pushstring(L, "stays where it is");
    run(L, "local function deep(n) if n > 0 then return {deep(n - 1)} end end deep(2000) collectgarbage()");
    cr_expect_eq(lua_tostring(L, 1), before);
    EXPECT_TEXT(before, "stays where it is");
}

Test(values, pushfstring_knows_each_conversion) {
    lua_State *L = state;
    EXPECT_TEXT(lua_pushfstring(L, "%s|%d|%I|%f|%f|%c|%U|%%|%s", "s", -5, (LUAI_UACINT)LUA_MININTEGER, 2.0, 0.1, 'x',
                                0x20ACL, (const char *)NULL),
                "s|-5|-9223372036854775808|2.0|0.1|x|\xE2\x82\xAC|%|(null)");
    char pointer[32];
    snprintf(pointer, sizeof pointer, "%p", (void *)&accounts);
    EXPECT_TEXT(lua_pushfstring(L, "%p", (void *)&accounts), pointer);
    EXPECT_TEXT(lua_pushfstring(L, "%U", 0x7FFFFFFFL), "\xFD\xBF\xBF\xBF\xBF\xBF");
    lua_pushfstring(L, "a%cb", 0);
    cr_expect_eq(lua_rawlen(L, -1), 3);
    cr_expect_eq(lua_gettop(L), 4);
}

static const char *push_formatted(lua_State *L, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *result = lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    return result;
}

Test(values, pushvfstring_has_no_length_limit) {
    lua_State *L = state;
    run(L, "return ('x'):rep(70000)");
    const char *part = lua_tostring(L, 1);
    const char *whole = push_formatted(L, "<%s%d%s>", part, 7, part);
    cr_expect_eq(strlen(whole), 140003);
    cr_expect_eq(whole[70001], '7');
    cr_expect_eq(lua_gettop(L), 2);
}

static int format_wrongly(lua_State *L) {
    lua_pushfstring(L, "%x", 1);
    return 0;
}

Test(values, pushfstring_rejects_other_conversions) {
    EXPECT_ERROR(state, format_wrongly, "invalid option '%x' to 'lua_pushfstring'");
}

Test(values, stringtonumber_follows_the_lexer) {
    lua_State *L = state;
    cr_expect_eq(lua_stringtonumber(L, " 10 "), 5);
    cr_expect_eq(lua_stringtonumber(L, "1e1"), 4);
    cr_expect_eq(lua_stringtonumber(L, "0xffffffffffffffff"), 19);
    cr_expect_eq(lua_stringtonumber(L, "9223372036854775808"), 20);
    cr_expect_eq(lua_stringtonumber(L, "1 2"), 0);
    cr_expect_eq(lua_stringtonumber(L, ""), 0);
    EXPECT_STACK(L, "10 10.0 -1 9.2233720368548e+18");
}

Test(values, numbertointeger_checks_the_range) {
    lua_Integer integer = 0;
    cr_expect(lua_numbertointeger(-ldexp(1, 63), &integer));
    cr_expect_eq(integer, LUA_MININTEGER);
    cr_expect_not(lua_numbertointeger(ldexp(1, 63), &integer));
}

Test(values, c_functions_come_back_as_they_went_in) {
    lua_State *L = state;
    lua_pushcfunction(L, do_nothing);
    lua_pushcfunction(L, do_nothing);
    lua_pushnil(L);
    lua_pushcclosure(L, do_nothing, 1);
    run(L, "return function() end");
    cr_expect(lua_rawequal(L, 1, 2), "light functions are equal by address");
    cr_expect_not(lua_rawequal(L, 1, 3));
    cr_expect(lua_iscfunction(L, 1) && lua_iscfunction(L, 3) && !lua_iscfunction(L, 4));
    cr_expect(lua_tocfunction(L, 1) == do_nothing && lua_tocfunction(L, 3) == do_nothing);
    cr_expect(lua_tocfunction(L, 4) == NULL);
}

Test(values, a_null_c_function_is_a_c_function) {
    lua_pushcfunction(state, NULL);
    cr_expect(lua_isfunction(state, 1) && lua_iscfunction(state, 1));
    cr_expect(lua_tocfunction(state, 1) == NULL);
}

Test(values, every_library_function_without_upvalues_equals_its_address) {
    lua_State *L = state;
    run(L, "local all = {(ipairs({})), (utf8.codes(''))} "
           "for _, library in pairs(package.loaded) do for _, f in pairs(library) do all[#all + 1] = f end end "
           "return all");
    cr_assert_gt(luaL_len(L, 1), 100);
    for (lua_Integer position = 1; lua_geti(L, 1, position) != LUA_TNIL; position++, lua_settop(L, 1)) {
        if (!lua_iscfunction(L, 2) || lua_getupvalue(L, 2, 1) != NULL) continue;
        lua_pushcfunction(L, lua_tocfunction(L, 2));
        cr_expect(lua_rawequal(L, 2, 3));
    }
}

Test(values, each_opening_of_the_math_library_has_its_own_generator) {
    lua_pushcfunction(state, luaopen_math);
    lua_call(state, 0, 1);
    lua_setglobal(state, "other");
    EXPECT_RESULTS(state,
                   "math.randomseed(7) other.randomseed(7) "
                   "return math.random(0) == other.random(0), other.random(99) == math.random(99)",
                   "true true");
}

// Hosts wrap library functions by taking their address and pushing or calling it again.
static int call_by_address(lua_State *L) {
    lua_CFunction function = lua_tocfunction(L, lua_upvalueindex(1));
    return function(L);
}

Test(values, library_functions_work_through_their_address) {
    lua_State *L = state;
    const char *names[] = {"next", "select", "pcall", "type", "rawget", "ipairs", "setmetatable", "tostring"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        lua_getglobal(L, names[index]);
        cr_assert(lua_iscfunction(L, -1), "%s", names[index]);
        lua_pushcfunction(L, lua_tocfunction(L, -1));
        cr_expect(lua_rawequal(L, -1, -2), "%s", names[index]);
        cr_expect_eq(lua_topointer(L, -1), lua_topointer(L, -2), "%s", names[index]);
        lua_pushcclosure(L, call_by_address, 1);
        lua_setglobal(L, names[index]);
        lua_pop(L, 1);
    }
    EXPECT_RESULTS(L, "return type(1), select(-1, pcall(next, {5})), rawget({7}, 1), pcall(error, 'e')",
                   "'number' 5 7 false 'e'");
    EXPECT_RESULTS(L, "for _, v in ipairs(setmetatable({8}, {})) do return tostring(v) end", "'8'");
    EXPECT_RESULTS(L, "local f = coroutine.wrap(function() return pcall(coroutine.yield, 1) end) return f(), f(2)",
                   "1 true 2");
}

Test(values, topointer_tells_objects_apart) {
    lua_State *L = state;
    run(L, "local t = {} return t, t, {}, print, function() end, coroutine.create(print), 'text', 1, true");
    cr_expect_eq(lua_topointer(L, 1), lua_topointer(L, 2));
    for (int first = 2; first <= 7; first++) {
        cr_expect_not_null(lua_topointer(L, first));
        for (int second = first + 1; second <= 7; second++) {
            cr_expect_neq(lua_topointer(L, first), lua_topointer(L, second));
        }
    }
    cr_expect_null(lua_topointer(L, 8));
    cr_expect_null(lua_topointer(L, 9));
    void *block = lua_newuserdata(L, 4);
    cr_expect_eq(lua_topointer(L, -1), block);
}

static int count_in_upvalue(lua_State *L) {
    lua_pushfstring(L, "%s+", lua_tostring(L, lua_upvalueindex(1)));
    lua_copy(L, -1, lua_upvalueindex(1));
    lua_pushinteger(L, lua_type(L, lua_upvalueindex(2)));
    lua_pushinteger(L, lua_type(L, lua_upvalueindex(256)));
    return 3;
}

Test(values, a_c_closure_keeps_what_it_stores_in_its_upvalues) {
    lua_State *L = state;
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, count_in_upvalue, 1);
    lua_setglobal(L, "count");
    EXPECT_RESULTS(L, "count() return count()", "'0++' -1 -1");
    lua_gc(L, LUA_GCGEN, 0, 0);
    EXPECT_RESULTS(L,
                   "for i = 1, 300 do count() collectgarbage 'step' local _ = ('y'):rep(i + 3) end "
                   "return count() == '0' .. ('+'):rep(303)",
                   "true");
}

static int read_first_and_last_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, lua_upvalueindex(255));
    return 2;
}

Test(values, a_c_closure_holds_up_to_255_upvalues) {
    lua_State *L = state;
    cr_assert(lua_checkstack(L, 255));
    for (int index = 1; index <= 255; index++) lua_pushinteger(L, index);
    lua_pushcclosure(L, read_first_and_last_upvalue, 255);
    lua_call(L, 0, 2);
    lua_pushcfunction(L, read_first_and_last_upvalue);
    lua_call(L, 0, 2);
    EXPECT_STACK(L, "1 255 nil nil");
}
