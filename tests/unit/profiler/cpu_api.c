// Starting, stopping and the options of CPU recordings, with samples that the tests take themselves.
#include "tests/unit/profiler/cpu_support.h"

#include <malloc.h>

static lua_State *L;

static void set_up(void) {
    L = support_new_state();
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(cpu_api, .init = set_up, .fini = tear_down, .timeout = 120);

Test(cpu_api, a_running_title_cannot_start_again_and_an_empty_one_stops_the_latest) {
    TychoCpuProfile *profile = (TychoCpuProfile *)L;
    cr_expect_eq(Tycho_StopProfiling(L, NULL, &profile), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_null(profile);
    cr_expect_eq(Tycho_CollectSample(L), TYCHO_ERROR_NOT_PROFILING);
    cr_assert_eq(Tycho_StartProfiling(L, "first", NULL), TYCHO_OK);
    cr_assert_eq(Tycho_StartProfiling(L, "second", NULL), TYCHO_OK);
    cr_expect_eq(Tycho_StartProfiling(L, "first", NULL), TYCHO_ERROR_ALREADY_PROFILING);
    cr_expect_eq(Tycho_StopProfiling(L, "third", &profile), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_str_eq(Tycho_GetCpuSummary(support_stop(L, ""))->title, "second");
    cr_expect_str_eq(Tycho_GetCpuSummary(support_stop(L, NULL))->title, "first");
}

Test(cpu_api, a_hundred_run_at_once_and_the_flags_do_not_count) {
    cr_assert_eq(Tycho_ApplyOptions(L, "--cpu-prof --cpu-prof-name=/dev/null"), TYCHO_OK);
    cr_expect_eq(Tycho_StopProfiling(L, "", NULL), TYCHO_ERROR_NOT_PROFILING);
    for (int index = 0; index < TYCHO_MAX_RECORDINGS; index++) {
        support_start(L, lua_pushfstring(L, "%d", index), (TychoCpuOptions){0});
        lua_pop(L, 1);
        support_run(L, "sample()");
    }
    cr_expect_eq(Tycho_StartProfiling(L, "one more", NULL), TYCHO_ERROR_TOO_MANY_RECORDINGS);
    cr_expect_eq(Tycho_GetCpuSummary(support_stop(L, "0"))->tick_count, 100);
    cr_expect_eq(Tycho_GetCpuSummary(support_stop(L, "97"))->tick_count, 3);
    cr_expect_eq(Tycho_StartProfiling(L, "one more", NULL), TYCHO_OK);
}

Test(cpu_api, intervals_round_up_to_the_base_and_the_sampler_follows_their_divisor) {
    cr_expect_eq(Tycho_SetBaseInterval(L, 0), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_assert_eq(Tycho_SetBaseInterval(L, 100), TYCHO_OK);
    cr_expect_eq(Tycho_GetSamplerInterval(L), 0);
    support_start(L, "a", (TychoCpuOptions){.interval_microseconds = 550});
    cr_expect_eq(Tycho_GetSamplerInterval(L), 600);
    support_start(L, "b", (TychoCpuOptions){.interval_microseconds = 1000});
    cr_expect_eq(Tycho_GetSamplerInterval(L), 200);
    cr_expect_eq(Tycho_GetCpuSummary(support_stop(L, "a"))->interval_microseconds, 600);
    cr_expect_eq(Tycho_GetSamplerInterval(L), 1000);
}

Test(cpu_api, options_may_be_older_or_newer_but_not_wrong) {
    struct {
        TychoCpuOptions known;
        uint64_t later_field;
    } newer = {0};
    newer.known.size = sizeof newer;
    cr_expect_eq(Tycho_StartProfiling(L, "newer", &newer.known), TYCHO_OK);
    newer.later_field = 1;
    cr_expect_eq(Tycho_StartProfiling(L, "unknown field", &newer.known), TYCHO_ERROR_INVALID_ARGUMENT);
    TychoCpuOptions older = {offsetof(TychoCpuOptions, max_depth), 250, .max_depth = UINT32_MAX};
    cr_expect_eq(Tycho_StartProfiling(L, "older", &older), TYCHO_OK);
    older.size = sizeof older;
    cr_expect_eq(Tycho_StartProfiling(L, "too deep", &older), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(Tycho_StartProfiling(L, "no size", &(TychoCpuOptions){0}), TYCHO_ERROR_INVALID_ARGUMENT);
}

Test(cpu_api, finished_profiles_are_listed_and_deleted) {
    const char *titles[] = {"a", "b", "c"};
    for (int index = 0; index < 3; index++) {
        support_start(L, titles[index], (TychoCpuOptions){0});
        cr_assert_eq(Tycho_StopProfiling(L, NULL, NULL), TYCHO_OK);
    }
    Tycho_DeleteCpuProfile(Tycho_GetCpuProfile(L, 1));
    cr_assert_eq(Tycho_CountCpuProfiles(L), 2);
    cr_expect_str_eq(Tycho_GetCpuSummary(Tycho_GetCpuProfile(L, 1))->title, "c");
    cr_expect_null(Tycho_GetCpuProfile(L, 2));
    Tycho_DeleteAllCpuProfiles(L);
    cr_expect_eq(Tycho_CountCpuProfiles(L), 0);
}

Test(cpu_api, a_stop_at_once_gives_a_valid_empty_profile) {
    const TychoCpuProfile *profile = support_record(L, (TychoCpuOptions){0}, "");
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    cr_expect(summary->node_count == 1 && summary->sample_count == 0 && summary->tick_count == 0);
    cr_expect_leq(summary->start_microseconds, summary->end_microseconds);
    cr_expect_str_eq(Tycho_GetCpuNode(profile, 1)->frame->name, "(root)");
    cr_expect(!Tycho_GetCpuNode(profile, 0) && !Tycho_GetCpuNode(profile, 2) && !Tycho_GetCpuSample(profile, 0));
}

static size_t cycle_and_measure(int count) {
    for (int cycle = 0; cycle < count; cycle++) {
        TychoCpuOptions options = {.interval_microseconds = 100};
        Tycho_DeleteCpuProfile(support_record(L, options, "local function work() sample() end work()"));
    }
    lua_gc(L, LUA_GCCOLLECT);
    return mallinfo2().uordblks;
}

Test(cpu_api, thousands_of_cycles_over_reloaded_code_leave_memory_flat) {
    size_t before = cycle_and_measure(5000), after = cycle_and_measure(10000);
    cr_expect_leq(after, before + 64 * 1024, "grew from %zu to %zu bytes", before, after);
}

Test(cpu_api, a_deep_stack_keeps_both_ends_at_each_recordings_own_depth) {
    const struct {
        uint32_t depth;
        const char *path;
    } cases[] = {
        {1, "(truncated);sample"},
        {2, "(main chunk);(truncated);sample"},
        {5, "(main chunk);a;(truncated);d;e;sample"},
        {6, "(main chunk);a;b;(truncated);d;e;sample"},
        {7, "(main chunk);a;b;c;d;e;sample"},
    };
    enum { COUNT = sizeof cases / sizeof *cases };
    const char *source = "local function e() sample() end local function d() e() end local function c() d() end "
                         "local function b() c() end local function a() b() end a()";
    for (int index = 0; index < COUNT; index++) {
        TychoCpuOptions options = {.max_depth = cases[index].depth};
        support_expect_sample(support_record(L, options, source), 0, cases[index].path);
    }
    for (int index = 0; index < COUNT; index++) {
        support_start(L, cases[index].path, (TychoCpuOptions){.max_depth = cases[index].depth});
    }
    support_run(L, source);
    for (int index = 0; index < COUNT; index++)
        support_expect_sample(support_stop(L, cases[index].path), 0, cases[index].path);
}

Test(cpu_api, a_long_recursion_keeps_its_root_end) {
    const TychoCpuProfile *profile =
        support_record(L, (TychoCpuOptions){.max_depth = 6},
                       "local function down(n) if n > 0 then down(n - 1) else sample() end end "
                       "local function start(n) down(n) end for n = 1000, 1003 do start(n) end");
    for (size_t index = 0; index < 4; index++) {
        support_expect_sample(profile, index, "(main chunk);start;down;(truncated);down;down;sample");
    }
}

Test(cpu_api, nodes_split_by_calling_line_on_request) {
    const char *source = "local function leaf() sample() end\nleaf()\nleaf()\n";
    const TychoCpuProfile *merged = support_record(L, (TychoCpuOptions){0}, source);
    cr_expect_eq(support_find(merged, "leaf")->total_ticks, 2);
    const TychoCpuProfile *split = support_record(L, (TychoCpuOptions){.split_by_calling_line = true}, source);
    const TychoCpuNode *first = support_find(split, "leaf");
    cr_expect(first->total_ticks == 1 && first->calling_line == 2);
    cr_expect_eq(Tycho_GetCpuNode(split, first->next_sibling_id)->calling_line, 3);
}

Test(cpu_api, names_are_qualified_or_plain) {
    const char *source = "Bank = {Account = {}} function Bank.Account:deposit() sample() end Bank.Account:deposit()";
    support_expect_sample(support_record(L, (TychoCpuOptions){0}, source), 0,
                          "(main chunk);Bank.Account:deposit;sample");
    support_expect_sample(support_record(L, (TychoCpuOptions){.plain_names = true}, source), 0,
                          "(main chunk);deposit;sample");
}

Test(cpu_api, a_recording_can_follow_one_coroutine) {
    support_run(L, "local function job() sample() end wanted, other = coroutine.create(job), coroutine.create(job)");
    lua_getglobal(L, "wanted");
    const TychoCpuProfile *profile = support_record(L, (TychoCpuOptions){.coroutine = lua_tothread(L, -1)},
                                                    "sample() coroutine.resume(other) coroutine.resume(wanted)");
    support_expect_sample(profile, 0, "(other coroutines)");
    support_expect_sample(profile, 1, "(other coroutines)");
    support_expect_sample(profile, 2, "(main chunk);coroutine.resume;job;sample");
}

Test(cpu_api, the_host_is_the_program_unless_it_says_it_is_idle) {
    support_start(L, "", (TychoCpuOptions){0});
    Tycho_CollectSample(L);
    cr_assert_eq(Tycho_SetIdle(L, true), TYCHO_OK);
    Tycho_CollectSample(L);
    cr_assert_eq(Tycho_SetIdle(L, false), TYCHO_OK);
    Tycho_CollectSample(L);
    const TychoCpuProfile *profile = support_stop(L, "");
    support_expect_sample(profile, 0, "(program)");
    support_expect_sample(profile, 1, "(idle)");
    support_expect_sample(profile, 2, "(program)");
}
