// A state as a whole: opening libraries, panics, warnings, closing, and independence from other states.
#include "support.h"

#include <criterion/redirect.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

API_SUITE(state);

static int check_another_version(lua_State *L) {
    luaL_checkversion_(L, lua_tonumber(L, 1), (size_t)lua_tointeger(L, 2));
    return 0;
}

Test(state, the_version_is_checked) {
    lua_State *L = state;
    cr_expect_eq(lua_version(L), 504);
    cr_expect_eq(lua_version(NULL), 504);
    cr_expect_not_null(strstr(lua_ident, "Lua 5.4"));
    luaL_checkversion(L);
    run(L, "return 503, 136");
    EXPECT_ERROR(L, check_another_version, "version mismatch: app. needs 503.0, Lua core provides 504.0");
    run(L, "return 504, 68");
    EXPECT_ERROR(L, check_another_version, "core and library have incompatible numeric types");
}

Test(state, the_c_stack_limit_is_fixed) {
    cr_expect_eq(lua_setcstacklimit(state, 5000), 200);
}

Test(state, a_new_state_has_no_globals) {
    lua_State *L = luaL_newstate();
    lua_pushglobaltable(L);
    lua_pushnil(L);
    cr_expect_eq(lua_next(L, 1), 0);
    lua_pushliteral(L, "text");
    cr_expect_eq(lua_getmetatable(L, -1), 0);
    lua_close(L);
}

Test(state, each_library_opens_alone) {
    const struct {
        const char *name;
        lua_CFunction open;
        const char *source;
        const char *expected;
    } libraries[] = {
        {LUA_GNAME, luaopen_base, "return _VERSION, select('#', pcall(next, {})), string", "'Lua 5.4' 2 nil"},
        {LUA_COLIBNAME, luaopen_coroutine, "return coroutine.wrap(function() coroutine.yield(1) end)()", "1"},
        {LUA_DBLIBNAME, luaopen_debug, "return debug.getinfo(1).what", "'main'"},
        {LUA_IOLIBNAME, luaopen_io, "return io.type(io.stdout)", "'file'"},
        {LUA_MATHLIBNAME, luaopen_math, "return math.floor(2.5), math.random(1)", "2 1"},
        {LUA_OSLIBNAME, luaopen_os, "return os.date('!%Y', 0)", "'1970'"},
        {LUA_LOADLIBNAME, luaopen_package, "return require 'package' == package", "true"},
        {LUA_STRLIBNAME, luaopen_string, "return ('a'):rep(2), '1' + 1", "'aa' 2"},
        {LUA_TABLIBNAME, luaopen_table, "return table.concat({1, 2}, '+')", "'1+2'"},
        {LUA_UTF8LIBNAME, luaopen_utf8, "return utf8.len '\\u{20AC}'", "1"},
    };
    for (size_t index = 0; index < sizeof libraries / sizeof *libraries; index++) {
        lua_State *L = luaL_newstate();
        luaL_requiref(L, libraries[index].name, libraries[index].open, true);
        EXPECT_STACK(L, "table");
        EXPECT_RESULTS(L, libraries[index].source, libraries[index].expected);
        lua_close(L);
    }
}

Test(state, the_libraries_define_exactly_the_standard_globals) {
    EXPECT_RESULTS(
        state,
        "local names = {} for name in pairs(_G) do names[#names + 1] = name end table.sort(names) "
        "return table.concat(names, ' ')",
        "'_G _VERSION assert collectgarbage coroutine debug dofile error getmetatable io ipairs load loadfile "
        "math next os package pairs pcall print rawequal rawget rawlen rawset require select setmetatable "
        "string table tonumber tostring type utf8 warn xpcall'");
}

static jmp_buf recovery_point;
static char panic_message[64];

static int escape_from_panic(lua_State *L) {
    snprintf(panic_message, sizeof panic_message, "%s", lua_tostring(L, -1));
    longjmp(recovery_point, 1);
}

