// Debug hooks set from C, including hooks that yield or raise.
#include "support.h"

#include <signal.h>
#include <sys/time.h>

API_SUITE(hooks);

static char events[2048];

static void log_event(lua_State *L, lua_Debug *event) {
    static const char *const names[] = {"call", "return", "line", "count", "tail"};
    size_t length = strlen(events);
    if (event->event == LUA_HOOKLINE) {
        snprintf(events + length, sizeof events - length, "%d ", event->currentline);
    } else {
        lua_getinfo(L, "nS", event);
        snprintf(events + length, sizeof events - length, "%s:%s ", names[event->event],
                 event->name ? event->name : event->what);
    }
}

static void run_hooked(lua_Hook hook, int mask, const char *source) {
    cr_assert_eq(luaL_loadbuffer(state, source, strlen(source), "=test"), LUA_OK);
    lua_sethook(state, hook, mask, 0);
    lua_call(state, 0, LUA_MULTRET);
    lua_sethook(state, NULL, 0, 0);
}

Test(hooks, settings_read_back_and_new_threads_inherit_them) {
    lua_State *L = state;
    cr_expect(lua_gethook(L) == NULL);
    lua_sethook(L, log_event, LUA_MASKCOUNT | LUA_MASKRET, 1234);
    lua_State *thread = lua_newthread(L);
    lua_sethook(L, log_event, 0, 0);
    cr_expect(lua_gethook(L) == NULL && lua_gethookmask(L) == 0);
    cr_expect(lua_gethook(thread) == log_event);
    cr_expect_eq(lua_gethookmask(thread), LUA_MASKCOUNT | LUA_MASKRET);
    cr_expect_eq(lua_gethookcount(thread), 1234);
    lua_sethook(thread, NULL, LUA_MASKLINE, 0);
    cr_expect_eq(lua_gethookmask(thread), 0);
}

Test(hooks, calls_tail_calls_and_returns) {
    run_hooked(log_event, LUA_MASKCALL | LUA_MASKRET,
               "local function leaf() math.abs(1) end local function middle() return leaf() end middle()");
    EXPECT_TEXT(events, "call:main call:middle tail:Lua call:abs return:abs return:Lua return:main ");
}

Test(hooks, built_in_functions_report_like_any_other) {
    run_hooked(log_event, LUA_MASKCALL,
               "for _ in pairs {1} do end for _ in ipairs {} do end pcall(type, select(1, 1))");
    EXPECT_TEXT(events, "call:main call:pairs call:for iterator call:for iterator call:ipairs call:for iterator "
                        "call:select call:pcall call:C ");
}

Test(hooks, lines_repeat_on_backward_jumps) {
    run_hooked(log_event, LUA_MASKLINE, "local n = 0\nwhile n < 2 do\nn = n + 1\nend\nreturn n");
    EXPECT_TEXT(events, "1 2 3 2 3 2 5 ");
}

Test(hooks, a_hook_belongs_to_one_thread) {
    run(state, "f = coroutine.wrap(function()\n\n\n\n coroutine.yield() end)");
    run_hooked(log_event, LUA_MASKLINE, "f()\nf()");
    EXPECT_TEXT(events, "1 2 ");
}

static void call_lua_and_leave_litter(lua_State *L, lua_Debug *event) {
    log_event(L, event);
    run(L, "local function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end collectgarbage() return deep(500)");
    for (int index = 1; index < LUA_MINSTACK; index++) lua_pushinteger(L, index);
}

Test(hooks, a_hook_may_use_the_stack_and_is_not_reentered) {
    run_hooked(call_lua_and_leave_litter, LUA_MASKLINE | LUA_MASKCALL | LUA_MASKRET,
               "local a = {'a'}\nreturn a[1],\nselect(1, 'b', 'c')");
    EXPECT_STACK(state, "'a' 'b' 'c'");
    EXPECT_TEXT(events, "call:main 1 2 3 call:select return:select return:main ");
}

static void log_transfers(lua_State *L, lua_Debug *event) {
    lua_getinfo(L, "rS", event);
    if (event->what[0] == 'm') return;
    for (int offset = 0; offset < event->ntransfer; offset++) {
        cr_assert_not_null(lua_getlocal(L, event, event->ftransfer + offset));
        size_t length = strlen(events);
        snprintf(events + length, sizeof events - length, "%s ", lua_tostring(L, -1));
        lua_pop(L, 1);
    }
}

Test(hooks, arguments_and_results_can_be_read) {
    run_hooked(log_transfers, LUA_MASKCALL | LUA_MASKRET,
               "local function f(a, b) local c = a + b return c, 9 end f(1, 2) math.max(4, 5)");
    EXPECT_TEXT(events, "1 2 3 9 4 5 5 ");
}

static void raise_timeout(lua_State *L, lua_Debug *event) {
    (void)event;
    luaL_error(L, "out of time");
}

