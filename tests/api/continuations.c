// Yields that cross C frames: lua_yieldk, lua_callk and lua_pcallk.
#include "support.h"

API_SUITE(continuations);

enum { CONTEXT = 77 };

// Returns the whole stack, then the status and the context.
static int report(lua_State *L, int status, lua_KContext context) {
    luaL_checkstack(L, 2, NULL);
    lua_pushinteger(L, status);
    lua_pushinteger(L, context);
    return lua_gettop(L);
}

static int yield_top_value(lua_State *L) {
    return lua_yieldk(L, 1, CONTEXT, report);
}

// The arguments are a value to keep, the number of results, a function and its arguments.
static int call_and_report(lua_State *L) {
    int result_count = (int)lua_tointeger(L, 2);
    lua_remove(L, 2);
    lua_callk(L, lua_gettop(L) - 2, result_count, CONTEXT, report);
    return report(L, LUA_OK, 0);
}

// The arguments are a message handler or nil, a function and its arguments.
static int pcall_and_report(lua_State *L) {
    int handler = lua_isnil(L, 1) ? 0 : 1;
    return report(L, lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, handler, CONTEXT, report), CONTEXT);
}

static lua_State *prepared_state(void) {
    lua_register(state, "yieldk", yield_top_value);
    lua_register(state, "callk", call_and_report);
    lua_register(state, "pcallk", pcall_and_report);
    run(state, "wrap, yield = coroutine.wrap, coroutine.yield");
    return state;
}

Test(continuations, after_yieldk_the_stack_holds_the_rest_and_the_new_values) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(function() return yieldk('kept', 'out') end) return f(), f('in', 2)",
                   "'out' 'kept' 'in' 2 1 77");
}

Test(continuations, callk_returns_normally_without_a_yield) {
    lua_State *L = prepared_state();
    EXPECT_RESULTS(L, "return wrap(callk)('kept', 1, math.abs, -3)", "'kept' 3 0 0");
    EXPECT_RESULTS(L, "return callk('kept', 1, math.abs, -3)", "'kept' 3 0 0");
}

Test(continuations, callk_adjusts_results_before_the_continuation) {
    lua_State *L = prepared_state();
    EXPECT_RESULTS(L, "local f = wrap(callk) f('kept', 3, yield) return f('a')", "'kept' 'a' nil nil 1 77");
    EXPECT_RESULTS(L, "local f = wrap(callk) f('kept', 0, yield) return f('a')", "'kept' 1 77");
    EXPECT_RESULTS(L, "local f = wrap(callk) f('kept', -1, function() return yield(), yield() end) f(1) return f(2, 3)",
                   "'kept' 1 2 3 1 77");
}

Test(continuations, a_continuation_may_receive_many_values) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(callk) f('kept', -1, yield) return select('#', f(table.unpack({}, 1, 5000)))",
                   "5003");
}

Test(continuations, pcallk_continues_with_yield_status_on_success) {
    lua_State *L = prepared_state();
    EXPECT_RESULTS(L, "local f = wrap(pcallk) f(nil, yield) return f('a', 'b')", "nil 'a' 'b' 1 77");
    EXPECT_RESULTS(L, "return wrap(pcallk)(nil, math.abs, -1)", "nil 1 0 77");
}

Test(continuations, pcallk_continues_with_the_error_status) {
    lua_State *L = prepared_state();
    EXPECT_RESULTS(L, "local f = wrap(pcallk) f(nil, function() error(yield(), 0) end) return f('late')",
                   "nil 'late' 2 77");
    EXPECT_RESULTS(L, "return wrap(pcallk)(nil, error, 'early')", "nil 'early' 2 77");
    EXPECT_RESULTS(L, "return pcallk(nil, error, 'main')", "nil 'main' 2 77");
}

Test(continuations, the_message_handler_survives_a_yield) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(pcallk) f(string.upper, function() error(yield(), 0) end) return f('late')",
                   "function 'LATE' 2 77");
}

Test(continuations, protection_ends_with_the_call) {
    EXPECT_RESULTS(prepared_state(),
                   "local c = coroutine.create(function() pcallk(string.upper, yield) error('after', 0) end) "
                   "coroutine.resume(c) return coroutine.resume(c)",
                   "false 'after'");
}

static int raise_in_continuation(lua_State *L, int status, lua_KContext context) {
    return luaL_error(L, "continuation %d %d", status, (int)context);
}

static int pcall_then_raise(lua_State *L) {
    return raise_in_continuation(L, lua_pcallk(L, 0, 0, 0, 1, raise_in_continuation), 1);
}

