// Calls between C and Lua, errors and message handlers.
#include "support.h"

API_SUITE(calls);

static int return_arguments(lua_State *L) {
    return lua_gettop(L);
}

static int raise_first_argument(lua_State *L) {
    lua_settop(L, 1);
    return lua_error(L);
}

Test(calls, results_are_adjusted_to_the_count_asked_for) {
    lua_State *L = state;
    lua_register(L, "echo", return_arguments);
    const char *callees[] = {"return echo, 1, 2", "return function(...) return ... end, 1, 2",
                             "return function(a, b, c) return echo(a, b) end, 1, 2",
                             "return setmetatable({}, {__call = function(_, a, b) return a, b end}), 1, 2"};
    const char *expected[] = {"'under' 1 2", "'under'", "'under' 1", "'under' 1 2", "'under' 1 2 nil"};
    for (int callee = 0; callee < 4; callee++) {
        for (int count = LUA_MULTRET; count <= 3; count++) {
            lua_pushliteral(L, "under");
            run(L, callees[callee]);
            lua_call(L, 2, count);
            EXPECT_STACK(L, expected[count + 1]);
            lua_settop(L, 0);
        }
    }
}

Test(calls, the_stack_grows_to_hold_all_results) {
    lua_State *L = state;
    run(L, "return string.byte(('x'):rep(100000), 1, -1)");
    cr_expect_eq(lua_gettop(L), 100000);
    cr_expect_eq(lua_tointeger(L, 100000), 'x');
}

static int return_top_two(lua_State *L) {
    lua_pushliteral(L, "a");
    lua_pushliteral(L, "b");
    return 2;
}

Test(calls, only_the_topmost_values_are_returned) {
    lua_register(state, "two", return_top_two);
    EXPECT_RESULTS(state, "local x, y, z = two(1, 2, 3) return x, y, z, two()", "'a' 'b' nil 'a' 'b'");
}

Test(calls, pcall_leaves_one_error_object_of_any_type) {
    lua_State *L = state;
    const char *objects[] = {"return 'text'", "return 5", "return {}", "return nil", "return false"};
    for (int index = 0; index < 5; index++) {
        lua_pushcfunction(L, raise_first_argument);
        run(L, objects[index]);
        cr_expect_eq(lua_pcall(L, 1, 3, 0), LUA_ERRRUN);
    }
    EXPECT_STACK(L, "'text' 5 table nil false");
}

Test(calls, calling_a_non_function_is_an_error) {
    lua_pushinteger(state, 1);
    cr_expect_eq(lua_pcall(state, 0, 0, 0), LUA_ERRRUN);
    EXPECT_STACK(state, "'attempt to call a number value'");
}

Test(calls, the_handler_runs_before_the_stack_unwinds) {
    lua_State *L = state;
    run(L, "return function(e) return e .. ' with ' .. select(2, debug.getlocal(3, 1)) end,"
           "function(secret) error('failed', 0) end, 'local'");
    cr_expect_eq(lua_pcall(L, 1, 0, -3), LUA_ERRRUN);
    EXPECT_STACK(L, "function 'failed with local'");
}

Test(calls, an_inner_pcall_hides_errors_from_an_outer_handler) {
    lua_State *L = state;
    run(L, "return function(e) return 'handled ' .. e end,"
           "function() local _, e = pcall(error, 'inner') coroutine.resume(coroutine.create(error)) error(e, 0) end");
    cr_expect_eq(lua_pcall(L, 0, 0, 1), LUA_ERRRUN);
    EXPECT_STACK(L, "function 'handled inner'");
}

Test(calls, a_handler_that_always_fails_gives_its_own_status) {
    lua_State *L = state;
    run(L, "return function(e) error(e, 0) end, error, 'x'");
    cr_expect_eq(lua_pcall(L, 1, 0, 1), LUA_ERRERR);
    cr_expect_eq(lua_gettop(L), 2);
    EXPECT_RESULTS(L, "return pcall(error, 'still works')", "false 'still works'");
}

