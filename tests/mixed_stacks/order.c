// Each test takes its samples itself, at known places.
#include "host.h"

#include <string.h>
#include <ucontext.h>

enum { NEVER_MICROSECONDS = 1000000000 };

static inline __attribute__((always_inline)) void c_inlined(lua_State *L) {
    Tycho_CollectSample(L);
}

HOST_FUNCTION void c_leaf(lua_State *L) {
    Tycho_CollectSample(L);
}

HOST_FUNCTION int c_sample(lua_State *L) {
    c_leaf(L);
    return 0;
}

enum { INLINING_LINE = __LINE__ + 2 };
HOST_FUNCTION int c_inlining(lua_State *L) {
    c_inlined(L);
    return 0;
}

HOST_FUNCTION void c_walk(lua_State *L) {
    lua_call(L, 0, 0);
}

HOST_FUNCTION int c_visit(lua_State *L) {
    c_walk(L);
    return 0;
}

HOST_FUNCTION int c_after_yield(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    c_leaf(L);
    return 0;
}

HOST_FUNCTION int c_yieldable(lua_State *L) {
    lua_callk(L, 0, 0, 0, c_after_yield);
    return 0;
}

HOST_FUNCTION int c_resume(lua_State *L) {
    int count;
    lua_resume(lua_tothread(L, 1), L, 0, &count);
    return 0;
}

HOST_FUNCTION int c_fail(lua_State *L) {
    return luaL_error(L, "failed");
}

HOST_FUNCTION int c_nameless(lua_State *L) {
    c_leaf(L);
    return 0;
}

HOST_FUNCTION int c_make_nameless(lua_State *L) {
    lua_pushcfunction(L, c_nameless);
    return 1;
}

HOST_FUNCTION const char *c_read(lua_State *L, void *data, size_t *out_length) {
    (void)data;
    c_leaf(L);
    *out_length = 0;
    return NULL;
}

HOST_FUNCTION int c_load(lua_State *L) {
    return lua_load(L, c_read, NULL, "empty", "t");
}

HOST_FUNCTION int c_twice(lua_State *L) {
    c_inlined(L);
    c_leaf(L);
    return 0;
}

static ucontext_t fiber, fiber_caller;
static lua_State *fiber_state;

HOST_FUNCTION void c_fiber_main(void) {
    (lua_gettop(fiber_state) > 0 ? c_walk : c_leaf)(fiber_state);
}

HOST_FUNCTION int c_on_fiber(lua_State *L) {
    // Stacks are told apart by the low 24 bits of their addresses, so this one keeps well away in those.
    static char room[17 << 20];
    char *stack = room + (((uintptr_t)__builtin_frame_address(0) - (uintptr_t)room + (4 << 20)) & 0xFFF000);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 18};
    fiber.uc_link = &fiber_caller;
    fiber_state = L;
    makecontext(&fiber, c_fiber_main, 0);
    swapcontext(&fiber_caller, &fiber);
    return 0;
}

HOST_FUNCTION int c_leave_fiber(lua_State *L) {
    (void)L;
    swapcontext(&fiber, &fiber_caller);
    return 0;
}

static const luaL_Reg functions[] = {
    {"c_twice", c_twice},
    {"leave_fiber", c_leave_fiber},
    {"sample", c_sample},
    {"inlining", c_inlining},
    {"visit", c_visit},
    {"yieldable", c_yieldable},
    {"resume", c_resume},
    {"fail", c_fail},
    {"make_nameless", c_make_nameless},
    {"on_fiber", c_on_fiber},
    {"load_nothing", c_load},
    {NULL, NULL},
};

static TychoCpuProfile *record(const char *source, TychoCpuOptions options) {
    options.interval_microseconds = NEVER_MICROSECONDS;
    host_open(functions, options);
    host_run(source);
    return host_stop();
}

static void expect_stack(const char *source, const char *path) {
    host_expect(record(source, (TychoCpuOptions){0}), path);
}

TestSuite(order, .fini = host_close);

#define MAIN "c_run > (main chunk) > "
#define SAMPLE "sample > c_sample > c_leaf"
#define VISIT "visit > c_visit > c_walk > "

Test(order, the_host_is_above_and_the_library_below) {
    expect_stack("local function f() sample() end f()", MAIN "f > " SAMPLE);
}

Test(order, the_host_alone_has_its_own_frames) {
    host_open(functions, (TychoCpuOptions){.interval_microseconds = NEVER_MICROSECONDS});
    c_sample(state);
    host_expect(host_stop(), "c_sample > c_leaf");
}

Test(order, callbacks_come_between) {
    expect_stack("local function g(...) sample() end local function f() visit(g) end visit(f)",
                 MAIN VISIT "f > " VISIT "g > " SAMPLE);
}

Test(order, a_c_function_that_c_calls_through_lua) {
    expect_stack("visit(sample)", MAIN VISIT SAMPLE);
}

Test(order, a_tail_call_keeps_its_place) {
    expect_stack("local function g() sample() end visit(function() return g() end)", MAIN VISIT "g > " SAMPLE);
}

Test(order, pcall_and_metamethods_add_no_c_frames) {
    expect_stack("local function get() sample() end local t = setmetatable({}, {__index = get})"
                 "local function f() return t.x + 1 end visit(function() return pcall(f) end)",
                 MAIN VISIT "visit() callback > pcall > f > get > " SAMPLE);
}

Test(order, the_standard_library_calls_back_with_no_frames_of_its_own) {
    expect_stack("local function less() visit(sample) end table.sort({1, 2}, less)",
                 MAIN "table.sort > less > " VISIT SAMPLE);
}

Test(order, frames_that_an_error_has_left_are_gone) {
    expect_stack("pcall(visit, function() visit(fail) end) visit(sample)", MAIN VISIT SAMPLE);
}