Test(state, a_panic_function_may_jump_out_and_the_state_lives_on) {
    cr_expect(lua_atpanic(state, escape_from_panic) == NULL);
    cr_expect(lua_atpanic(state, escape_from_panic) == escape_from_panic);
    if (setjmp(recovery_point) == 0) {
        luaL_loadstring(state, "local function f() error('unprotected', 0) end f()");
        lua_call(state, 0, 0);
    }
    EXPECT_TEXT(panic_message, "unprotected");
    EXPECT_RESULTS(state, "return debug.getinfo(2), pcall(error, 'e')", "nil false 'e'");
}

Test(state, an_unprotected_error_aborts, .signal = SIGABRT) {
    cr_redirect_stderr();
    lua_State *L = luaL_newstate();
    lua_pushliteral(L, "unprotected");
    lua_error(L);
}

static void log_warning(void *log, const char *piece, int is_continued) {
    size_t length = strlen(log);
    snprintf((char *)log + length, 256 - length, "%s%s", piece, is_continued ? "+" : ";");
}

Test(state, warnings_reach_the_hosts_function_piece_by_piece) {
    char log[256] = "";
    lua_warning(state, "nobody listens", false);
    lua_setwarnf(state, log_warning, log);
    lua_warning(state, "a", true);
    lua_warning(state, "b", false);
    run(state, "warn('@on') warn('c', 1)");
    lua_setwarnf(state, NULL, NULL);
    run(state, "warn('unheard')");
    EXPECT_TEXT(log, "a+b;@on;c+1;");
}

static void join_warning(void *log, const char *piece, int is_continued) {
    (void)is_continued;
    size_t length = strlen(log);
    snprintf((char *)log + length, 256 - length, "%s", piece);
}

Test(state, an_error_in_a_finalizer_becomes_a_warning) {
    static char log[256];
    lua_setwarnf(state, join_warning, log);
    run(state, "setmetatable({}, {__gc = function() error('oops', 0) end})");
    lua_gc(state, LUA_GCCOLLECT);
    EXPECT_TEXT(log, "error in __gc (oops)");
}

Test(state, the_default_warning_function_starts_off) {
    cr_redirect_stderr();
    lua_State *L = luaL_newstate();
    lua_warning(L, "unheard", false);
    lua_warning(L, "@on", false);
    lua_warning(L, "two ", true);
    lua_warning(L, "@off", false);
    lua_warning(L, "@off", false);
    lua_warning(L, "unheard", false);
    lua_close(L);
    cr_expect_stderr_eq_str("Lua warning: two @off\n");
}

Test(state, any_thread_can_close_the_state) {
    run(state, "local c = coroutine.create(function() coroutine.yield() end) coroutine.resume(c) return c");
    lua_close(lua_tothread(state, 1));
    state = NULL;
    cr_expect_eq(accounts.live_bytes, 0);
}

static void *sum_in_own_state(void *result) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dostring(L, "local sum = 0 for i = 1, 20000 do local _, t = pcall(error, {n = tostring(i)}) "
                         "sum = sum + t.n end return sum") == LUA_OK) {
        *(lua_Integer *)result = lua_tointeger(L, -1);
    }
    lua_close(L);
    return NULL;
}

Test(state, states_on_different_threads_share_nothing) {
    enum { THREAD_COUNT = 4 };
    pthread_t threads[THREAD_COUNT];
    lua_Integer sums[THREAD_COUNT] = {0};
    for (int index = 0; index < THREAD_COUNT; index++) {
        cr_assert_eq(pthread_create(&threads[index], NULL, sum_in_own_state, &sums[index]), 0);
    }
    for (int index = 0; index < THREAD_COUNT; index++) {
        pthread_join(threads[index], NULL);
        cr_expect_eq(sums[index], 200010000);
    }
}

static int run_in_inner_state(lua_State *L) {
    lua_State *inner = luaL_newstate();
    luaL_openlibs(inner);
    lua_pushinteger(L, luaL_dostring(inner, lua_tostring(L, 1)));
    lua_pushstring(L, lua_tostring(inner, -1));
    lua_close(inner);
    return 2;
}

Test(state, one_state_may_run_inside_a_call_from_another) {
    lua_register(state, "inner", run_in_inner_state);
    EXPECT_RESULTS(state, "return coroutine.wrap(function() return inner 'error(tostring(inner), 0)' end)()",
                   "1 'nil'");
}
