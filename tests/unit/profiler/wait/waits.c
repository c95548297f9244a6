// Wait recordings through tycho.h. Times are only compared with readings of the clock that lie around them.
#include "tests/unit/profiler/heap/support.h"

#include "base/clock.h"
#include "profiler/wait/coroutine_count.h"

#include <stdlib.h>
#include <string.h>

TestSuite(waits, .init = open_state, .fini = close_state);

static void start(const char *title) {
    cr_assert_eq(Tycho_StartWaitProfiling(L, title, NULL), TYCHO_OK);
}

static TychoWaitProfile *read_profile(const char *title) {
    TychoWaitProfile *profile;
    cr_assert_eq(Tycho_ReadWaitProfile(L, title, &profile), TYCHO_OK);
    return profile;
}

// The sums over the stacks that have a function of that name.
static TychoWaitSite sum(const TychoWaitProfile *profile, const char *name) {
    TychoWaitSite total = {0};
    const TychoWaitSite *site;
    for (size_t index = 0; (site = Tycho_GetWaitSite(profile, index)) != NULL; index++) {
        const TychoStack *stack = site->stack;
        while (stack != NULL && strcmp(stack->frame->name, name) != 0) stack = stack->caller;
        if (stack == NULL) continue;
        total = (TychoWaitSite){stack, total.waited_nanoseconds + site->waited_nanoseconds,
                                total.wait_count + site->wait_count, total.unfinished_count + site->unfinished_count};
    }
    return total;
}

static void expect_waits(const TychoWaitProfile *profile, const char *name, uint64_t count, uint64_t unfinished) {
    TychoWaitSite site = sum(profile, name);
    cr_expect(site.wait_count == count && site.unfinished_count == unfinished, "%s has %d waits, %d unfinished", name,
              (int)site.wait_count, (int)site.unfinished_count);
}

static void pass_a_millisecond(void) {
    for (int64_t end = clock_now_nanoseconds() + NANOSECONDS_PER_MILLISECOND; clock_now_nanoseconds() < end;) continue;
}

static int yield_from_c(lua_State *thread) {
    return lua_yield(thread, 0);
}

Test(waits, every_way_to_yield_and_resume_counts_once) {
    lua_register(L, "yield_from_c", yield_from_c);
    start(NULL);
    run("function plain() coroutine.yield() end function protected() pcall(coroutine.yield) end "
        "function native() yield_from_c() end "
        "function indirect() return (setmetatable({}, {__index = function() coroutine.yield() end}).x) end "
        "function body() plain() protected() native() indirect() end "
        "function resumer() "
        "  local wrapped, made, called = coroutine.wrap(body), coroutine.create(body), coroutine.create(body) "
        "  for _ = 1, 5 do wrapped() coroutine.resume(made) pcall(coroutine.resume, called) end "
        "end coroutine.wrap(resumer)()");
    lua_State *thread = lua_newthread(L);
    lua_getglobal(thread, "body");
    for (int count; lua_resume(thread, L, 0, &count) == LUA_YIELD;) continue;

    const TychoWaitProfile *profile = read_profile(NULL);
    const char *names[] = {"plain", "protected", "native", "indirect"};
    for (size_t index = 0; index < 4; index++) expect_waits(profile, names[index], 4, 0);
    expect_waits(profile, "resumer", 0, 0);
    cr_expect_eq(Tycho_GetWaitSummary(profile)->wait_count, 16);
    cr_expect_null(sum(profile, "body").stack->caller);
}

Test(waits, the_main_thread_waits_if_the_host_resumes_it) {
    run("function body() coroutine.yield() coroutine.yield() end");
    start(NULL);
    lua_getglobal(L, "body");
    for (int count; lua_resume(L, NULL, 0, &count) == LUA_YIELD;) continue;
    expect_waits(read_profile(NULL), "body", 2, 0);
}

static void yielding_hook(lua_State *thread, lua_Debug *record) {
    if (record->currentline == 3) lua_yield(thread, 0);
}

