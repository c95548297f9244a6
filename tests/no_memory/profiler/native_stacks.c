// Trials of CPU recordings and stack shots with native frames.
#include "tests/no_memory/profiler/trials.h"

enum { SAMPLE_COUNT = 3 };

static int take_samples(lua_State *L) {
    for (int count = 0; count < SAMPLE_COUNT; count++) REQUIRE(Tycho_CollectSample(L) == TYCHO_OK, "no sample");
    return 0;
}

static bool has_machine_frame(const TychoCpuProfile *profile) {
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (node->frame->kind == TYCHO_FRAME_MACHINE) return true;
    }
    return false;
}

static void record_in(lua_State *L) {
    TychoCpuOptions options = {sizeof options, .interval_microseconds = NEVER_MICROSECONDS, .is_native = true};
    REQUIRE_RETRY_WORKS(Tycho_StartProfiling(L, NULL, &options));
    lua_pushcfunction(L, take_samples);
    lua_call(L, 0, 0);
    TychoCpuProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopProfiling(L, NULL, &profile));
    REQUIRE(Tycho_GetCpuSummary(profile)->tick_count >= SAMPLE_COUNT, "a sample was lost without a word");
    REQUIRE(has_machine_frame(profile) || refusals_count() > 0, "there are no native frames");
    for (size_t index = 0; index < Tycho_GetCpuSummary(profile)->sample_count; index++)
        REQUIRE(Tycho_GetCpuNode(profile, Tycho_GetCpuSample(profile, index)->node_id) != NULL, "a sample has no node");
}

static void record(void) {
    lua_State *L = refusals_new_small_state();
    refusals_begin();
    record_in(L);
    lua_close(L);
}

static void take_shot(void) {
    lua_State *L = refusals_new_small_state();
    TychoStackShotOptions options = {sizeof options, .is_native = true};
    capture_stderr();
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_TakeStackShot(L, "site", &options));
    refusals_end();
    lua_close(L);
    const char *report = release_stderr();
    REQUIRE(strstr(report, "1 hit") != NULL, "the shot was not counted once: %s", report);
}

void try_native_stacks(void) {
    // While this state is open, the libraries' symbols are not read again for each trial.
    lua_State *first = refusals_new_small_state();
    record_in(first);
    refusals_try_each("native CPU", REFUSE_MALLOC, record);
    refusals_try_each("native stack shot", REFUSE_MALLOC, take_shot);
    lua_close(first);
}
