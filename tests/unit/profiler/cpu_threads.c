// The real sampler, with other threads about. These check where ticks land, never how many there are in a given time.
#include "profiler/cpu/cpu_profiler.h"
#include "tests/unit/profiler/cpu_support.h"

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(cpu_threads, .timeout = 120);

enum { STATE_COUNT = 16 };

typedef struct Worker {
    pthread_t thread;
    pthread_barrier_t *barrier;
    int number;
    int failures;
} Worker;

static int count_wrong_nodes(const TychoCpuProfile *profile, const char *own_name) {
    int wrong = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        wrong += strncmp(node->frame->name, "work", 4) == 0 && strcmp(node->frame->name, own_name) != 0;
    }
    return wrong;
}

static void *record_own_work(void *argument) {
    Worker *worker = argument;
    lua_State *L = support_new_state();
    const char *name = lua_pushfstring(L, "work%d", worker->number);
    const char *source = lua_pushfstring(
        L, "local function %s() local t for i = 1, 20000 do t = {tostring(i)} end end %s()", name, name);
    TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = 300};
    worker->failures += Tycho_StartProfiling(L, "whole", &options) != TYCHO_OK;
    pthread_barrier_wait(worker->barrier);
    options.interval_microseconds = 200;
    for (int hits = 0; hits < 3 && worker->failures == 0;) {
        TychoCpuProfile *part;
        worker->failures += Tycho_StartProfiling(L, "part", &options) != TYCHO_OK;
        worker->failures += luaL_loadbuffer(L, source, strlen(source), "=job") || lua_pcall(L, 0, 0, 0);
        worker->failures += Tycho_StopProfiling(L, "part", &part) != TYCHO_OK;
        worker->failures += count_wrong_nodes(part, name);
        hits += support_find(part, name) != NULL;
        Tycho_DeleteCpuProfile(part);
    }
    pthread_barrier_wait(worker->barrier);
    TychoCpuProfile *whole;
    worker->failures += Tycho_StopProfiling(L, "whole", &whole) != TYCHO_OK;
    worker->failures += count_wrong_nodes(whole, name) + (support_find(whole, name) == NULL);
    lua_close(L);
    return NULL;
}

Test(cpu_threads, sixteen_states_each_record_only_their_own_work) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, STATE_COUNT);
    Worker workers[STATE_COUNT];
    for (int index = 0; index < STATE_COUNT; index++) {
        workers[index] = (Worker){.barrier = &barrier, .number = index};
        cr_assert_eq(pthread_create(&workers[index].thread, NULL, record_own_work, &workers[index]), 0);
    }
    for (int index = 0; index < STATE_COUNT; index++) {
        pthread_join(workers[index].thread, NULL);
        cr_expect_eq(workers[index].failures, 0, "state %d", index);
    }
    pthread_barrier_destroy(&barrier);
}

static sem_t has_arrived, may_leave;

static int block(lua_State *L) {
    (void)L;
    sem_post(&has_arrived);
    sem_wait(&may_leave);
    return 0;
}

static void *run_script(void *L) {
    return lua_pcall(L, 0, 0, 0) == LUA_OK ? L : NULL;
}

// Records from this thread until some tick has the given path.
static void record_until_seen(CpuProfiler *cpu, const char *path) {
    for (int attempt = 0; attempt < 1000; attempt++) {
        CpuRecording *recording;
        TychoCpuProfile *profile;
        cr_assert_eq(cpu_profiler_start(cpu, NULL, NULL, &recording), TYCHO_OK);
        usleep(10000);
        cr_assert_eq(cpu_profiler_stop(cpu, NULL, recording, &profile), TYCHO_OK);
        uint64_t ticks = support_count_ticks(profile, path), all_ticks = profile->summary.tick_count;
        Tycho_DeleteCpuProfile(profile);
        if (ticks > 0 && ticks == all_ticks) return;
    }
    cr_assert_fail("no recording had all its ticks in %s", path);
}

static lua_State *start_script(pthread_t *thread, CpuProfiler **out_cpu, const char *source) {
    sem_init(&has_arrived, 0, 0);
    sem_init(&may_leave, 0, 0);
    lua_State *L = support_new_state();
    lua_register(L, "block", block);
    *out_cpu = cpu_profiler_open(profiler_open(L));
    cr_assert_eq(luaL_loadbuffer(L, source, strlen(source), "=job"), LUA_OK);
    cr_assert_eq(pthread_create(thread, NULL, run_script, L), 0);
    sem_wait(&has_arrived);
    return L;
}

static void finish_script(pthread_t thread, lua_State *L) {
    void *result;
    pthread_join(thread, &result);
    cr_expect_eq(result, L);
    lua_close(L);
}

Test(cpu_threads, another_thread_records_a_blocked_vm_with_its_callers) {
    pthread_t thread;
    CpuProfiler *cpu;
    lua_State *L = start_script(
        &thread, &cpu,
        "local function serve(...) block() end local function __index() pcall(serve, 1) end "
        "local function job() return setmetatable({}, {__index = __index}).x end coroutine.resume(coroutine.create(job))");
    record_until_seen(cpu, "(main chunk);coroutine.resume;job;__index;pcall;serve;block;(idle)");
    sem_post(&may_leave);
    finish_script(thread, L);
}

static void end_loop(Interrupt *interrupt, lua_State *L) {
    observe_remove_interrupt(interrupt);
    lua_pushboolean(L, true);
    lua_setglobal(L, "done");
}

Test(cpu_threads, another_thread_records_and_interrupts_an_endless_loop) {
    pthread_t thread;
    CpuProfiler *cpu;
    lua_State *L = start_script(&thread, &cpu, "local function spin() repeat until done end block() spin()");
    Interrupt interrupt = {.run = end_loop};
    observe_add_interrupt(profiler_find(L)->observation, &interrupt); // while the VM thread is held in `block`
    sem_post(&may_leave);
    record_until_seen(cpu, "(main chunk);spin");
    observe_request_interrupt(&interrupt);
    finish_script(thread, L);
}

Test(cpu_threads, ticks_during_finalizers_hooks_errors_and_overflows_are_safe_and_in_order) {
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

Test(cpu_threads, each_recording_gets_no_more_ticks_than_its_own_interval_allows) {
    lua_State *L = support_new_state();
    support_start(L, "coarse", (TychoCpuOptions){.interval_microseconds = 5000});
    support_start(L, "fine", (TychoCpuOptions){.interval_microseconds = 50, .precise_timing = true});
    support_run(L, "local start = os.clock() repeat until os.clock() - start > 0.2");
    const TychoCpuSummary *fine = Tycho_GetCpuSummary(support_stop(L, "fine"));
    const TychoCpuSummary *coarse = Tycho_GetCpuSummary(support_stop(L, "coarse"));
    cr_expect_leq(coarse->tick_count, (uint64_t)(coarse->end_microseconds - coarse->start_microseconds) / 5000);
    cr_expect_gt(fine->tick_count, coarse->tick_count);
    lua_close(L);
}
