// CPU time and waiting are told apart on a crowded processor, and other threads' sleeps do not mislead the sampler.
#include "host.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { WORK_MICROSECONDS = 200000 };

static void *sleep_often(void *argument) {
    while (usleep(300) == 0) continue;
    return argument;
}

static void *spin(void *argument) {
    for (volatile bool goes_on = true; goes_on;) continue;
    return argument;
}

static int sleep_and_work(lua_State *L) {
    (void)L;
    usleep(10000);
    host_work(WORK_MICROSECONDS);
    return 0;
}

static void record_on_one_crowded_processor(void) {
    host_keep_to_one_processor();
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, sleep_often, NULL) == 0 && pthread_create(&thread, NULL, spin, NULL) == 0);

    lua_State *L = host_new_state();
    lua_register(L, "sleep_and_work", sleep_and_work);
    host_start_recording(L);
    host_run_chunk(L, "sleep_and_work()");
    const TychoCpuProfile *profile = host_stop_recording(L);
    HostTimes call = host_find_times(profile, "sleep_and_work");
    REQUIRE(call.cpu > WORK_MICROSECONDS / 2 && call.cpu < WORK_MICROSECONDS * 3 / 2);
    // Under a filter, the sampler does not read the thread's run state.
    REQUIRE(prctl(PR_GET_SECCOMP) > 0 || host_find_times(profile, "(idle)").wall < call.wall / 2);
}

static int rest(lua_State *L) {
    (void)L;
    return usleep(80000);
}

static void work_after_long_rests(void) {
    lua_State *L = host_new_state();
    lua_register(L, "rest", rest);
    lua_register(L, "work", host_work_for_lua);
    host_start_recording(L);
    for (int round = 0; round < 10; round++) {
        host_run_chunk(L, "rest() work(10000)");
        rest(L);
        host_work(10000);
    }
    const TychoCpuProfile *profile = host_stop_recording(L);
    int64_t in_lua = host_find_times(profile, "work").cpu, in_host = host_find_times(profile, "(program)").cpu;
    REQUIRE(in_lua > 50000 && in_lua < 150000 && in_host > 50000 && in_host < 150000);
    int64_t rested = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (strcmp(node->frame->name, "rest") == 0) rested += node->total_microseconds;
    }
    REQUIRE(rested > 700000);
}

Test(cpu_time, work_after_a_long_rest_gets_its_time_and_so_does_the_rest) {
    cr_expect_eq(host_run(work_after_long_rests), 0);
}

Test(cpu_time, a_call_that_also_sleeps_keeps_its_cpu_time_among_busy_threads) {
    cr_expect_eq(host_run(record_on_one_crowded_processor), 0);
}
