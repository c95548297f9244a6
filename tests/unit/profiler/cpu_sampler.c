// The real sampler. These check where ticks land, never that a given time has a given number of them.
#include "tests/unit/profiler/cpu_support.h"

TestSuite(cpu_sampler, .timeout = 120);

Test(cpu_sampler, ticks_during_finalizers_hooks_errors_and_overflows_are_safe_and_in_order) {
    lua_State *L = support_new_state();
    const TychoCpuProfile *profile = support_record(
        L, (TychoCpuOptions){.interval_microseconds = 20},
        "local function burn() for _ = 1, 300 do end end\n"
        "local function finalize() burn() end local function handle() burn() end local function hook() burn() end\n"
        "local function down() down() end local function fail() error({}) end\n"
        "local function finalizers() for _ = 1, 20000 do setmetatable({}, {__gc = finalize}) end collectgarbage() end\n"
        "local function handlers() for _ = 1, 20000 do xpcall(fail, handle) end end\n"
        "local function hooks() debug.sethook(hook, 'l') for _ = 1, 20000 do end debug.sethook() end\n"
        "finalizers() handlers() hooks() for _ = 1, 3 do xpcall(down, handle) end");
    const struct {
        const char *name, *start;
    } homes[] = {{"finalize", "(main chunk);finalizers;"},
                 {"hook", "(main chunk);hooks;"},
                 {"down", "(main chunk);xpcall;"},
                 {"fail", "(main chunk);handlers;xpcall;"}};
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        PathText path = support_path(profile, id);
        for (size_t index = 0; index < sizeof homes / sizeof *homes; index++) {
            if (strcmp(node->frame->name, homes[index].name) != 0) continue;
            cr_expect(strncmp(path.text, homes[index].start, strlen(homes[index].start)) == 0, "%s", path.text);
        }
    }
    const TychoCpuSummary *summary = Tycho_GetCpuSummary(profile);
    cr_assert_gt(summary->sample_count, 0);
    int64_t time = summary->start_microseconds;
    for (size_t index = 0; index < summary->sample_count; index++) {
        cr_assert_geq(Tycho_GetCpuSample(profile, index)->microseconds, time);
        time = Tycho_GetCpuSample(profile, index)->microseconds;
    }
    cr_expect_geq(summary->end_microseconds, time);
    lua_close(L);
}

Test(cpu_sampler, each_recording_gets_no_more_ticks_than_its_own_interval_allows) {
    lua_State *L = support_new_state();
    support_start(L, "coarse", (TychoCpuOptions){.interval_microseconds = 5000});
    support_start(L, "fine", (TychoCpuOptions){.interval_microseconds = 50, .precise_timing = true});
    support_run(L, "local start = os.clock() repeat until os.clock() - start > 0.2");
    const TychoCpuSummary *fine = Tycho_GetCpuSummary(support_stop(L, "fine"));
    const TychoCpuSummary *coarse = Tycho_GetCpuSummary(support_stop(L, "coarse"));
    cr_expect_leq(coarse->tick_count,
                  1 + (uint64_t)(coarse->end_microseconds - coarse->start_microseconds) / (5000 / 2));
    cr_expect_gt(fine->tick_count, coarse->tick_count);
    lua_close(L);
}
