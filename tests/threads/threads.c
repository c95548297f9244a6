// The profiler with other threads about. This is a plain program, since Criterion cannot run under ThreadSanitizer.
#include "lauxlib.h"
#include "lualib.h"
#include "profiler/cpu/cpu_profiler.h"
#include "tests/unit/profiler/cpu_paths.h"
#include "vm/observe/interrupts.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(bool holds, const char *text, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, line, text);
    exit(EXIT_FAILURE);
}

static lua_State *new_state(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    return L;
}

enum { STATE_COUNT = 16 };

typedef struct Worker {
    pthread_t thread;
    pthread_barrier_t *barrier;
    int number;
} Worker;

static void check_frame(const TychoFrame *frame, const char *own_name) {
    CHECK(strncmp(frame->name, "work", 4) != 0 || strcmp(frame->name, own_name) == 0);
}

// Returns whether the profile has the state's own work.
static bool stop_and_check(lua_State *L, const char *title, const char *own_name) {
    TychoCpuProfile *profile;
    CHECK(Tycho_StopProfiling(L, title, &profile) == TYCHO_OK);
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) check_frame(node->frame, own_name);
    CHECK(Tycho_SaveCpuProfile(profile, "/dev/null") == TYCHO_OK);
    bool has_work = support_find(profile, own_name) != NULL;
    Tycho_DeleteCpuProfile(profile);
    return has_work;
}

static void stop_heap_and_check(lua_State *L, const char *own_name) {
    TychoHeapProfile *profile;
    CHECK(Tycho_StopHeapProfiling(L, NULL, &profile) == TYCHO_OK);
    bool has_work = false;
    const TychoHeapNode *node;
    for (uint32_t id = 1; (node = Tycho_GetHeapNode(profile, id)) != NULL; id++) {
        check_frame(node->frame, own_name);
        has_work |= strcmp(node->frame->name, own_name) == 0;
    }
    CHECK(has_work);
}

static void *record_own_work(void *argument) {
    const Worker *worker = argument;
    lua_State *L = new_state();
    const char *name = lua_pushfstring(L, "work%d", worker->number);
    const char *source =
        lua_pushfstring(L, "local function %s() for i = 1, 20000 do last = {tostring(i)} end end %s()", name, name);
    TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = 300};
    TychoHeapOptions heap_options = {.size = sizeof heap_options, .interval_bytes = 4096, .shows_allocated = true};
    CHECK(Tycho_ApplyOptions(L, "--cpu-prof --cpu-prof-name=/dev/null") == TYCHO_OK);
    CHECK(Tycho_StartProfiling(L, "whole", &options) == TYCHO_OK);
    CHECK(Tycho_StartHeapProfiling(L, "whole", &heap_options) == TYCHO_OK);
    pthread_barrier_wait(worker->barrier);
    options.interval_microseconds = 600;
    for (int hits = 0; hits < 3; hits += stop_and_check(L, "part", name)) {
        CHECK(Tycho_StartProfiling(L, "part", &options) == TYCHO_OK);
        CHECK(luaL_loadbuffer(L, source, strlen(source), "=job") == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_OK);
    }
    pthread_barrier_wait(worker->barrier);
    CHECK(stop_and_check(L, "whole", name));
    stop_heap_and_check(L, name);
    lua_close(L);
    return NULL;
}

static void sixteen_states_each_record_only_their_own_work(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, STATE_COUNT);
    Worker workers[STATE_COUNT];
    for (int index = 0; index < STATE_COUNT; index++) {
        workers[index] = (Worker){.barrier = &barrier, .number = index};
        CHECK(pthread_create(&workers[index].thread, NULL, record_own_work, &workers[index]) == 0);
    }
    for (int index = 0; index < STATE_COUNT; index++) {
        pthread_join(workers[index].thread, NULL);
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
        CHECK(cpu_profiler_start(cpu, NULL, NULL, &recording) == TYCHO_OK);
        usleep(10000);
        CHECK(cpu_profiler_stop(cpu, NULL, recording, &profile) == TYCHO_OK);
        uint64_t ticks = support_count_ticks(profile, path), all_ticks = profile->summary.tick_count;
        Tycho_DeleteCpuProfile(profile);
        if (ticks > 0 && ticks == all_ticks) return;
    }
    fprintf(stderr, "no recording had all its ticks in %s\n", path);
    exit(EXIT_FAILURE);
}

