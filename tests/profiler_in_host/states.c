// A thread's time goes to the state that it was running. The work is measured in CPU time, so a busy machine only adds
// to the waiting.
#include "host.h"

#include <dirent.h>
#include <pthread.h>
#include <unistd.h>

enum { WORK = 200000, ROUNDS = 1000, STATE_COUNT = 100 };

static lua_State *states[STATE_COUNT];

static void open_states(int count, int recorded_count) {
    for (int index = 0; index < count; index++) {
        states[index] = host_new_state();
        lua_register(states[index], "work", host_work_for_lua);
        if (index < recorded_count) host_start_recording(states[index]);
    }
}

static void work_in(lua_State *L, int64_t microseconds) {
    lua_getglobal(L, "work");
    lua_pushinteger(L, microseconds);
    lua_call(L, 1, 0);
}

static bool is_near(int64_t found, int64_t expected) {
    return found > expected / 2 && found < expected * 3 / 2;
}

static void take_turns(void) {
    open_states(3, 3);
    for (int round = 0; round < ROUNDS; round++) {
        work_in(states[0], WORK / ROUNDS);
        work_in(states[1], 3 * WORK / ROUNDS);
    }
    const TychoCpuProfile *light = host_stop_recording(states[0]), *heavy = host_stop_recording(states[1]);
    const TychoCpuProfile *resting = host_stop_recording(states[2]);
    REQUIRE(is_near(host_find_times(light, "work").cpu, WORK) && is_near(host_find_times(light, NULL).cpu, WORK));
    REQUIRE(is_near(host_find_times(heavy, "work").cpu, 3 * WORK));
    REQUIRE(host_find_times(resting, NULL).cpu < WORK / 10);
    REQUIRE(host_find_times(resting, "(other states)").wall > 3 * WORK);
}

Test(states, each_of_several_on_a_thread_gets_only_its_own_time) {
    cr_expect_eq(host_run(take_turns), 0);
}

static void run_a_state_that_is_not_recorded(void) {
    open_states(2, 1);
    work_in(states[1], 3 * WORK);
    host_work(WORK);
    const TychoCpuProfile *profile = host_stop_recording(states[0]);
    REQUIRE(is_near(host_find_times(profile, "(program)").cpu, WORK));
    REQUIRE(host_find_times(profile, "(other states)").wall > 2 * WORK);
}

Test(states, one_that_is_not_recorded_does_not_pass_for_the_host) {
    cr_expect_eq(host_run(run_a_state_that_is_not_recorded), 0);
}

static void load_and_collect_in_another(void) {
    open_states(2, 1);
    host_run_chunk(states[1], "kept = {} for i = 1, 1e5 do kept[i] = {} end source = ('x = y + 1 '):rep(2e4)");
    lua_getglobal(states[1], "source");
    REQUIRE(Tycho_StartProfiling(states[0], "later", NULL) == TYCHO_OK);
    for (int64_t end = host_cpu_microseconds() + WORK; host_cpu_microseconds() < end;) {
        REQUIRE(luaL_loadstring(states[1], lua_tostring(states[1], 1)) == LUA_OK);
        lua_settop(states[1], 1);
        lua_gc(states[1], LUA_GCCOLLECT);
    }
    REQUIRE(host_find_times(host_stop_recording(states[0]), "(program)").cpu < WORK / 8);
}

Test(states, nor_does_its_loading_or_collecting) {
    cr_expect_eq(host_run(load_and_collect_in_another), 0);
}

static void sleep_after_another_state(void) {
    open_states(2, 2);
    usleep(WORK);
    const TychoCpuProfile *profile = host_stop_recording(states[0]);
    REQUIRE(host_find_times(profile, "(idle)").wall > WORK / 2);
}

Test(states, all_are_idle_while_their_thread_sleeps) {
    cr_expect_eq(host_run(sleep_after_another_state), 0);
}

static int call_other_state(lua_State *L) {
    (void)L;
    work_in(states[1], WORK);
    host_work(3 * WORK);
    return 0;
}

static void nest_calls(void) {
    open_states(2, 2);
    lua_register(states[0], "call_other_state", call_other_state);
    host_run_chunk(states[0], "call_other_state() work(200000)");
    const TychoCpuProfile *outer = host_stop_recording(states[0]), *inner = host_stop_recording(states[1]);
    REQUIRE(is_near(host_find_times(outer, "call_other_state").cpu, 3 * WORK));
    REQUIRE(is_near(host_find_times(outer, "work").cpu, WORK) && is_near(host_find_times(inner, NULL).cpu, WORK));
}

Test(states, a_function_that_calls_into_another_keeps_the_time_after_that_call) {
    cr_expect_eq(host_run(nest_calls), 0);
}

static void *run_task(void *L) {
    work_in(L, WORK / 100);
    return NULL;
}

static void move_between_threads(void) {
    open_states(1, 1);
    for (int task = 0; task < 100; task++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, run_task, states[0]) == 0 && pthread_join(thread, NULL) == 0);
    }
    REQUIRE(is_near(host_find_times(host_stop_recording(states[0]), "work").cpu, WORK));
}

Test(states, one_keeps_its_time_on_threads_that_come_and_go) {
    cr_expect_eq(host_run(move_between_threads), 0);
}

static int count_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(threads)) != NULL;) count += entry->d_name[0] != '.';
    closedir(threads);
    return count;
}

static void record_many(void) {
    int before = count_threads();
    open_states(STATE_COUNT, STATE_COUNT);
    REQUIRE(count_threads() == before + 1);
    for (int index = 0; index < STATE_COUNT; index++) lua_close(states[index]);
    // A thread is listed for a moment after it has been joined. This gives up sooner than the sampler would by itself.
    for (int tries = 0; tries < 50 && count_threads() > before; tries++) usleep(10000);
    REQUIRE(count_threads() == before);
}

Test(states, all_share_one_sampler_which_ends_with_the_last) {
    cr_expect_eq(host_run(record_many), 0);
}
