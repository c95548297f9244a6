// Indices, and moving values around the stack.
#include "support.h"

API_SUITE(stack);

Test(stack, settop_fills_with_nil_and_drops) {
    lua_State *L = state;
    cr_expect_eq(lua_gettop(L), 0);
    run(L, "return 1, 2, 3");
    lua_settop(L, -2);
    EXPECT_STACK(L, "1 2");
    lua_settop(L, 4);
    EXPECT_STACK(L, "1 2 nil nil");
    lua_settop(L, -1);
    lua_pop(L, 3);
    EXPECT_STACK(L, "1");
}

Test(stack, absindex_keeps_positive_and_pseudo_indices) {
    lua_State *L = state;
    lua_settop(L, 3);
    cr_expect_eq(lua_absindex(L, -1), 3);
    cr_expect_eq(lua_absindex(L, -3), 1);
    cr_expect_eq(lua_absindex(L, 7), 7);
    cr_expect_eq(lua_absindex(L, LUA_REGISTRYINDEX), LUA_REGISTRYINDEX);
    cr_expect_eq(lua_absindex(L, lua_upvalueindex(2)), lua_upvalueindex(2));
}

Test(stack, rotate_turns_both_ways) {
    lua_State *L = state;
    run(L, "return 1, 2, 3, 4, 5");
    lua_rotate(L, 2, 1);
    EXPECT_STACK(L, "1 5 2 3 4");
    lua_rotate(L, -4, -1);
    EXPECT_STACK(L, "1 2 3 4 5");
    lua_rotate(L, 1, 3);
    EXPECT_STACK(L, "3 4 5 1 2");
    lua_rotate(L, 1, -3);
    lua_rotate(L, 1, 0);
    lua_rotate(L, 1, 5);
    lua_rotate(L, 1, -5);
    lua_rotate(L, -1, 1);
    EXPECT_STACK(L, "1 2 3 4 5");
}

Test(stack, the_manuals_example_of_moves) {
    lua_State *L = state;
    run(L, "return 10, 20, 30, 40, 50");
    lua_pushvalue(L, 3);
    lua_pushvalue(L, -1);
    lua_remove(L, -3);
    lua_remove(L, 6);
    EXPECT_STACK(L, "10 20 30 40 30");
    lua_insert(L, 1);
    lua_insert(L, -1);
    lua_replace(L, 2);
    EXPECT_STACK(L, "30 40 20 30");
    lua_copy(L, 2, -1);
    EXPECT_STACK(L, "30 40 20 40");
}

Test(stack, an_index_past_the_top_has_no_value) {
    lua_State *L = state;
    run(L, "return 1, 'stale'");
    lua_pop(L, 1);
    cr_expect_eq(lua_type(L, 2), LUA_TNONE);
    cr_expect(lua_isnone(L, 10) && lua_isnoneornil(L, 2) && !lua_isnil(L, 2));
    cr_expect(!lua_toboolean(L, 2) && !lua_isstring(L, 2) && !lua_isnumber(L, 2) && !lua_isuserdata(L, 2));
    cr_expect_null(lua_tostring(L, 2));
    cr_expect_null(lua_topointer(L, 2));
    cr_expect_eq(lua_rawlen(L, 2), 0);
    cr_expect_eq(lua_getmetatable(L, 2), 0);
    lua_pushvalue(L, 2);
    EXPECT_STACK(L, "1 nil");
}

Test(stack, checkstack_grows_and_keeps_values) {
    lua_State *L = state;
    enum { COUNT = 200000 };
    lua_pushliteral(L, "bottom");
    cr_assert(lua_checkstack(L, COUNT));
    lua_gc(L, LUA_GCCOLLECT); // must not take back what was promised
    for (int index = 0; index < COUNT; index++) lua_pushinteger(L, index);
    cr_expect_eq(lua_tointeger(L, COUNT + 1), COUNT - 1);
    EXPECT_TEXT(lua_tostring(L, 1), "bottom");
}

Test(stack, checkstack_refuses_too_much_without_harm) {
    lua_State *L = state;
    cr_expect(lua_checkstack(L, 0));
    cr_expect_not(lua_checkstack(L, LUAI_MAXSTACK + 1));
    cr_expect_not(lua_checkstack(L, INT32_MAX));
    EXPECT_RESULTS(L, "return 1 + 1", "2");
}

Test(stack, checkstack_reports_lack_of_memory_without_raising) {
    lua_State *L = state;
    accounts.is_rationed = true;
    cr_expect_not(lua_checkstack(L, 500000));
    accounts.is_rationed = false;
    cr_expect(lua_checkstack(L, 500000));
}

static int fill_promised_room_and_recurse(lua_State *L) {
    lua_Integer depth = lua_tointeger(L, 1);
    for (int index = 0; index < LUA_MINSTACK - 2; index++) lua_pushinteger(L, depth);
    if (depth > 0) {
        lua_pushcfunction(L, fill_promised_room_and_recurse);
        lua_pushinteger(L, depth - 1);
        lua_call(L, 1, 0);
    }
    cr_expect_eq(lua_gettop(L), LUA_MINSTACK - 1);
    for (int index = 1; index < LUA_MINSTACK; index++) cr_assert_eq(lua_tointeger(L, index), depth);
    return 0;
}

