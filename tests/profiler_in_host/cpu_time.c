// The sampler cannot ask why the VM thread is not running, and other threads' sleeps must not mislead it.
#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>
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

static int64_t read_own_cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int sleep_and_work(lua_State *L) {
    (void)L;
    usleep(10000);
    for (int64_t end = read_own_cpu_microseconds() + WORK_MICROSECONDS; read_own_cpu_microseconds() < end;) continue;
    return 0;
}

static void record_on_one_crowded_processor(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, sleep_often, NULL) == 0 && pthread_create(&thread, NULL, spin, NULL) == 0);

    lua_State *L = host_new_state();
    lua_register(L, "sleep_and_work", sleep_and_work);
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
    host_run_chunk(L, "sleep_and_work()");
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, "", &profile) == TYCHO_OK);
    int64_t found = 0;
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++) {
        if (strcmp(node->frame->name, "sleep_and_work") == 0) found += node->self_cpu_microseconds;
    }
    REQUIRE(found > WORK_MICROSECONDS / 2);
}

Test(cpu_time, a_call_that_also_sleeps_keeps_its_cpu_time_among_busy_threads) {
    cr_expect_eq(host_run(record_on_one_crowded_processor), 0);
}
