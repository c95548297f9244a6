// What a build with LUA_USE_APICHECK says of each kind of misuse, and that it lets the limits themselves pass.
#include "support.h"

#ifdef LUA_USE_APICHECK

API_SUITE(misuse);

// Defines a test that runs the statements in a C function without arguments, which returns nothing.
#define OUTCOME(name, expected, ...)         \
    static int name(lua_State *L) {          \
        __VA_ARGS__;                         \
        return 0;                            \
    }                                        \
    Test(misuse, name) {                     \
        EXPECT_ERROR(state, name, expected); \
    }
#define MISUSE(name, expected, ...) OUTCOME(name, "API misuse in " expected, __VA_ARGS__)
#define ALLOWED(name, ...) OUTCOME(name, "no error", __VA_ARGS__)

#define FULL "stack overflow (needs 1 free slots, has 0); call lua_checkstack first"

static void push_integers(lua_State *L, int count) {
    for (int integer = 0; integer < count; integer++) lua_pushinteger(L, integer);
}

static lua_State *push_resumed(lua_State *L, const char *source) {
    lua_State *thread = lua_newthread(L);
    int count = 0;
    luaL_loadstring(thread, source);
    lua_resume(thread, L, 0, &count);
    return thread;
}

static void push_to_be_closed(lua_State *L) {
    run(L, "return setmetatable({}, {__close = function() end})");
    lua_toclose(L, -1);
}

static int ask_for_room(lua_State *L) {
    luaL_checkstack(L, 500, NULL);
    return 0;
}

static int push_21(lua_State *L) {
    push_integers(L, 21);
    return 0;
}

static int return_too_many(lua_State *L) {
    lua_pushnil(L);
    return 2;
}

static int continue_with_too_many(lua_State *L, int status, lua_KContext context) {
    (void)status;
    (void)context;
    return return_too_many(L);
}

static int yield_then_return_too_many(lua_State *L) {
    return lua_yieldk(L, 0, 0, continue_with_too_many);
}

static void overflow_in_hook(lua_State *L, lua_Debug *record) {
    (void)record;
    lua_sethook(L, NULL, 0, 0);
    push_21(L);
}

static void yield_a_value(lua_State *L, lua_Debug *record) {
    (void)record;
    lua_pushnil(L);
    lua_yield(L, 1);
}

// ---- Room ----

ALLOWED(twenty_pushes, push_integers(L, LUA_MINSTACK))
MISUSE(one_push_more, "lua_pushinteger: " FULL, push_21(L))
ALLOWED(ensured_pushes, lua_checkstack(L, 100), lua_checkstack(L, 1), push_integers(L, 100))
MISUSE(past_what_was_ensured, "lua_createtable: " FULL, lua_checkstack(L, 30), push_integers(L, 30), lua_newtable(L))
MISUSE(getter_on_a_full_stack, "lua_getglobal: " FULL, push_integers(L, 20), lua_getglobal(L, "print"))
MISUSE(room_of_an_earlier_call, "lua_pushinteger: " FULL, lua_register(L, "ask", ask_for_room),
       lua_register(L, "push", push_21), luaL_loadstring(L, "ask() push()"), lua_call(L, 0, 0))
ALLOWED(room_outlasts_a_call, lua_checkstack(L, 100), run(L, "collectgarbage()"), push_integers(L, 100))
ALLOWED(room_that_results_took, run(L, "return table.unpack({}, 1, 50)"), lua_pop(L, 50), push_integers(L, 50))
MISUSE(new_thread, "lua_pushinteger: " FULL, push_21(lua_newthread(L)))
MISUSE(hook, "lua_pushinteger: " FULL, luaL_loadstring(L, "return"), lua_sethook(L, overflow_in_hook, LUA_MASKLINE, 0),
       lua_call(L, 0, 0))
MISUSE(top_too_high, "lua_settop: stack overflow (needs 21 free slots, has 20); call lua_checkstack first",
       lua_settop(L, 21))
MISUSE(results_do_not_fit, "lua_callk: stack overflow (needs 20 free slots, has 19); call lua_checkstack first",
       luaL_loadstring(L, ""), lua_call(L, 0, 21))

OUTCOME(error_from_a_full_frame, "too deep", push_integers(L, 20), luaL_error(L, "too %s", "deep"))

// ---- Too few values ----

MISUSE(pop, "lua_settop: not enough values on the stack (needs 2, has 1)", lua_pushnil(L), lua_pop(L, 2))
MISUSE(call, "lua_pcallk: not enough values on the stack (needs 2, has 1)", lua_pushnil(L), lua_pcall(L, 1, 0, 0))
MISUSE(set, "lua_settable: not enough values on the stack (needs 2, has 1)", lua_newtable(L), lua_settable(L, 1))
MISUSE(arith, "lua_arith: not enough values on the stack (needs 2, has 1)", push_integers(L, 1),
       lua_arith(L, LUA_OPADD))
MISUSE(upvalues, "lua_pushcclosure: not enough values on the stack (needs 1, has 0)", lua_pushcclosure(L, push_21, 1))
MISUSE(error_without_a_value, "lua_error: not enough values on the stack (needs 1, has 0)", lua_error(L))
MISUSE(negative_count, "lua_concat: the count -1 is negative", lua_concat(L, -1))
MISUSE(results, "a lua_CFunction: it returns 2 results, but its stack has 1 values",
       lua_register(L, "f", return_too_many), luaL_loadstring(L, "f()"), lua_call(L, 0, 0))