Test(waits, a_hook_yields_at_its_line) {
    run("function body()\n local a = 1\n a = tostring(a)\n return a end");
    start(NULL);
    lua_State *thread = lua_newthread(L);
    lua_getglobal(thread, "body");
    lua_sethook(thread, yielding_hook, LUA_MASKLINE, 0);
    int count;
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_YIELD);
    expect_waits(read_profile(NULL), "body", 1, 1);
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_OK);
    expect_waits(read_profile(NULL), "body", 1, 0);
    cr_expect_eq(sum(read_profile(NULL), "body").stack->line, 3);
}

Test(waits, a_recording_gets_the_part_of_a_wait_that_falls_in_it) {
    run("function early() coroutine.yield() end function late() coroutine.yield() end "
        "a, b = coroutine.wrap(early), coroutine.wrap(early) a() b()");
    pass_a_millisecond();
    int64_t starts[2];
    const char *titles[] = {"first", "second"};
    for (int index = 0; index < 2; index++) {
        starts[index] = clock_now_nanoseconds();
        start(titles[index]);
        if (index == 0) run("c = coroutine.wrap(late) c()");
        pass_a_millisecond();
    }
    run("a() c()");
    for (int index = 0; index < 2; index++) {
        const TychoWaitProfile *profile = read_profile(titles[index]);
        int64_t most = clock_now_nanoseconds() - starts[index], least = (2 - index) * NANOSECONDS_PER_MILLISECOND;
        expect_waits(profile, "early", 2, 1);
        int64_t early = sum(profile, "early").waited_nanoseconds, late = sum(profile, "late").waited_nanoseconds;
        cr_expect(early >= 2 * least && early <= 2 * most && late >= least && late <= most);
    }
}

Test(waits, closing_ends_a_wait_and_abandoning_cancels_it) {
    start(NULL);
    run("collectgarbage 'stop' "
        "function closed() coroutine.yield() end function kept() coroutine.yield() end "
        "function dropped() coroutine.yield() coroutine.yield() end "
        "local a = coroutine.create(closed) coroutine.resume(a) coroutine.close(a) "
        "b = coroutine.wrap(kept) b() local c = coroutine.wrap(dropped) c() c()");
    for (int round = 0; round < 2; round++) {
        const TychoWaitProfile *profile = read_profile(NULL);
        expect_waits(profile, "closed", 1, 0);
        expect_waits(profile, "kept", 1, 1);
        expect_waits(profile, "dropped", 1, 0);
        lua_gc(L, LUA_GCCOLLECT);
    }
}

Test(waits, closing_the_main_thread_ends_its_wait) {
    run("function body() coroutine.yield() end");
    start(NULL);
    lua_getglobal(L, "body");
    int count;
    cr_assert_eq(lua_resume(L, NULL, 0, &count), LUA_YIELD);
    lua_closethread(L, NULL);
    expect_waits(read_profile(NULL), "body", 1, 0);
}

Test(waits, a_wait_goes_on_while_the_host_uses_the_thread) {
    run("function body() coroutine.yield() end setmetatable(_G, {__index = function() end})");
    start(NULL);
    lua_State *thread = lua_newthread(L);
    lua_getglobal(thread, "body");
    int count;
    cr_assert_eq(lua_resume(thread, L, 0, &count), LUA_YIELD);
    cr_assert_eq(luaL_loadstring(thread, "return"), LUA_OK);
    lua_getglobal(thread, "missing");
    expect_waits(read_profile(NULL), "body", 1, 1);
    cr_assert_eq(lua_resume(thread, L, 2, &count), LUA_OK);
    expect_waits(read_profile(NULL), "body", 1, 0);
}

Test(waits, finished_only_leaves_out_the_rest) {
    TychoWaitOptions options = {sizeof options, .finished_only = true};
    cr_assert_eq(Tycho_StartWaitProfiling(L, NULL, &options), TYCHO_OK);
    run("function body() coroutine.yield() coroutine.yield() end a = coroutine.wrap(body) a() a()");
    expect_waits(read_profile(NULL), "body", 1, 0);
}

