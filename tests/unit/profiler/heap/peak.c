// Recordings with `shows_peak`. They count exactly, so only the spacing of the marks makes them differ from the truth.
#include "tests/unit/profiler/heap/support.h"
#include "vm/observe/allocations.h"

#include <stdlib.h>
#include <string.h>

TestSuite(heap_peak, .init = open_state, .fini = close_state);

static const TychoHeapOptions peak = {.size = sizeof peak, .interval_bytes = 1, .shows_peak = true};

static const char functions[] = "function fill(n) local t = {} for i = 1, n do t[i] = {i, i} end return t end "
                                "function spike() return #fill(20000) end "
                                "function churn() for i = 1, 60000 do local _ = {i, i, i} end end "
                                "function later() local t = {} for i = 1, 5000 do t[i] = {i} end kept = t end";

static const char *const modes[] = {"collectgarbage 'incremental'", "collectgarbage 'generational'",
                                    "collectgarbage 'stop'"};

static void start(void) {
    run(functions);
    cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &peak), TYCHO_OK);
}

static TychoHeapProfile *stop(void) {
    TychoHeapProfile *profile = NULL;
    cr_assert_eq(Tycho_StopHeapProfiling(L, NULL, &profile), TYCHO_OK);
    return profile;
}

static double count_bytes(const TychoHeapProfile *profile, const char *function) {
    uint64_t bytes = 0;
    const TychoHeapNode *node;
    for (uint32_t id = 1; (node = Tycho_GetHeapNode(profile, id)) != NULL; id++)
        bytes += strcmp(node->frame->name, function) == 0 ? node->total_bytes : 0;
    return (double)bytes;
}

// What the collector says that the code's result holds.
static double weigh(const char *code) {
    run("collectgarbage()");
    size_t before = count_heap_bytes();
    cr_assert_eq(luaL_dostring(L, code), LUA_OK);
    lua_gc(L, LUA_GCCOLLECT);
    size_t after = count_heap_bytes();
    run("");
    run("collectgarbage()");
    return (double)(after - before);
}

static void expect_near_below(double found, double truth) {
    cr_expect(found > 0.93 * truth && found < 1.01 * truth, "found %.0f bytes of %.0f", found, truth);
}

Test(heap_peak, a_spike_between_garbage_is_found_in_every_mode) {
    run(functions);
    double truth = weigh("return fill(20000)");
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++) {
        run(modes[mode]);
        start();
        run("churn() spike() churn() later() kept = nil");
        TychoHeapProfile *profile = stop();
        expect_near_below(count_bytes(profile, "spike"), truth);
        cr_expect_eq(count_bytes(profile, "churn") + count_bytes(profile, "later"), 0, "%s", modes[mode]);
        const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
        cr_expect(summary->shows_peak && !summary->may_include_garbage);
        cr_expect_geq(summary->peak_bytes, summary->total.live_bytes);
        cr_expect_lt(summary->peak_bytes, summary->total.live_bytes + 100000);
        cr_expect_geq(summary->peak_microseconds, summary->start_microseconds);
        cr_expect_leq(summary->peak_microseconds, summary->end_microseconds);
    }
}

Test(heap_peak, old_garbage_does_not_add_to_a_later_peak) {
    run("collectgarbage 'generational'");
    start();
    run("function first() old = fill(15000) end first() collectgarbage() old = nil spike()");
    TychoHeapProfile *profile = stop();
    cr_expect_eq(count_bytes(profile, "first"), 0);
    cr_expect_gt(count_bytes(profile, "spike"), 1500000);
}

Test(heap_peak, what_waits_for_its_finalizer_is_not_live) {
    run("collectgarbage 'stop'");
    start();
    run("local class = {__gc = function() end} "
        "function doomed() for i = 1, 200 do setmetatable({('x'):rep(50000)}, class) end end "
        "doomed() collectgarbage() later()");
    TychoHeapProfile *profile = stop();
    cr_expect_eq(count_bytes(profile, "doomed"), 0);
    cr_expect_gt(count_bytes(profile, "later"), 300000);
}

Test(heap_peak, a_peak_at_the_very_end_is_exact) {
    run(functions);
    double truth = weigh("return fill(20000)");
    start();
    run("kept = fill(20000)");
    double found = count_bytes(stop(), "fill");
    cr_expect_float_eq(found, truth, 1000);
}

Test(heap_peak, one_short_lived_block_is_a_peak_without_the_one_that_it_replaced) {
    start();
    run("function numbers() local t = {} for i = 1, 1 << 17 do t[i] = i end end numbers() later()");
    double found = count_bytes(stop(), "numbers");
    cr_expect_float_eq(found, 16 << 17, 1000);
}

Test(heap_peak, a_host_that_runs_no_lua_has_a_peak) {
    start();
    lua_newtable(L);
    for (int index = 1; index <= 1000; index++) {
        lua_newuserdatauv(L, 4000, 0);
        lua_rawseti(L, -2, index);
    }
    lua_pop(L, 1);
    expect_near_below(count_bytes(stop(), "(program)"), 1000 * 4050);
}