Test(stack, every_c_function_gets_twenty_free_slots) {
    lua_pushinteger(state, 150);
    EXPECT_ERROR(state, fill_promised_room_and_recurse, "no error");
}

static int ask_for_room_then_call(lua_State *L) {
    luaL_checkstack(L, 5000, NULL);
    run(L, "collectgarbage() collectgarbage()");
    for (int index = 0; index < 5000; index++) lua_pushinteger(L, index);
    return 5000;
}

Test(stack, promised_room_survives_a_nested_collection) {
    lua_register(state, "many", ask_for_room_then_call);
    EXPECT_RESULTS(state, "return select('#', many()), (select(-1, many()))", "5000 4999");
}

static int ask_for_too_much(lua_State *L) {
    luaL_checkstack(L, LUAI_MAXSTACK + 1, lua_tostring(L, 1));
    return 0;
}

Test(stack, the_auxiliary_check_raises) {
    EXPECT_ERROR(state, ask_for_too_much, "stack overflow");
    lua_pushliteral(state, "too many rows");
    EXPECT_ERROR(state, ask_for_too_much, "stack overflow (too many rows)");
}

Test(stack, xmove_moves_in_order) {
    lua_State *L = state;
    lua_State *thread = lua_newthread(L);
    run(L, "return 1, 'two', 3.0");
    lua_xmove(L, thread, 2);
    lua_xmove(L, thread, 0);
    lua_xmove(thread, thread, 1);
    EXPECT_STACK(L, "thread 1");
    EXPECT_STACK(thread, "'two' 3.0");
}

Test(stack, values_on_an_old_threads_stack_stay_alive) {
    lua_State *L = state;
    lua_State *thread = lua_newthread(L);
    for (int mode = 0; mode < 2; mode++) {
        lua_gc(L, mode ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
        lua_gc(L, LUA_GCCOLLECT);
        for (int round = 0; round < 200; round++) {
            lua_pushfstring(L, "moved %d", round);
            lua_xmove(L, thread, 1);
            lua_pushfstring(thread, "pushed %d", round);
            for (int step = 0; step < 3; step++) lua_gc(L, LUA_GCSTEP, 0);
            run(L, "for i = 1, 20 do local _ = 'filler ' .. i end");
            char expected[64];
            snprintf(expected, sizeof expected, "'moved %d' 'pushed %d'", round, round);
            EXPECT_STACK(thread, expected);
            lua_settop(thread, 0);
        }
    }
}

static int replace_arguments(lua_State *L) {
    int count = lua_gettop(L);
    lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    for (int index = 1; index <= count; index++) lua_pushinteger(L, index);
    return count;
}

Test(stack, a_function_keeps_the_room_of_the_arguments_that_it_pops) {
    lua_register(state, "replace", replace_arguments);
    run(state, "function list(n) if n > 0 then return n, list(n - 1) end end");
    EXPECT_RESULTS(state, "return select(-1, replace(list(3000)))", "3000");
    EXPECT_RESULTS(state, "return select(-1, (function() return replace(list(3000)) end)())", "3000");
    EXPECT_RESULTS(state, "return coroutine.wrap(function() return select(-1, replace(list(250))) end)()", "250");
}

// Reserves as many slots as its first argument says, calls the rest, and then uses them.
static int reserve_around_call(lua_State *L) {
    int count = (int)lua_tointeger(L, 1);
    luaL_checkstack(L, count, NULL);
    lua_call(L, lua_gettop(L) - 2, 0);
    lua_gc(L, LUA_GCCOLLECT);
    for (int index = 1; index <= count; index++) lua_pushinteger(L, index);
    return 1;
}

Test(stack, reserved_room_outlasts_the_reservations_of_inner_calls) {
    lua_register(state, "reserve", reserve_around_call);
    EXPECT_RESULTS(state, "return reserve(50000, reserve, 30, reserve, 5000, collectgarbage)", "50000");
    EXPECT_RESULTS(state, "return reserve(30, reserve, 50000, reserve, 30, collectgarbage)", "30");
}

Test(stack, reserved_room_is_given_back_after_its_call) {
    lua_register(state, "reserve", reserve_around_call);
    EXPECT_RESULTS(state, "reserve(500000, os.time) collectgarbage() return collectgarbage('count') < 1000", "true");
}

Test(stack, the_text_of_a_string_that_was_just_popped_can_be_pushed) {
    lua_State *L = state;
    enum { LENGTH = 300000 };
    static char expected[LENGTH + 1];
    memset(expected, 'x', LENGTH);
    for (int round = 0; round < 60; round++) {
        lua_gc(L, round < 30 ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
        const char *text = lua_pushstring(L, expected);
        lua_pop(L, 1);
        text = round % 2 ? lua_pushfstring(L, "%s", text) : lua_pushlstring(L, text, LENGTH);
        cr_assert(strcmp(text, expected) == 0);
        lua_pop(L, 1);
    }
}