Test(waits, a_later_recording_forgets_what_an_earlier_one_knew) {
    start(NULL);
    run("function body() while true do coroutine.yield() end end a, b = coroutine.wrap(body), coroutine.wrap(body) a()");
    cr_assert_eq(Tycho_StopWaitProfiling(L, NULL, NULL), TYCHO_OK);
    run("a() a()");
    start(NULL);
    run("b() a() a = nil collectgarbage()");
    expect_waits(read_profile(NULL), "body", 2, 1);
}

Test(waits, sampling_keeps_the_number_of_waits) {
    start(NULL);
    // Deep stacks use up the time for reading them sooner.
    run("function deep(n) if n > 0 then deep(n - 1) else for _ = 1, 30000 do coroutine.yield() end end end "
        "local a = coroutine.wrap(deep) for _ = 0, 30000 do a(1000) end");
    const TychoWaitProfile *profile = read_profile(NULL);
    expect_waits(profile, "deep", 30000, 0);
    cr_expect(Tycho_GetWaitSummary(profile)->is_sampled);
}

Test(waits, waiters_are_reused) {
    start(NULL);
    run("for _ = 1, 20 do for _ = 1, 100 do coroutine.wrap(coroutine.yield)() end collectgarbage() end");
    cr_expect_leq(wait_recorder_watch(wait_recorder_open(profiler_find(L)))->waiter_count, 101);
}

