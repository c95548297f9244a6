// Looking at frames, locals and upvalues.
#include "support.h"

API_SUITE(debug);

static lua_Debug seen;
static char seen_name[64];

// inspect(level) fills `seen`.
static int inspect(lua_State *L) {
    cr_assert(lua_getstack(L, (int)lua_tointeger(L, 1), &seen));
    cr_assert(lua_getinfo(L, "nSltur", &seen));
    snprintf(seen_name, sizeof seen_name, "%s %s", seen.namewhat, seen.name ? seen.name : "(none)");
    return 0;
}

static lua_State *prepared_state(void) {
    lua_gc(state, LUA_GCSTOP); // `seen` points into strings
    lua_register(state, "inspect", inspect);
    return state;
}

Test(debug, there_is_no_frame_outside_a_call) {
    lua_Debug frame;
    cr_expect_eq(lua_getstack(state, 0, &frame), 0);
    cr_expect_eq(lua_getstack(state, -1, &frame), 0);
}

Test(debug, a_lua_frame) {
    run(prepared_state(), "local up\nlocal function f(a, b, ...)\n up = 1\n inspect(1)\nend\nf()");
    EXPECT_TEXT(seen_name, "local f");
    EXPECT_TEXT(seen.what, "Lua");
    EXPECT_TEXT(seen.source, "=test");
    EXPECT_TEXT(seen.short_src, "test");
    cr_expect_eq(seen.srclen, 5);
    cr_expect(seen.currentline == 4 && seen.linedefined == 2 && seen.lastlinedefined == 5);
    cr_expect(seen.nups == 2 && seen.nparams == 2 && seen.isvararg && !seen.istailcall);
    cr_expect(seen.ftransfer == 0 && seen.ntransfer == 0);
}

Test(debug, a_c_frame) {
    run(prepared_state(), "inspect(0)");
    EXPECT_TEXT(seen_name, "global inspect");
    EXPECT_TEXT(seen.what, "C");
    EXPECT_TEXT(seen.source, "=[C]");
    EXPECT_TEXT(seen.short_src, "[C]");
    cr_expect(seen.currentline == -1 && seen.linedefined == -1 && seen.lastlinedefined == -1);
    cr_expect(seen.nups == 0 && seen.nparams == 0 && seen.isvararg);
}

Test(debug, a_main_chunk_and_a_tail_call) {
    run(prepared_state(), "inspect(1)");
    EXPECT_TEXT(seen.what, "main");
    cr_expect(seen.linedefined == 0 && seen.isvararg);
    run(state, "local function f() inspect(1) end local function g() return f() end g()");
    cr_expect(seen.istailcall);
    EXPECT_TEXT(seen_name, " (none)");
}

