// Wait recordings and counts of coroutines. Short of memory they may lose stacks, but no wait, and they say so.
#include "tests/no_memory/profiler/trials.h"

#include "profiler/wait/coroutine_count.h"

enum { COROUTINE_COUNT = 20, YIELD_COUNT = 2 };

static int yield(lua_State *L) {
    return lua_yield(L, 0);
}

// The coroutines stay on its stack.
static lua_State *open_with_coroutines(void) {
    lua_State *L = refusals_new_small_state();
    lua_register(L, "yield", yield);
    run_chunk(L, "function sleep() yield() end function body() sleep() yield() end");
    REQUIRE(lua_checkstack(L, COROUTINE_COUNT + LUA_MINSTACK), "no room");
    for (int index = 0; index < COROUTINE_COUNT; index++) lua_getglobal(lua_newthread(L), "body");
    return L;
}

static void resume_all(lua_State *L) {
    for (int index = 1, count; index <= COROUTINE_COUNT; index++)
        REQUIRE(lua_resume(lua_tothread(L, -index), L, 0, &count) == LUA_YIELD, "a coroutine failed");
}

static void check_counts(const TychoWaitProfile *profile, uint64_t wait_count) {
    const TychoWaitSummary *summary = Tycho_GetWaitSummary(profile);
    REQUIRE(summary->wait_count == wait_count && summary->unfinished_count == COROUTINE_COUNT, "waits were lost");
    REQUIRE(summary->dropped_count == 0 || refusals_count() > 0, "stacks were lost");
}

static TychoStatus write_report(const TychoWaitProfile *profile) {
    static Text text;
    text.length = 0;
    return Tycho_DumpWaitReport(profile, 0, text_append, &text);
}

static void record_waits(void) {
    lua_State *L = open_with_coroutines();
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_StartWaitProfiling(L, "title", NULL));
    for (int round = 0; round < YIELD_COUNT; round++) resume_all(L);
    TychoWaitProfile *profile;
    REQUIRE_RETRY_WORKS(Tycho_StopWaitProfiling(L, "title", &profile));
    check_counts(profile, (uint64_t)YIELD_COUNT * COROUTINE_COUNT);
    REQUIRE_RETRY_WORKS(write_report(profile));
    REQUIRE_RETRY_WORKS(Tycho_SaveWaitProfile(profile, "a.pprof"));
    lua_close(L);
    REQUIRE(empty_folder() == 1, "the file is missing");
}

static TychoStatus count_both_ways(lua_State *L) {
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    CoroutineCount *count = recorder != NULL ? coroutine_count_begin(recorder, L) : NULL;
    if (count == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    TychoWaitProfile *profiles[] = {NULL, coroutine_count_from_outside(profiler_find(L), INT64_MAX)};
    coroutine_count_advance(count, L, INT64_MAX, &profiles[0]);
    coroutine_count_destroy(count);
    TychoStatus status = profiles[0] != NULL && profiles[1] != NULL ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
    for (int index = 0; index < 2; index++) {
        if (profiles[index] != NULL) check_counts(profiles[index], COROUTINE_COUNT);
        Tycho_DeleteWaitProfile(profiles[index]);
    }
    return status;
}

static void count_coroutines(void) {
    lua_State *L = open_with_coroutines();
    resume_all(L);
    refusals_begin();
    REQUIRE_RETRY_WORKS(count_both_ways(L));
    lua_close(L);
}

static TychoStatus record_from_outside(lua_State *L) {
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    WaitRecording *recording = recorder != NULL ? wait_recorder_start(recorder, NULL, WAITS_ALL) : NULL;
    if (recording == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    TychoWaitProfile *profile = wait_recorder_read(recorder, NULL, recording);
    wait_recorder_stop(recorder, NULL, recording);
    if (profile == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    REQUIRE(!profile->is_partial || refusals_count() > 0, "the profile is partial");
    if (!profile->is_partial) check_counts(profile, COROUTINE_COUNT);
    Tycho_DeleteWaitProfile(profile);
    return TYCHO_OK;
}

static void record_blocked_state(void) {
    lua_State *L = open_with_coroutines();
    resume_all(L);
    refusals_begin();
    REQUIRE_RETRY_WORKS(record_from_outside(L));
    lua_close(L);
}

static void run_session(void) {
    lua_State *L = open_with_coroutines();
    capture_stderr();
    refusals_begin();
    REQUIRE_RETRY_WORKS(Tycho_ApplyOptions(L, "--wait-prof --wait-top"));
    release_stderr();
    resume_all(L);
    capture_stderr();
    lua_close(L);
    const char *said = release_stderr();
    int delivered = empty_folder() + (strstr(said, "\nStacks\n") != NULL);
    REQUIRE(delivered == 2 || (strstr(said, "not enough memory") != NULL && refusals_count() > 0), "stderr has: %s",
            said);
}

void try_waits(void) {
    refusals_try_each("waits", REFUSE_MALLOC, record_waits);
    refusals_try_each("counts of coroutines", REFUSE_MALLOC, count_coroutines);
    refusals_try_each("waits of a blocked state", REFUSE_MALLOC, record_blocked_state);
    refusals_try_each("flags for waits", REFUSE_MALLOC, run_session);
}
