// Creating, resuming, yielding and resetting threads from C.
#include "support.h"

#include <dlfcn.h>

API_SUITE(coroutines);

static lua_State *thread_with(const char *source) {
    lua_State *thread = lua_newthread(state);
    luaL_ref(state, LUA_REGISTRYINDEX);
    cr_assert_eq(luaL_loadbuffer(thread, source, strlen(source), "=test"), LUA_OK);
    return thread;
}

Test(coroutines, a_new_thread_is_empty_and_shares_the_globals) {
    lua_State *thread = lua_newthread(state);
    cr_expect_eq(lua_gettop(thread), 0);
    cr_expect_eq(lua_status(thread), LUA_OK);
    cr_expect_eq(lua_pushthread(thread), 0);
    lua_setglobal(thread, "shared");
    lua_getglobal(state, "shared");
    cr_expect(lua_rawequal(state, 1, 2));
}

Test(coroutines, values_pass_both_ways) {
    lua_State *thread = thread_with("local a, b = ... local c, d = coroutine.yield(a + b, 'y') return c, d, 'end'");
    int count = -1;
    lua_pushinteger(thread, 1);
    lua_pushinteger(thread, 2);
    cr_assert_eq(lua_resume(thread, state, 2, &count), LUA_YIELD);
    cr_expect_eq(count, 2);
    cr_expect_eq(lua_status(thread), LUA_YIELD);
    EXPECT_STACK(thread, "3 'y'");
    lua_pop(thread, count);
    lua_pushliteral(thread, "c");
    cr_assert_eq(lua_resume(thread, NULL, 1, &count), LUA_OK);
    cr_expect_eq(count, 3);
    cr_expect_eq(lua_status(thread), LUA_OK);
    EXPECT_STACK(thread, "'c' nil 'end'");
}

Test(coroutines, a_finished_thread_can_run_another_function) {
    lua_State *thread = thread_with("return");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_OK);
    cr_expect_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    EXPECT_STACK(thread, "'cannot resume dead coroutine'");
    lua_pop(thread, 1);
    luaL_loadstring(thread, "return 'again'");
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_OK);
    cr_expect_eq(count, 1);
    EXPECT_STACK(thread, "'again'");
}

Test(coroutines, a_failed_thread_keeps_its_frames_for_a_traceback) {
    lua_State *thread = thread_with("local function fail()\n error('boom')\n end\n fail()");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    cr_expect_eq(lua_status(thread), LUA_ERRRUN);
    luaL_traceback(state, thread, lua_tostring(thread, -1), 0);
    EXPECT_STACK(state, "'test:2: boom\nstack traceback:\n\t[C]: in function 'error'\n\ttest:2: in local 'fail'\n"
                        "\ttest:4: in main chunk'");
    cr_expect_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    EXPECT_TEXT(lua_tostring(thread, -1), "cannot resume dead coroutine");
}

static int resume_self(lua_State *L) {
    int count;
    lua_pushinteger(L, lua_resume(L, L, 0, &count));
    return 2;
}

Test(coroutines, a_running_thread_cannot_be_resumed) {
    lua_register(state, "resume_self", resume_self);
    EXPECT_RESULTS(state, "return coroutine.wrap(function() return resume_self() end)()",
                   "'cannot resume non-suspended coroutine' 2");
}

static int yield_last_argument(lua_State *L) {
    return lua_yield(L, 1);
}

Test(coroutines, a_plain_yield_returns_the_next_resumes_arguments) {
    lua_register(state, "pause", yield_last_argument);
    EXPECT_RESULTS(state,
                   "local f = coroutine.wrap(function() return 'got', pause('hidden', 'shown') end) "
                   "return f(), f(1, 2)",
                   "'shown' 'got' 1 2");
    EXPECT_RESULTS(state, "local f = coroutine.wrap(pause) return f('a'), f('b', 'c')", "'a' 'b' 'c'");
}

Test(coroutines, the_main_thread_can_be_resumed_and_yield) {
    lua_State *L = state;
    int count;
    luaL_loadstring(L, "return coroutine.yield(1) + 1");
    cr_assert_eq(lua_resume(L, NULL, 0, &count), LUA_YIELD);
    EXPECT_STACK(L, "1");
    cr_assert_eq(lua_resume(L, NULL, 1, &count), LUA_OK);
    EXPECT_STACK(L, "2");
}

static int push_is_yieldable(lua_State *L) {
    lua_pushboolean(L, lua_isyieldable(L));
    return 1;
}