Test(calls, an_error_closes_the_upvalues_of_abandoned_frames) {
    lua_State *L = state;
    luaL_loadstring(L, "local kept = 'kept' function read() return kept end error()");
    cr_expect_eq(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
    EXPECT_RESULTS(L, "local a, b, c, d = 1, 2, 3, 4 return read()", "'kept'");
}

static int recurse_in_c(lua_State *L) {
    lua_pushcfunction(L, recurse_in_c);
    lua_call(L, 0, 0);
    return 0;
}

Test(calls, runaway_c_recursion_is_an_error_every_time) {
    for (int round = 0; round < 3; round++) EXPECT_ERROR(state, recurse_in_c, "C stack overflow");
}

Test(calls, runaway_lua_recursion_is_an_error_every_time) {
    lua_State *L = state;
    for (int round = 0; round < 2; round++) {
        run(L, "local function f() return 1 + f() end return f");
        cr_expect_eq(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
        cr_expect_not_null(strstr(lua_tostring(L, -1), "test:1: stack overflow"));
    }
}

Test(calls, many_caught_errors_do_not_use_up_the_c_depth) {
    lua_State *L = state;
    for (int round = 0; round < 1000; round++) {
        run(L, "return string.gsub, 'a', 'a', error");
        cr_assert_eq(lua_pcall(L, 3, 0, 0), LUA_ERRRUN);
        EXPECT_STACK(L, "'a'");
        lua_pop(L, 1);
    }
}

static int raise_formatted(lua_State *L) {
    return luaL_error(L, "%s %d%%", "about", 50);
}

static int push_locations(lua_State *L) {
    for (int level = 0; level <= 2; level++) luaL_where(L, level);
    luaL_where(L, 50);
    return 4;
}

Test(calls, errors_from_c_name_the_calling_line) {
    lua_register(state, "fail", raise_formatted);
    lua_register(state, "where", push_locations);
    EXPECT_RESULTS(state, "return pcall(function()\n fail() end)", "false 'test:2: about 50%'");
    EXPECT_RESULTS(state, "return pcall(fail)", "false 'about 50%'");
    EXPECT_RESULTS(state,
                   "local function f()\n local a, b, c, d = where() return a, b, c, d end\n"
                   "local a, b, c, d = f() return a, b, c, d",
                   "'' 'test:2: ' 'test:3: ' ''");
}

static int call_on_another_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    run(thread, "return error, 'caught there'");
    lua_pushinteger(L, lua_pcall(thread, 1, 0, 0));
    lua_xmove(thread, L, 1);
    lua_pushinteger(L, lua_status(thread));
    return 3;
}

Test(calls, any_idle_thread_can_run_a_protected_call) {
    lua_register(state, "elsewhere", call_on_another_thread);
    EXPECT_RESULTS(state, "return elsewhere()", "2 'caught there' 0");
    EXPECT_RESULTS(state, "return coroutine.wrap(elsewhere)()", "2 'caught there' 0");
}

// Event loops keep the main thread and run callbacks on it, even while it is busy resuming a coroutine.
static int call_back_on_main_thread(lua_State *L) {
    lua_xmove(L, state, 1);
    int status = lua_pcall(state, 0, 1, 0);
    lua_pushinteger(L, status);
    lua_xmove(state, L, 1);
    return 2;
}

Test(calls, a_coroutine_can_call_back_on_the_thread_that_resumed_it) {
    lua_register(state, "on_main", call_back_on_main_thread);
    run(state, "function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end");
    EXPECT_RESULTS(state,
                   "local a = 'a' local b, c = coroutine.wrap(function() "
                   "return on_main(function() return deep(5000) end) end)() return a, b, c",
                   "'a' 0 5000");
    EXPECT_RESULTS(state,
                   "return coroutine.resume(coroutine.create(function() "
                   "return on_main(function() error('e', 0) end) end))",
                   "true 2 'e'");
    EXPECT_RESULTS(state, "return coroutine.wrap(function() return on_main(coroutine.yield) end)()",
                   "2 'attempt to yield from outside a coroutine'");
}

static int raise_on_an_idle_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushliteral(thread, "from the idle thread");
    return lua_error(thread);
}

Test(calls, an_error_on_an_unprotected_thread_reaches_the_main_thread) {
    EXPECT_ERROR(state, raise_on_an_idle_thread, "from the idle thread");
    EXPECT_RESULTS(state, "return 1", "1");
}
