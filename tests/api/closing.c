// To-be-closed slots in C frames.
#include "support.h"

API_SUITE(closing);

// closable(name) logs "name(error)" when it is closed.
static lua_State *prepared_state(void) {
    run(state, "log = '' function closable(name, action) return setmetatable({}, {__close = function(_, e) "
               "log = log .. name .. '(' .. tostring(e) .. ')' if action then action(name, 0) end end}) end");
    return state;
}

static void mark_arguments(lua_State *L) {
    for (int index = 1; index <= lua_gettop(L); index++) lua_toclose(L, index);
}

static int close_on_return(lua_State *L) {
    mark_arguments(L);
    lua_pushliteral(L, "one");
    lua_pushliteral(L, "two");
    return 2;
}

static int close_on_error(lua_State *L) {
    mark_arguments(L);
    lua_pushliteral(L, "boom");
    return lua_error(L);
}

Test(closing, returning_closes_in_reverse_and_keeps_the_results) {
    lua_State *L = prepared_state();
    lua_register(L, "f", close_on_return);
    EXPECT_RESULTS(L, "local a, b, c = f(closable 'a', nil, false, closable 'b') return a, b, c, log",
                   "'one' 'two' nil 'b(nil)a(nil)'");
    EXPECT_RESULTS(L, "return f(closable('deep', function() string.rep('x', 9999):byte(1, -1) end))", "'one' 'two'");
}

Test(closing, an_error_is_passed_on_and_may_be_replaced) {
    lua_State *L = prepared_state();
    lua_register(L, "f", close_on_error);
    EXPECT_RESULTS(L, "local _, e = pcall(f, closable 'a', closable('b', error)) return e, log", "'b' 'b(boom)a(b)'");
}

Test(closing, settop_closes_what_it_removes) {
    lua_State *L = prepared_state();
    run(L, "return closable 'a', closable 'b', closable 'c'");
    mark_arguments(L);
    lua_pop(L, 2);
    run(L, "return log");
    EXPECT_STACK(L, "table 'c(nil)b(nil)'");
    EXPECT_RESULTS(L, "return log", "'c(nil)b(nil)a(nil)'");
}

Test(closing, settop_survives_a_method_that_moves_the_stack) {
    WRONG_IN_5_4_4("lua_settop keeps a pointer into the old stack");
    lua_State *L = prepared_state();
    run(L, "return 1, closable('a', function() string.rep('x', 99999):byte(1, -1) end)");
    lua_toclose(L, 2);
    lua_settop(L, 1);
    EXPECT_STACK(L, "1");
}

Test(closing, closeslot_closes_once_and_leaves_nil) {
    lua_State *L = prepared_state();
    run(L, "return closable 'a', 'above'");
    lua_toclose(L, -2);
    lua_closeslot(L, -2);
    EXPECT_STACK(L, "nil 'above'");
    EXPECT_RESULTS(L, "return log", "'a(nil)'");
}

Test(closing, a_value_without_the_metamethod_is_refused) {
    lua_newtable(state);
    EXPECT_ERROR(state, close_on_return, "variable '(C temporary)' got a non-closable value");
}

Test(closing, a_method_may_yield_when_the_function_returns) {
    lua_State *L = prepared_state();
    lua_register(L, "f", close_on_return);
    EXPECT_RESULTS(L,
                   "local g = coroutine.wrap(function() return f(closable('a', coroutine.yield), "
                   "closable('b', coroutine.yield)) end) return g(), g(), g()",
                   "'b' 'a' 'one' 'two'");
}

static int pop_marked_arguments(lua_State *L) {
    mark_arguments(L);
    lua_settop(L, 0);
    return 0;
}

Test(closing, a_method_may_not_yield_inside_settop) {
    lua_State *L = prepared_state();
    lua_register(L, "f", pop_marked_arguments);
    EXPECT_RESULTS(L, "return coroutine.resume(coroutine.create(f), closable('a', coroutine.yield))",
                   "false 'attempt to yield across a C-call boundary'");
}

static int yield_with_marked_arguments(lua_State *L) {
    mark_arguments(L);
    return lua_yield(L, 0);
}

Test(closing, a_slot_stays_open_across_a_yield) {
    lua_State *L = prepared_state();
    lua_register(L, "f", yield_with_marked_arguments);
    EXPECT_RESULTS(L, "local g = coroutine.wrap(f) g(closable 'a') local before = log return before, g(5), log",
                   "'' 5 'a(nil)'");
    EXPECT_RESULTS(L, "local c = coroutine.create(f) coroutine.resume(c, closable 'b') return coroutine.close(c), log",
                   "true 'a(nil)b(nil)'");
}

static int close_count;

static int count_close(lua_State *L) {
    (void)L;
    close_count++;
    return 0;
}

Test(closing, closing_the_state_closes_the_main_threads_slots) {
    lua_State *L = prepared_state();
    lua_register(L, "count", count_close);
    run(L, "return closable('a', count), closable('b', error)");
    mark_arguments(L);
    lua_close(L);
    state = NULL;
    cr_expect_eq(close_count, 1);
}

Test(closing, slots_may_lie_far_apart) {
    lua_State *L = prepared_state();
    cr_assert(lua_checkstack(L, 200010));
    run(L, "return closable 'low'");
    lua_toclose(L, -1);
    lua_settop(L, 200000);
    run(L, "return closable 'high'");
    lua_toclose(L, -1);
    EXPECT_RESULTS(L, "return log", "'high(nil)low(nil)'");
}