Test(continuations, an_error_in_a_continuation_goes_to_the_next_protected_call) {
    lua_State *L = prepared_state();
    lua_register(L, "raise_later", pcall_then_raise);
    EXPECT_RESULTS(L, "local f = wrap(pcall) f(raise_later, yield) return f()", "false 'continuation 1 1'");
    EXPECT_RESULTS(L, "return wrap(pcall)(raise_later, error)", "false 'continuation 2 1'");
}

Test(continuations, an_error_skips_the_continuation_of_callk) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(pcallk) f(nil, callk, 'inner', 0, function() error(yield(), 0) end) "
                   "return f('e')",
                   "nil 'e' 2 77");
}

Test(continuations, nested_frames_continue_innermost_first) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(callk) f('a', -1, pcall, pcallk, nil, callk, 'b', -1, yieldk, 'c', 0) "
                   "return f('d')",
                   "'a' true nil 'b' 'c' 'd' 1 77 1 77 1 77 1 77");
}

Test(continuations, variables_close_and_may_yield_while_an_error_unwinds) {
    EXPECT_RESULTS(prepared_state(),
                   "local f = wrap(pcallk) return f(nil, function() local x <close> = setmetatable({}, {__close = "
                   "function(_, e) error(yield(e), 0) end}) error('first', 0) end), f('second')",
                   "'first' nil 'second' 2 77");
}

static int count_down(lua_State *L, int status, lua_KContext remaining) {
    (void)status;
    if (remaining == 0) return 0;
    lua_settop(L, 0);
    lua_pushinteger(L, remaining + lua_tointeger(L, lua_upvalueindex(1)));
    return lua_yieldk(L, 1, remaining - 1, count_down);
}

static int start_counting_down(lua_State *L) {
    return count_down(L, LUA_OK, (lua_KContext)lua_tointeger(L, 1));
}

Test(continuations, a_continuation_may_yield_again_and_sees_its_upvalues) {
    lua_State *L = prepared_state();
    lua_pushinteger(L, 1);
    lua_pushcclosure(L, start_counting_down, 1);
    lua_setglobal(L, "count_down");
    EXPECT_RESULTS(L, "local sum = 0 for n in wrap(function() count_down(1000) end) do sum = sum + n end return sum",
                   "501500");
}

static int yield_with_wide_context(lua_State *L) {
    return lua_yieldk(L, 0, INTPTR_MIN + 1, report);
}

Test(continuations, the_context_is_as_wide_as_a_pointer) {
    lua_State *L = prepared_state();
    lua_register(L, "wide", yield_with_wide_context);
    run(L, "local f = wrap(wide) f() return f()");
    cr_expect_eq(lua_tointeger(L, 2), INTPTR_MIN + 1);
}

static int yield_arguments(lua_State *L) {
    return lua_yield(L, lua_gettop(L));
}

Test(continuations, a_c_function_may_yield_as_a_metamethod_or_iterator) {
    lua_State *L = prepared_state();
    lua_register(L, "pause", yield_arguments);
    EXPECT_RESULTS(L,
                   "local o = setmetatable({}, {__index = pause, __newindex = pause, __add = pause, __lt = pause, "
                   "__concat = pause, __len = pause, __call = pause, __close = pause}) "
                   "local f = wrap(function() local c <close> = o o.x = 1 for v in pause do "
                   "return v, o.x, o + 1, o < o, 'a' .. 'b' .. o, #o, (o()) end end) "
                   "f() for i = 1, 8 do f(i) end return f()",
                   "2 3 4 true 'a6' 7 8");
}

Test(continuations, an_error_that_pcallk_catches_sends_outer_calls_to_their_continuations) {
    lua_State *L = prepared_state();
    run(L, "function inner() return pcallk(nil, error, 'x') end");
    EXPECT_RESULTS(L, "return wrap(pcallk)(nil, inner)", "nil nil 'x' 2 77 1 77");
    EXPECT_RESULTS(L, "return wrap(callk)('kept', -1, inner)", "'kept' nil 'x' 2 77 1 77");
    // The outermost call may or may not keep its C frame, so its status is left out.
    EXPECT_RESULTS(L,
                   "local a, b, status = wrap(callk)('a', 2, function() pcall(type, 1) return callk('b', 0, inner) end)"
                   "return a, b, status",
                   "'a' 'b' 1");
}

Test(continuations, a_yield_after_a_caught_error_sends_every_outer_call_to_its_continuation) {
    lua_State *L = prepared_state();
    run(L, "function inner() pcallk(nil, error, 'x') yield() end "
           "function middle() pcall(type, 1) return callk('b', 0, inner) end");
    EXPECT_RESULTS(L, "local f = wrap(callk) f('a', -1, middle) return f()", "'a' 'b' 1 77 1 77");
}