MISUSE(results_of_a_continuation, "a lua_CFunction: it returns 2 results, but its stack has 1 values",
       lua_register(L, "f", yield_then_return_too_many), luaL_loadstring(L, "local w = coroutine.wrap(f) w() return w"),
       lua_call(L, 0, 1), lua_call(L, 0, 0))

// ---- Indices and types ----

ALLOWED(acceptable_indices, lua_type(L, 20), lua_type(L, lua_upvalueindex(256)), lua_type(L, LUA_REGISTRYINDEX))
MISUSE(zero, "lua_type: 0 is never an acceptable index", lua_type(L, 0))
MISUSE(above_the_room, "lua_toboolean: index 21 is not acceptable (the stack has room for 20 values)",
       lua_toboolean(L, 21))
MISUSE(below_the_bottom, "luaL_checkinteger: index -1 is not acceptable (the stack has 0 values)",
       luaL_checkinteger(L, -1))
MISUSE(far_upvalue, "lua_type: upvalue index 257 is not acceptable", lua_type(L, lua_upvalueindex(257)))
MISUSE(copy_above_the_top, "lua_copy: index 2 is not valid (the stack has 1 values)", lua_pushnil(L), lua_copy(L, 1, 2))
MISUSE(missing_upvalue, "lua_copy: the running function has no upvalue 1", lua_pushnil(L),
       lua_replace(L, lua_upvalueindex(1)))
MISUSE(pseudo_index, "lua_rotate: a pseudo-index is not a position in the stack", lua_insert(L, LUA_REGISTRYINDEX))
MISUSE(rotation, "lua_rotate: -3 is more than the values from index 1 up", push_integers(L, 2), lua_rotate(L, 1, -3))
MISUSE(raw_access, "lua_rawgeti: table expected at index 1, got number", push_integers(L, 1), lua_rawgeti(L, 1, 1))
MISUSE(metatable, "lua_setmetatable: table expected at index -1, got number", lua_newtable(L), push_integers(L, 1),
       lua_setmetatable(L, 1))
MISUSE(user_value, "lua_getiuservalue: userdata expected at index 1, got light userdata", lua_pushlightuserdata(L, L),
       lua_getuservalue(L, 1))
MISUSE(handler, "lua_pcallk: function expected at index 1, got number", push_integers(L, 2), lua_pcall(L, 0, 0, 1))
MISUSE(join, "lua_upvaluejoin: the function at index 1 has no upvalue 2", luaL_loadstring(L, ""),
       lua_upvaluejoin(L, 1, 1, 1, 2))
MISUSE(comparison, "lua_compare: 3 is not a comparison", push_integers(L, 2), lua_compare(L, 1, 2, 3))

// ---- To-be-closed slots ----

MISUSE(popping_a_marked_slot, "lua_setglobal: it would pop a to-be-closed slot, which only lua_settop and lua_pop may",
       push_to_be_closed(L), lua_setglobal(L, "x"))
MISUSE(marking_below, "lua_toclose: index 1 is not above the last to-be-closed slot", lua_pushnil(L),
       push_to_be_closed(L), lua_toclose(L, 1))
MISUSE(closing_below, "lua_closeslot: index 1 is not the last to-be-closed slot", push_to_be_closed(L),
       push_to_be_closed(L), lua_closeslot(L, 1))

// ---- Threads ----

MISUSE(suspended_thread, "lua_callk: the thread is suspended", lua_State *thread = push_resumed(L, "coroutine.yield()");
       lua_getglobal(thread, "print"), lua_call(thread, 0, 0))
MISUSE(dead_thread, "lua_pcallk: the thread is dead, after an error", lua_State *thread = push_resumed(L, "error()");
       lua_getglobal(thread, "print"), lua_pcall(thread, 0, 0, 0))
MISUSE(resume, "lua_resume: not enough values on the stack (needs 1, has 0)", int count = 0;
       lua_resume(push_resumed(L, "coroutine.yield()"), L, 1, &count))
MISUSE(move_without_room, "lua_xmove: " FULL, lua_State *thread = lua_newthread(L);
       push_integers(thread, 20), lua_pushnil(L), lua_xmove(L, thread, 1))

Test(misuse, a_hook_yields_no_values) {
    lua_State *thread = lua_newthread(state);
    int count = 0;
    luaL_loadstring(thread, "return");
    lua_sethook(thread, yield_a_value, LUA_MASKLINE, 0);
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    EXPECT_TEXT(lua_tostring(thread, -1),
                "API misuse in lua_yieldk: a hook cannot yield values, nor have a continuation");
}

static int take_from_other_state(lua_State *L) {
    lua_xmove(lua_touserdata(L, 1), L, 1);
    return 0;
}

Test(misuse, values_stay_in_their_state) {
    lua_State *other = luaL_newstate();
    lua_newtable(other);
    lua_pushlightuserdata(state, other);
    EXPECT_ERROR(state, take_from_other_state, "API misuse in lua_xmove: the two threads belong to different states");
    EXPECT_STACK(other, "table");
    lua_close(other);
}

// ---- The auxiliary library ----

MISUSE(unbalanced_buffer, "luaL_pushresult: the stack is not at the level where the buffer left it", luaL_Buffer buffer;
       luaL_buffinit(L, &buffer), lua_pushnil(L), luaL_pushresult(&buffer))
MISUSE(growing_unbalanced, "luaL_prepbuffsize: the stack is not at the level where the buffer left it",
       luaL_Buffer buffer;
       luaL_buffinit(L, &buffer), lua_pushnil(L), luaL_addstring(&buffer, "fits"), luaL_prepbuffer(&buffer))
MISUSE(unknown_reference, "luaL_unref: 77 is not a reference", luaL_unref(L, LUA_REGISTRYINDEX, 77))

#endif