Test(waits, misuse_gets_a_status) {
    TychoWaitProfile *profile;
    cr_expect_eq(Tycho_ReadWaitProfile(L, NULL, &profile), TYCHO_ERROR_NOT_PROFILING);
    cr_expect_eq(Tycho_StartWaitProfiling(L, NULL, &(TychoWaitOptions){0}), TYCHO_ERROR_INVALID_ARGUMENT);
    for (int count = 0; count <= TYCHO_MAX_RECORDINGS; count++) {
        char title[16];
        snprintf(title, sizeof title, "%d", count);
        cr_expect_eq(Tycho_StartWaitProfiling(L, title, NULL),
                     count < TYCHO_MAX_RECORDINGS ? TYCHO_OK : TYCHO_ERROR_TOO_MANY_RECORDINGS);
    }
    cr_expect_eq(Tycho_StartWaitProfiling(L, "1", NULL), TYCHO_ERROR_ALREADY_PROFILING);
    cr_expect_eq(Tycho_ReadWaitProfile(L, "1", NULL), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_str_eq(Tycho_GetWaitSummary(read_profile(""))->title, "99");
    cr_expect_eq(Tycho_SaveWaitProfile(NULL, "a"), TYCHO_ERROR_INVALID_ARGUMENT);
}

// ---- Counting coroutines ----

static const char crowd[] = "collectgarbage 'stop' function live() while true do coroutine.yield() end end "
                            "function garbage(...) pcall(coroutine.yield) end queue = {} "
                            "function drop() coroutine.wrap(garbage)(1, 2) end "
                            "for i = 1, 1000 do queue[i] = coroutine.wrap(live) queue[i]() drop() end";

// Runs `between` after each slice.
static TychoWaitProfile *count_in_slices(const char *between) {
    CoroutineCount *count = coroutine_count_begin(wait_recorder_open(profiler_open(L)), L);
    TychoWaitProfile *profile = NULL;
    // The last slice has to catch up in one go.
    for (int slice = 0; coroutine_count_advance(count, L, slice < 20 ? 0 : INT64_MAX, &profile) == SURVEY_UNFINISHED;
         slice++)
        run(between);
    coroutine_count_destroy(count);
    cr_assert_not_null(profile);
    return profile;
}

Test(waits, a_count_follows_coroutines_that_move_and_leaves_out_garbage) {
    run(crowd);
    TychoWaitProfile *profile = count_in_slices("table.insert(queue, 1, table.remove(queue)) queue[1]() drop()");
    expect_waits(profile, "live", 1000, 1000);
    expect_waits(profile, "garbage", 0, 0);
    Tycho_DeleteWaitProfile(profile);
}

Test(waits, a_count_from_outside_has_every_stack) {
    run(crowd);
    TychoWaitProfile *profile = coroutine_count_from_outside(profiler_open(L), INT64_MAX);
    expect_waits(profile, "live", 1000, 1000);
    expect_waits(profile, "garbage", 1000, 1000);
    cr_expect(!profile->is_partial && profile->summary.site_count == 2);
    Tycho_DeleteWaitProfile(profile);
}

Test(waits, another_thread_gets_the_stacks_that_there_was_no_time_to_read) {
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    const WaitRecording *recording = wait_recorder_start(recorder, L, WAITS_ALL);
    run("function live() coroutine.yield() end first = coroutine.wrap(live) first()");
    wait_recorder_watch(recorder)->sampler.paid_until = INT64_MAX;
    run("queue = {} for i = 1, 100 do queue[i] = coroutine.wrap(live) queue[i]() end");
    TychoWaitProfile *profile = wait_recorder_read(recorder, NULL, recording);
    expect_waits(profile, "live", 101, 101);
    cr_expect_eq(profile->summary.site_count, 1);
    Tycho_DeleteWaitProfile(profile);
}

Test(waits, another_thread_records_a_state_that_is_blocked_all_along) {
    run(crowd);
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    const WaitRecording *recording = wait_recorder_start(recorder, NULL, WAITS_ALL);
    TychoWaitProfile *profile = wait_recorder_read(recorder, NULL, recording);
    expect_waits(profile, "live", 1000, 1000);
    cr_expect(profile->summary.may_include_garbage);
    int64_t length = profile->summary.end_microseconds - profile->summary.start_microseconds;
    cr_expect_leq(llabs(sum(profile, "live").waited_nanoseconds / 1000000 - length), 1);
    Tycho_DeleteWaitProfile(profile);
}

Test(waits, settled_totals_count_each_wait_once_and_never_fall) {
    run(crowd);
    WaitRecorder *recorder = wait_recorder_open(profiler_open(L));
    const WaitRecording *recording = wait_recorder_start(recorder, NULL, WAITS_SETTLED);
    const char *steps[] = {"", "queue[1]()", "queue = nil collectgarbage()"};
    int64_t previous = 0;
    for (size_t step = 0; step < 3; step++) {
        run(steps[step]);
        Tycho_DeleteWaitProfile(count_in_slices(""));
        TychoWaitProfile *profile = wait_recorder_read(recorder, NULL, recording);
        const TychoWaitSummary *summary = &profile->summary;
        cr_expect_eq(summary->wait_count, step == 0 ? 1000 : 1001);
        cr_expect(step < 2 ? summary->waited_nanoseconds > previous : summary->waited_nanoseconds == previous);
        cr_expect_leq(summary->waited_nanoseconds, 1000 * (clock_now_nanoseconds() - recording->started_at));
        previous = summary->waited_nanoseconds;
        Tycho_DeleteWaitProfile(profile);
    }
}

// ---- The sampler, with made-up times ----

Test(waits, a_line_keeps_its_total_and_the_shares_of_a_regular_pattern) {
    enum { ROUNDS = 2000000 };
    const int64_t lengths[] = {50, 150, 800};
    WaitSampler sampler;
    wait_sampler_start(&sampler, 1);
    int64_t now = 1, credits[3] = {0}, read_count = 0;
    for (int step = 0; step < 3 * ROUNDS; step++) {
        now += lengths[step % 3];
        if (!wait_line_extend(&sampler.time, lengths[step % 3])) continue;
        read_count++;
        wait_line_pay(&sampler.time, now, 5);
        credits[step % 3] += wait_sampler_cut(&sampler, &sampler.time, FIXED_STACK_COUNT);
    }
    cr_expect_eq(credits[0] + credits[1] + credits[2] + sampler.time.passed, now - 1);
    for (int site = 0; site < 3; site++)
        cr_expect_float_eq((double)credits[site] / (double)now, (double)lengths[site] / 1000, 0.01);
    cr_expect_lt(read_count, 3 * ROUNDS / 50);
}