static int call_without_continuation(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int pcall_without_continuation(lua_State *L) {
    lua_pushinteger(L, lua_pcall(L, 0, 1, 0));
    return 2;
}

Test(coroutines, a_call_without_a_continuation_forbids_yields) {
    lua_register(state, "can_yield", push_is_yieldable);
    lua_register(state, "call", call_without_continuation);
    lua_register(state, "protect", pcall_without_continuation);
    EXPECT_RESULTS(state,
                   "return can_yield(), coroutine.wrap(function() return can_yield(), call(can_yield), "
                   "(protect(can_yield)), select(2, pcall(can_yield)) end)()",
                   "false true false false true");
    EXPECT_RESULTS(state, "return coroutine.resume(coroutine.create(call), coroutine.yield)",
                   "false 'attempt to yield across a C-call boundary'");
    EXPECT_RESULTS(state, "return coroutine.wrap(function() coroutine.yield(protect(coroutine.yield)) end)()",
                   "'attempt to yield across a C-call boundary' 2");
    EXPECT_RESULTS(state, "return pcall(coroutine.yield)", "false 'attempt to yield from outside a coroutine'");
}

static int index_first_argument(lua_State *L) {
    lua_getfield(L, 1, "key");
    return 1;
}

Test(coroutines, a_metamethod_called_by_the_api_cannot_yield) {
    lua_register(state, "index", index_first_argument);
    EXPECT_RESULTS(state,
                   "return coroutine.resume(coroutine.create(index), setmetatable({}, {__index = coroutine.yield}))",
                   "false 'attempt to yield across a C-call boundary'");
}

Test(coroutines, c_and_lua_can_take_turns_resuming_one_thread) {
    lua_State *thread = thread_with("for i = 1, 3 do coroutine.yield(i) end");
    lua_pushthread(thread);
    lua_setglobal(thread, "thread");
    int count;
    EXPECT_RESULTS(state, "return coroutine.status(thread), coroutine.resume(thread)", "'suspended' true 1");
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_YIELD);
    EXPECT_STACK(thread, "2");
    lua_pop(thread, 1);
    EXPECT_RESULTS(state, "return coroutine.resume(thread)", "true 3");
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_OK);
    EXPECT_RESULTS(state, "return coroutine.status(thread)", "'dead'");
}

Test(coroutines, resetting_closes_pending_variables_and_allows_reuse) {
    lua_State *thread = thread_with("local x <close> = setmetatable({}, {__close = function() closed = true end})"
                                    "local kept = 7 function read() return kept end coroutine.yield(1)");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_YIELD);
    cr_expect_eq(lua_resetthread(thread), LUA_OK);
    cr_expect_eq(lua_gettop(thread), 0);
    cr_expect_eq(lua_status(thread), LUA_OK);
    luaL_loadstring(thread, "local a, b, c = 1, 2, 3 return closed, read()");
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_OK);
    EXPECT_STACK(thread, "true 7");
}

Test(coroutines, resetting_a_failed_thread_returns_its_error) {
    lua_State *thread = thread_with("error('first', 0)");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    cr_expect_eq(lua_resetthread(thread), LUA_ERRRUN);
    EXPECT_STACK(thread, "'first'");
    cr_expect_eq(lua_status(thread), LUA_OK);
}

Test(coroutines, a_reset_thread_forgets_its_message_handler) {
    WRONG_IN_5_4_4("the handler of an abandoned xpcall stays in force");
    lua_State *thread = thread_with("xpcall(coroutine.yield, function() return 'stale handler' end)");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_YIELD);
    cr_assert_eq(lua_resetthread(thread), LUA_OK);
    luaL_loadstring(thread, "error('fresh', 0)");
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_ERRRUN);
    EXPECT_TEXT(lua_tostring(thread, -1), "fresh");
}

Test(coroutines, closethread_reports_an_error_from_a_closing_method) {
    WRONG_IN_5_4_4("lua_closethread came with 5.4.6");
    int (*close_thread)(lua_State *, lua_State *);
    void *address = dlsym(RTLD_DEFAULT, "lua_closethread");
    memcpy(&close_thread, &address, sizeof address);
    lua_State *thread = thread_with("local x <close> = setmetatable({}, {__close = function() error('late', 0) end})"
                                    "coroutine.yield()");
    int count;
    cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_YIELD);
    cr_expect_eq(close_thread(thread, state), LUA_ERRRUN);
    EXPECT_STACK(thread, "'late'");
    cr_expect_eq(close_thread(thread, NULL), LUA_OK);
    cr_expect_eq(lua_gettop(thread), 0);
}

static int resume_recursively(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    int count;
    lua_pushcfunction(thread, resume_recursively);
    lua_resume(thread, L, 0, &count);
    lua_xmove(thread, L, 1);
    return lua_error(L);
}

Test(coroutines, endless_nesting_is_an_error) {
    EXPECT_ERROR(state, resume_recursively, "C stack overflow");
}

Test(coroutines, the_extra_space_is_copied_from_the_main_thread) {
    lua_State *L = state;
    uint64_t *main_space = lua_getextraspace(L);
    *main_space = UINT64_C(0x1122334455667788);
    lua_State *first = lua_newthread(L);
    uint64_t *first_space = lua_getextraspace(first);
    cr_expect_eq(*first_space, *main_space);
    *first_space = UINT64_MAX;
    lua_State *second = lua_newthread(first);
    run(L, "collectgarbage() return coroutine.create(print)");
    cr_expect_eq(*(uint64_t *)lua_getextraspace(second), UINT64_C(0x1122334455667788));
    cr_expect_eq(*(uint64_t *)lua_getextraspace(lua_tothread(L, -1)), UINT64_C(0x1122334455667788));
    cr_expect_eq(*first_space, UINT64_MAX);
}