Test(order, a_coroutine_is_under_its_resumer) {
    expect_stack("local function body() visit(sample) end local co = coroutine.create(body)"
                 "local function f() coroutine.resume(co) end visit(f)",
                 MAIN VISIT "f > coroutine.resume > body > " VISIT SAMPLE);
}

Test(order, a_coroutine_follows_whoever_resumed_it_last) {
    TychoCpuProfile *profile = record(
        "local function body() while true do sample() coroutine.yield() end end local co = coroutine.create(body)"
        "local function f() resume(co) end resume(co) visit(f) coroutine.resume(co)",
        (TychoCpuOptions){0});
    host_expect(profile, MAIN "resume > c_resume > body > " SAMPLE);
    host_expect(profile, MAIN VISIT "f > resume > c_resume > body > " SAMPLE);
    host_expect(profile, MAIN "coroutine.resume > body > " SAMPLE);
}

Test(order, a_yield_takes_the_c_frames_of_a_continuable_call_away) {
    TychoCpuProfile *profile = record("local function f() sample() coroutine.yield() visit(sample) end "
                                      "local function body() yieldable(f) end local co = coroutine.create(body)"
                                      "resume(co) resume(co)",
                                      (TychoCpuOptions){0});
    host_expect(profile, MAIN "resume > c_resume > body > yieldable > c_yieldable > f > " SAMPLE);
    host_expect(profile, MAIN "resume > c_resume > body > yieldable > f > " VISIT SAMPLE);
    host_expect(profile, MAIN "resume > c_resume > body > yieldable > c_after_yield > c_leaf");
}

Test(order, a_finalizer_is_under_whatever_ran_it) {
    expect_stack("local function gc() sample() end setmetatable({}, {__gc = gc}) visit(collectgarbage)",
                 MAIN VISIT "collectgarbage > gc > " SAMPLE);
}

Test(order, a_c_function_without_a_name_in_lua_has_only_its_own) {
    expect_stack("make_nameless()()", MAIN "c_nameless > c_leaf");
}

Test(order, a_c_function_with_one_name_in_both_languages_is_shown_once) {
    TychoCpuProfile *profile = record("c_twice()", (TychoCpuOptions){0});
    host_expect(profile, MAIN "c_twice > c_inlined");
    host_expect(profile, MAIN "c_twice > c_leaf");
    const TychoCpuNode *node = host_find(profile, MAIN "c_twice");
    cr_expect(node->frame->kind == TYCHO_FRAME_MACHINE && node->total_ticks == 2);
}

Test(order, what_tycho_calls_is_not_shown_as_a_call_of_the_host) {
    expect_stack("load_nothing()", MAIN "load_nothing > c_load > (Lua API) > c_read > c_leaf");
}

Test(order, an_inlined_function_has_a_frame_and_lines) {
    TychoCpuProfile *profile = record("\n\ninlining()", (TychoCpuOptions){.split_by_calling_line = true});
    const TychoCpuNode *node = host_find(profile, MAIN "inlining > c_inlining > c_inlined");
    cr_assert_not_null(node);
    cr_expect(node->frame->url[0] == '/' && strstr(node->frame->url, "/mixed_stacks/order.c") != NULL);
    cr_expect_eq(node->calling_line, INLINING_LINE);
    cr_assert(node->line_count == 1 && node->caller_line_count == 1);
    cr_expect_eq(node->lines[0].line, node->frame->line + 1);
    cr_expect_eq(node->caller_lines[0].line, 3);
    cr_expect_not_null(strstr(node->frame->library->path, "mixed_stacks"));
}

Test(order, two_calls_from_one_function_share_its_node) {
    host_open(functions, (TychoCpuOptions){.interval_microseconds = NEVER_MICROSECONDS});
    c_leaf(state);
    c_leaf(state);
    cr_expect_geq(host_find(host_stop(), "c_leaf")->total_ticks, 2);
}

Test(order, a_deep_stack_keeps_both_ends_in_order) {
    TychoCpuProfile *profile = record("local function last() sample() end "
                                      "local function f(n) if n == 0 then visit(last) elseif n % 100 == 50 then "
                                      "visit(function() f(n - 1) end) else f(n - 1) end end f(1000)",
                                      (TychoCpuOptions){.max_depth = 64});
    const char *path = host_path(profile, Tycho_GetCpuSample(profile, 0)->node_id),
               *end = "f > " VISIT "last > " SAMPLE;
    cr_expect(strncmp(path, MAIN "f > f > ", strlen(MAIN "f > f > ")) == 0, "%s", path);
    cr_expect_not_null(strstr(path, "f > (truncated) > f"), "%s", path);
    cr_expect_str_eq(path + strlen(path) - strlen(end), end);
}

// ASan warns about these switches.
#ifndef TYCHO_SANITIZE

Test(order, a_c_stack_has_lua_frames_only_if_it_runs_lua) {
    TychoCpuProfile *profile = record("local function f() sample() end on_fiber() on_fiber(f)", (TychoCpuOptions){0});
    host_expect(profile, "c_fiber_main > c_leaf");
    host_expect(profile, "(truncated) > (main chunk) > on_fiber > c_fiber_main > c_walk > f > " SAMPLE);
}

Test(order, the_host_is_not_under_lua_that_waits_on_a_fiber) {
    host_open(functions, (TychoCpuOptions){.interval_microseconds = NEVER_MICROSECONDS});
    luaL_loadstring(state, "leave_fiber()");
    c_on_fiber(state);
    c_sample(state);
    swapcontext(&fiber_caller, &fiber);
    host_expect(host_stop(), "c_sample > c_leaf");
}

#endif
