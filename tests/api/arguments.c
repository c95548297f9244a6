// The auxiliary library's argument checks and their messages.
#include "support.h"

API_SUITE(arguments);

static int check_required(lua_State *L) {
    size_t length;
    lua_Integer integer = luaL_checkinteger(L, 1);
    lua_Number number = luaL_checknumber(L, 2);
    const char *text = luaL_checklstring(L, 3, &length);
    luaL_checktype(L, 4, LUA_TTABLE);
    luaL_checkany(L, 5);
    lua_pushfstring(L, "%I %f %s %d", (LUAI_UACINT)integer, number, text, (int)length);
    return 1;
}

Test(arguments, required_arguments_are_converted) {
    lua_register(state, "f", check_required);
    EXPECT_RESULTS(state, "return f('0x10', '2', 345, {}, nil), f(3.0, 1, 'a\\0b', {}, false)",
                   "'16 2.0 345 3' '3 1.0 a 3'");
}

static void expect_complaint(const char *call, const char *expected) {
    lua_settop(state, 0);
    run(state, lua_pushfstring(state, "return select(2, pcall(function() %s end))", call));
    EXPECT_TEXT(lua_tostring(state, 2), lua_pushfstring(state, "test:1: %s", expected));
}

Test(arguments, each_check_has_its_message) {
    lua_register(state, "f", check_required);
    expect_complaint("f()", "bad argument #1 to 'f' (number expected, got no value)");
    expect_complaint("f(1.5)", "bad argument #1 to 'f' (number has no integer representation)");
    expect_complaint("f('1.5')", "bad argument #1 to 'f' (number has no integer representation)");
    expect_complaint("f(1, 'x')", "bad argument #2 to 'f' (number expected, got string)");
    expect_complaint("f(1, 1, nil)", "bad argument #3 to 'f' (string expected, got nil)");
    expect_complaint("f(1, 1, '', io.stdin)", "bad argument #4 to 'f' (table expected, got FILE*)");
    expect_complaint("f(1, 1, '', {})", "bad argument #5 to 'f' (value expected)");
    lua_pushlightuserdata(state, NULL);
    lua_setglobal(state, "pointer");
    expect_complaint("f(pointer)", "bad argument #1 to 'f' (number expected, got light userdata)");
}

static int check_optional(lua_State *L) {
    size_t length = 99;
    size_t absent_length = 99;
    lua_Integer integer = luaL_optinteger(L, 1, -1);
    lua_Number number = luaL_optnumber(L, 2, 0.5);
    const char *text = luaL_optlstring(L, 3, "default", &length);
    cr_expect_null(luaL_optlstring(L, 4, NULL, &absent_length));
    cr_expect_eq(absent_length, 0);
    lua_pushfstring(L, "%I %f %s %d", (LUAI_UACINT)integer, number, text, (int)length);
    return 1;
}

Test(arguments, defaults_replace_only_nil_and_absence) {
    lua_register(state, "f", check_optional);
    EXPECT_RESULTS(state, "return f(), f(nil, nil, nil), f(1, 2, 3)",
                   "'-1 0.5 default 7' '-1 0.5 default 7' '1 2.0 3 1'");
    expect_complaint("f(false)", "bad argument #1 to 'f' (number expected, got boolean)");
    expect_complaint("f(nil, {})", "bad argument #2 to 'f' (number expected, got table)");
    expect_complaint("f(nil, nil, true)", "bad argument #3 to 'f' (string expected, got boolean)");
}

static int check_options(lua_State *L) {
    static const char *const colours[] = {"red", "green", NULL};
    int first = luaL_checkoption(L, 1, NULL, colours);
    lua_pushinteger(L, first * 10 + luaL_checkoption(L, 2, "green", colours));
    return 1;
}

Test(arguments, an_option_is_one_of_a_list) {
    lua_register(state, "f", check_options);
    EXPECT_RESULTS(state, "return f 'red', f('green', 'red')", "1 10");
    expect_complaint("f 'blue'", "bad argument #1 to 'f' (invalid option 'blue')");
    expect_complaint("f()", "bad argument #1 to 'f' (string expected, got no value)");
}

static int reject_last_argument(lua_State *L) {
    return luaL_argerror(L, lua_gettop(L), "unwanted");
}

static int demand_widget(lua_State *L) {
    return luaL_typeerror(L, 1, "widget");
}

Test(arguments, a_method_call_does_not_count_self) {
    lua_register(state, "f", reject_last_argument);
    lua_register(state, "g", demand_widget);
    expect_complaint("local o = {m = f} o:m(1)", "bad argument #1 to 'm' (unwanted)");
    expect_complaint("local o = {m = f} o:m()", "calling 'm' on bad self (unwanted)");
    expect_complaint("g(setmetatable({}, {__name = 'Gadget'}))",
                     "bad argument #1 to 'g' (widget expected, got Gadget)");
    expect_complaint("g(setmetatable({}, {__name = 1}))", "bad argument #1 to 'g' (widget expected, got table)");
}

Test(arguments, a_function_without_a_call_site_is_named_from_its_module) {
    lua_State *L = state;
    lua_pushnil(L);
    EXPECT_ERROR(L, reject_last_argument, "bad argument #1 to '?' (unwanted)");
    run(L, "package.loaded.kit = {} return package.loaded.kit");
    lua_pushcfunction(L, reject_last_argument);
    lua_setfield(L, 1, "tool");
    EXPECT_ERROR(L, reject_last_argument, "bad argument #1 to 'kit.tool' (unwanted)");
}