Test(heap_peak, external_sizes_make_a_peak) {
    start();
    lua_newuserdatauv(L, 1, 0);
    cr_assert_eq(Tycho_SetExternalSize(L, -1, 100 << 20, TYCHO_EXTERNAL_OTHER), TYCHO_OK);
    lua_setglobal(L, "texture");
    run("texture = nil spike()");
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(stop());
    cr_expect_eq(summary->external.live_bytes, 100 << 20);
    cr_expect_lt(summary->lua.live_bytes, 100000);
}

static void *allocate_within_budget(void *used, void *block, size_t old_bytes, size_t new_bytes) {
    enum { BUDGET_BYTES = 3 << 20 };
    size_t wanted = *(size_t *)used - (block != NULL ? old_bytes : 0) + new_bytes;
    if (wanted > BUDGET_BYTES) return NULL;
    *(size_t *)used = wanted;
    if (new_bytes > 0) return realloc(block, new_bytes);
    free(block);
    return NULL;
}

Test(heap_peak, a_memory_error_leaves_what_was_live_at_the_refusal) {
    static size_t used;
    lua_close(L);
    L = lua_newstate(allocate_within_budget, &used);
    luaL_openlibs(L);
    start();
    run("function hog() local list while true do list = {list, ('x'):rep(2000)} end end assert(not pcall(hog))");
    run("collectgarbage()");
    cr_expect_gt(count_bytes(stop(), "hog"), 0.97 * (3 << 20));
}

// Sampling at this interval takes nothing, so any difference comes from the marks.
Test(heap_peak, the_program_sees_no_difference) {
    static const char program[] =
        "local log, weak = {}, setmetatable({}, {__mode = 'v'}) "
        "local class = {__gc = function(object) log[#log + 1] = object[1] end} "
        "local kept = {} for i = 1, 30000 do "
        "  kept[i % 9000 + 1] = setmetatable({i}, i % 100 == 0 and class or nil) weak[i % 50 + 1] = {} "
        "  if i % 500 == 0 then log[#log + 1] = collectgarbage 'count' log[#log + 1] = weak[1] and 1 or 0 end "
        "end return table.concat(log, ' ')";
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++) {
        char *logs[2];
        for (int has_peak = 0; has_peak < 2; has_peak++) {
            close_state();
            open_state();
            run(modes[mode]);
            TychoHeapOptions options = {.size = sizeof options, .interval_bytes = 1ULL << 50, .shows_peak = true};
            if (has_peak) cr_assert_eq(Tycho_StartHeapProfiling(L, NULL, &options), TYCHO_OK);
            cr_assert_eq(luaL_dostring(L, program), LUA_OK);
            logs[has_peak] = strdup(lua_tostring(L, -1));
        }
        cr_expect_gt(Tycho_GetHeapSummary(stop())->peak_bytes, 500000);
        cr_expect_str_eq(logs[0], logs[1]);
        free(logs[0]);
        free(logs[1]);
    }
}

static void ignore_sample(const HeapCell *cell, void *context) {
    (void)cell, (void)context;
}

Test(heap_peak, the_measure_agrees_with_the_collector) {
    run(functions);
    run("kept = {fill(3000), coroutine.create(fill), ('x'):rep(100000), io.stdout} "
        "for i = 1, 2000 do kept['key' .. i] = function() return i end end collectgarbage() collectgarbage 'stop'");
    double counted = (double)count_heap_bytes();
    for (int round = 0; round < 2; round++) {
        LiveHeap live;
        cr_assert(observe_measure_live_heap(L, ignore_sample, NULL, &live));
        cr_expect_float_eq((double)live.bytes, counted, counted / 100);
        run("for i = 1, 10 do churn() end"); // so that the live objects are few enough to list
    }
}

Test(heap_peak, clearing_forgets_it_and_reading_does_not) {
    start();
    run("spike()");
    for (int round = 0; round < 2; round++) {
        TychoHeapProfile *profile = NULL;
        cr_assert_eq(Tycho_ReadHeapProfile(L, NULL, &profile), TYCHO_OK);
        cr_expect_gt(count_bytes(profile, "spike"), 1500000);
    }
    cr_assert_eq(Tycho_ClearHeapProfiling(L, NULL), TYCHO_OK);
    run("later() kept = nil");
    TychoHeapProfile *profile = stop();
    cr_expect_eq(count_bytes(profile, "spike"), 0);
    cr_expect_gt(count_bytes(profile, "later"), 300000);
}

Test(heap_peak, it_cannot_also_show_what_was_allocated) {
    TychoHeapOptions both = {.size = sizeof both, .shows_allocated = true, .shows_peak = true};
    cr_expect_eq(Tycho_StartHeapProfiling(L, NULL, &both), TYCHO_ERROR_INVALID_ARGUMENT);
}