Test(hooks, a_count_hook_stops_every_kind_of_endless_loop) {
    lua_State *L = state;
    const char *loops[] = {"while true do end",
                           "::again:: goto again",
                           "for _ = 1, math.maxinteger do end",
                           "repeat until false",
                           "for _ in math.abs, 1 do end",
                           "local function f() return f() end f()",
                           "coroutine.wrap(function() while true do end end)()"};
    for (size_t index = 0; index < sizeof loops / sizeof *loops; index++) {
        luaL_loadstring(L, loops[index]);
        lua_sethook(L, raise_timeout, LUA_MASKCOUNT, 1000);
        cr_expect_eq(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
        cr_expect_not_null(strstr(lua_tostring(L, -1), "out of time"));
    }
}

static void on_alarm(int signal_number) {
    (void)signal_number;
    lua_sethook(state, raise_timeout, LUA_MASKCOUNT, 1);
}

Test(hooks, a_signal_handler_may_set_a_hook) {
    signal(SIGVTALRM, on_alarm);
    luaL_loadstring(state, "local n = 0 while true do n = n + 1 end");
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    cr_expect_eq(lua_pcall(state, 0, 0, 0), LUA_ERRRUN);
    EXPECT_STACK(state, "'out of time'");
}

static void yield_from_hook(lua_State *L, lua_Debug *event) {
    if (event->event == LUA_HOOKLINE) log_event(L, event);
    if (lua_isyieldable(L)) lua_yield(L, 0);
}

// Resumes until the end, collecting now and then, and returns how often the thread yielded.
static int run_in_slices(lua_State *thread, int mask, int count, const char *source) {
    cr_assert_eq(luaL_loadbuffer(thread, source, strlen(source), "=test"), LUA_OK);
    lua_sethook(thread, yield_from_hook, mask, count);
    int slice_count = 0;
    int result_count;
    int status;
    while ((status = lua_resume(thread, state, 0, &result_count)) == LUA_YIELD) {
        cr_assert_eq(result_count, 0);
        cr_assert_lt(++slice_count, 100000, "the thread makes no progress");
        if (slice_count % 3 == 0) lua_gc(state, LUA_GCCOLLECT);
    }
    cr_assert_eq(status, LUA_OK, "%s", lua_tostring(thread, -1));
    return slice_count;
}

Test(hooks, a_line_hook_may_yield_and_sees_each_line_once) {
    lua_State *thread = lua_newthread(state);
    cr_expect_eq(run_in_slices(thread, LUA_MASKLINE, 0, "local a = 1\nfor i = 1, 2 do\na = a + i\nend\nreturn a"), 7);
    EXPECT_TEXT(events, "1 2 3 2 3 2 5 ");
    EXPECT_STACK(thread, "4");
}

Test(hooks, a_count_hook_may_yield_between_any_two_instructions) {
    const char *source = "local function pack(...) return {n = select('#', ...), ...} end "
                         "local function three() return 'a', {}, 'c' end "
                         "local o = setmetatable({}, {__index = function(_, k) return k .. '!' end, "
                         "  __lt = function() return true end, __close = function() closed = true end}) "
                         "local sum = 0 for _, v in ipairs {1, 2, 3} do sum = sum + v end "
                         "do local c <close> = o end "
                         "return pack(three()).n, #{three()}, o.key, o < o, sum, closed, pcall(three)";
    for (int count = 1; count <= 5; count++) {
        lua_State *thread = lua_newthread(state);
        cr_expect_gt(run_in_slices(thread, LUA_MASKCOUNT, count, source), 10);
        EXPECT_STACK(thread, "3 3 'key!' true 6 true true 'a' table 'c'");
    }
}

Test(hooks, line_and_count_hooks_may_yield_together) {
    lua_State *thread = lua_newthread(state);
    run_in_slices(thread, LUA_MASKLINE | LUA_MASKCOUNT, 1, "local a = 1\nlocal b = a + 1\nreturn b");
    EXPECT_TEXT(events, "1 2 3 ");
    EXPECT_STACK(thread, "2");
}

Test(hooks, a_thread_stopped_by_a_hook_can_be_inspected_and_changed) {
    lua_State *thread = lua_newthread(state);
    luaL_loadstring(thread, "local a = 1\nlocal b = 2\nreturn a + b");
    lua_sethook(thread, yield_from_hook, LUA_MASKLINE, 0);
    int count;
    for (int line = 1; line <= 3; line++) cr_assert_eq(lua_resume(thread, state, 0, &count), LUA_YIELD);
    lua_Debug frame;
    cr_assert(lua_getstack(thread, 0, &frame));
    cr_assert(lua_checkstack(thread, 1));
    lua_pushinteger(thread, 40);
    EXPECT_TEXT(lua_setlocal(thread, &frame, 1), "a");
    lua_sethook(thread, NULL, 0, 0);
    lua_pushliteral(thread, "discarded");
    cr_assert_eq(lua_resume(thread, state, 1, &count), LUA_OK);
    EXPECT_STACK(thread, "42");
}

Test(hooks, lua_code_sees_a_c_hook_as_external) {
    lua_sethook(state, log_event, LUA_MASKCOUNT, 100000);
    EXPECT_RESULTS(state, "return debug.gethook()", "'external hook' '' 100000");
}