Test(debug, a_function_is_named_by_its_call_site) {
    const char *cases[][2] = {
        {"local t = {f = inspect} t.f(0)", "field f"},
        {"local t = {m = function() inspect(1) end} t:m()", "method m"},
        {"local f = inspect; (function() f(0) end)()", "upvalue f"},
        {"for _ in inspect, 0 do end", "for iterator for iterator"},
        {"local _ = setmetatable({}, {__add = function() inspect(1) end}) + 1", "metamethod add"},
        {"pcall(inspect, 0)", " (none)"},
        {"pcall(inspect, 1)", "global pcall"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        run(prepared_state(), cases[index][0]);
        EXPECT_TEXT(seen_name, cases[index][1]);
    }
}

Test(debug, a_function_on_the_stack_is_popped_and_described) {
    lua_State *L = state;
    lua_Debug information;
    run(L, "return function(a)\n a = 1\n\n return a\nend");
    cr_assert(lua_getinfo(L, ">LflnS", &information));
    EXPECT_STACK(L, "function table");
    cr_expect(information.currentline == -1 && information.name == NULL && information.lastlinedefined == 5);
    lua_setglobal(L, "lines");
    EXPECT_RESULTS(L, "return lines[1], lines[2], lines[3], lines[4], lines[5]", "nil true nil true true");
    lua_getglobal(L, "print");
    cr_assert(lua_getinfo(L, ">L", &information));
    EXPECT_STACK(L, "nil");
}

Test(debug, an_unknown_option_fails_but_the_others_are_served) {
    lua_Debug information;
    lua_getglobal(state, "print");
    cr_expect_eq(lua_getinfo(state, ">XSf", &information), 0);
    EXPECT_TEXT(information.what, "C");
    EXPECT_STACK(state, "function");
}

static int keep_frame_while_the_stack_moves(lua_State *L) {
    lua_Debug frame;
    cr_assert(lua_getstack(L, 1, &frame));
    cr_assert(lua_checkstack(L, 100000));
    lua_pushstring(L, lua_getlocal(L, &frame, 1));
    return 2;
}

Test(debug, a_frame_handle_survives_stack_growth) {
    lua_register(state, "f", keep_frame_while_the_stack_moves);
    EXPECT_RESULTS(state, "local mine = 5 local a, b = f() return a, b", "5 'mine'");
}

// local_at(level, n) returns the value and the name, or only nil.
static int local_at(lua_State *L) {
    lua_Debug frame;
    cr_assert(lua_getstack(L, (int)lua_tointeger(L, 1), &frame));
    lua_pushstring(L, lua_getlocal(L, &frame, (int)lua_tointeger(L, 2)));
    return lua_gettop(L) - 2;
}

// set_local(n, value) returns the name and how many arguments are left.
static int set_local(lua_State *L) {
    lua_Debug frame;
    cr_assert(lua_getstack(L, 1, &frame));
    const char *name = lua_setlocal(L, &frame, (int)lua_tointeger(L, 1));
    int remaining = lua_gettop(L);
    lua_pushstring(L, name);
    lua_pushinteger(L, remaining);
    return 2;
}

Test(debug, locals_varargs_and_temporaries_can_be_read) {
    lua_register(state, "at", local_at);
    run(state,
        "function f(n, ...) do local gone end local x = 'x' local value, name = at(1, n) return value, name end");
    EXPECT_RESULTS(state, "return f(2)", "'x' 'x'");
    EXPECT_RESULTS(state, "return f(3)", "nil nil");
    EXPECT_RESULTS(state, "return f(0)", "nil nil");
    EXPECT_RESULTS(state, "return f(-2, 'a', 'b')", "'b' '(vararg)'");
    EXPECT_RESULTS(state, "return f(-3, 'a', 'b')", "nil nil");
    EXPECT_RESULTS(state, "return at(0, 2)", "2 '(C temporary)'");
}

Test(debug, setlocal_pops_only_when_there_is_such_a_local) {
    lua_register(state, "set", set_local);
    EXPECT_RESULTS(state, "local x = 1 local name, left = set(1, 'new') return x, name, left", "'new' 'x' 1");
    EXPECT_RESULTS(state, "local name, left = set(9, 'new') return name, left", "nil 2");
    EXPECT_RESULTS(state, "return (function(...) set(-1, 'new') return ... end)('old', 2)", "'new' 2");
}

Test(debug, parameter_names_need_no_frame) {
    lua_State *L = state;
    run(L, "return function(first, second) local third end");
    EXPECT_TEXT(lua_getlocal(L, NULL, 2), "second");
    cr_expect_null(lua_getlocal(L, NULL, 3));
    EXPECT_STACK(L, "function");
    lua_getglobal(L, "print");
    cr_expect_null(lua_getlocal(L, NULL, 1));
}

Test(debug, upvalues_of_lua_and_c_closures) {
    lua_State *L = state;
    run(L, "local a, b = 1, 2 return function() return b, a end, 'c'");
    lua_pushcclosure(L, inspect, 1);
    EXPECT_TEXT(lua_getupvalue(L, 1, 1), "b");
    EXPECT_TEXT(lua_setupvalue(L, 2, 1), "");
    EXPECT_TEXT(lua_getupvalue(L, 2, 1), "");
    EXPECT_TEXT(lua_setupvalue(L, 1, 2), "a");
    cr_expect_null(lua_getupvalue(L, 1, 3));
    cr_expect_null(lua_getupvalue(L, 2, 0));
    cr_expect_null(lua_setupvalue(L, 2, 2));
    lua_pop(L, 1);
    lua_call(L, 0, 2);
    EXPECT_STACK(L, "2 2");
}

Test(debug, upvalue_identity_shows_sharing_and_join_makes_it) {
    lua_State *L = state;
    run(L, "local a, b = 'a', 'b' return function() return a end, function() return b, a end, 1, 2");
    lua_pushcclosure(L, inspect, 2);
    cr_expect_eq(lua_upvalueid(L, 1, 1), lua_upvalueid(L, 2, 2));
    cr_expect_neq(lua_upvalueid(L, 1, 1), lua_upvalueid(L, 2, 1));
    cr_expect_neq(lua_upvalueid(L, 3, 1), lua_upvalueid(L, 3, 2));
    cr_expect_null(lua_upvalueid(L, 1, 2));
    cr_expect_null(lua_upvalueid(L, 3, 3));
    lua_upvaluejoin(L, 1, 1, 2, 1);
    cr_expect_eq(lua_upvalueid(L, 1, 1), lua_upvalueid(L, 2, 1));
    lua_settop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    lua_call(L, 0, 1);
    EXPECT_STACK(L, "'b'");
}

Test(debug, a_chunks_environment_can_be_replaced_between_runs) {
    lua_State *L = state;
    luaL_loadstring(L, "return name");
    const char *environments[] = {"return {name = 1}", "return {other = 0, name = 2}", "return {}"};
    for (int index = 0; index < 3; index++) {
        run(L, environments[index]);
        EXPECT_TEXT(lua_setupvalue(L, 1, 1), "_ENV");
        lua_pushvalue(L, 1);
        lua_call(L, 0, 1);
    }
    EXPECT_STACK(L, "function 1 2 nil");
}

static int push_traceback(lua_State *L) {
    luaL_traceback(L, L, lua_tostring(L, 1), (int)lua_tointeger(L, 2));
    return 1;
}

Test(debug, a_traceback_starts_at_the_given_level) {
    lua_register(state, "trace", push_traceback);
    EXPECT_RESULTS(state, "return (trace('why', 0))",
                   "'why\nstack traceback:\n\t[C]: in function 'trace'\n\ttest:1: in main chunk'");
    EXPECT_RESULTS(state, "local function f() return (trace(nil, 1)) end return f()",
                   "'stack traceback:\n\ttest:1: in function <test:1>\n\t(...tail calls...)'");
    EXPECT_RESULTS(state, "return (trace(nil, 9))", "'stack traceback:'");
}