static lua_State *start_script(pthread_t *thread, CpuProfiler **out_cpu, const char *source) {
    sem_init(&has_arrived, 0, 0);
    sem_init(&may_leave, 0, 0);
    lua_State *L = new_state();
    lua_register(L, "block", block);
    *out_cpu = cpu_profiler_open(profiler_open(L));
    CHECK(luaL_loadbuffer(L, source, strlen(source), "=job") == LUA_OK);
    CHECK(pthread_create(thread, NULL, run_script, L) == 0);
    sem_wait(&has_arrived);
    return L;
}

static void finish_script(pthread_t thread, lua_State *L) {
    void *result;
    pthread_join(thread, &result);
    CHECK(result == L);
    lua_close(L);
}

static void another_thread_records_a_blocked_vm_with_its_callers(void) {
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

static void another_thread_records_and_interrupts_an_endless_loop(void) {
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

static void another_thread_starts_and_stops_while_stacks_and_code_come_and_go(void) {
    pthread_t thread;
    CpuProfiler *cpu;
    lua_State *L = start_script(
        &thread, &cpu,
        "local function down(n) if n > 0 then down(n - 1) else coroutine.yield(('x'):rep(100000)) end end block() "
        "repeat coroutine.wrap(down)(3000) pcall(load('error({})')) collectgarbage() until done");
    Interrupt interrupt = {.run = end_loop};
    observe_add_interrupt(profiler_find(L)->observation, &interrupt);
    sem_post(&may_leave);
    for (int cycle = 0; cycle < 300; cycle++) {
        CpuRecording *recording;
        TychoCpuProfile *profile;
        TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = 50};
        CHECK(cpu_profiler_start(cpu, NULL, &options, &recording) == TYCHO_OK);
        usleep(300);
        CHECK(cpu_profiler_stop(cpu, NULL, recording, &profile) == TYCHO_OK);
        CHECK(profile->summary.sample_count == profile->summary.tick_count && profile->summary.dropped_tick_count == 0);
        Tycho_DeleteCpuProfile(profile);
    }
    observe_request_interrupt(&interrupt);
    finish_script(thread, L);
}

enum { POOL_STATES = 12, POOL_THREADS = 4, POOL_TASKS = 1500 };

static lua_State *_Atomic pool[POOL_STATES]; // NULL while a thread has it

static int run_task(lua_State *L);

static lua_State *new_pool_state(bool is_recorded) {
    lua_State *L = new_state();
    lua_register(L, "run_task", run_task);
    TychoCpuOptions options = {.size = sizeof options, .interval_microseconds = 100};
    CHECK(!is_recorded || Tycho_StartProfiling(L, "", &options) == TYCHO_OK);
    return L;
}

// Takes any free state and calls it. That may do the same in turn, and now and then the state is replaced.
static int run_task(lua_State *caller) {
    (void)caller;
    static _Atomic uint32_t task_count;
    uint32_t task = task_count++, slot = task * 7 % POOL_STATES;
    lua_State *L = atomic_exchange(&pool[slot], NULL);
    if (L == NULL) return 0;
    CHECK(luaL_dostring(L, task % 3 == 0 ? "run_task() for _ = 1, 500 do end" : "for _ = 1, 500 do end") == LUA_OK);
    if (task % 47 == 0) {
        lua_close(L);
        L = new_pool_state(task % 2 == 0);
    }
    pool[slot] = L;
    return 0;
}

static void *run_tasks(void *unused) {
    for (int task = 0; task < POOL_TASKS; task++) run_task(NULL);
    return unused;
}

static void states_move_nest_and_close_among_threads_that_come_and_go(void) {
    for (int slot = 0; slot < POOL_STATES; slot++) pool[slot] = new_pool_state(true);
    CpuGroup *group;
    CHECK(cpu_group_start(1000, &group) == TYCHO_OK);
    for (int round = 0; round < 4; round++) {
        pthread_t threads[POOL_THREADS];
        for (int index = 0; index < POOL_THREADS; index++)
            CHECK(!pthread_create(&threads[index], NULL, run_tasks, NULL));
        for (int index = 0; index < POOL_THREADS; index++) pthread_join(threads[index], NULL);
    }
    CpuGroupTotals totals = cpu_group_stop(group);
    CHECK(totals.thread_nanoseconds > 0 && totals.foreign_microseconds + totals.host_microseconds > 0);
    cpu_group_destroy(group);
    for (int slot = 0; slot < POOL_STATES; slot++) lua_close(pool[slot]);
}

int main(void) {
    sixteen_states_each_record_only_their_own_work();
    another_thread_records_a_blocked_vm_with_its_callers();
    another_thread_records_and_interrupts_an_endless_loop();
    another_thread_starts_and_stops_while_stacks_and_code_come_and_go();
    states_move_nest_and_close_among_threads_that_come_and_go();
    return EXIT_SUCCESS;
}
