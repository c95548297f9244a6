// The samples that the timer and the sampler take by themselves. Each test waits until it has had its chance of them.
#include "host.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double read_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

HOST_FUNCTION void c_spin(double seconds) {
    for (double end = read_cpu_seconds() + seconds; read_cpu_seconds() < end;) {
        for (volatile int count = 0; count < 20000; count++) continue;
    }
}

HOST_FUNCTION int c_work(lua_State *L) {
    c_spin(luaL_optnumber(L, 1, 0.1));
    return 0;
}

HOST_FUNCTION int c_wait(lua_State *L) {
    (void)L;
    for (int round = 0; round < 5; round++) cr_assert_eq(poll(NULL, 0, 100), 0, "%s", strerror(errno));
    return 0;
}

static const luaL_Reg functions[] = {{"work", c_work}, {"wait", c_wait}, {NULL, NULL}};

static void open_host(void) {
    host_open(functions, (TychoCpuOptions){0});
}

// The first recording starts only the timer that reserves its signal's place in the queue.
Test(full_signal_queue, ends_no_host_and_no_sampling, .fini = host_close) {
    host_open(functions, (TychoCpuOptions){.interval_microseconds = 1000000000});
    cr_assert_eq(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}), 0);
    cr_assert_eq(Tycho_StartProfiling(state, "fast", &(TychoCpuOptions){sizeof(TychoCpuOptions), .is_native = true}),
                 TYCHO_OK);
    host_run("work()");
    host_expect(host_stop(), "c_run > (main chunk) > work > c_work > c_spin");
}

TestSuite(timer, .init = open_host, .fini = host_close);

#define WORK "c_run > (main chunk) > work > c_work > c_spin"

Test(timer, the_host_and_the_library_each_get_their_time) {
    c_spin(0.1);
    host_run("work()");
    c_spin(0.1);
    TychoCpuProfile *profile = host_stop();
    host_expect(profile, "c_spin");
    host_expect(profile, WORK);
    cr_expect_null(host_find(profile, "(program)"));
    cr_expect_geq(Tycho_GetCpuSummary(profile)->interval_microseconds, 1000);
}

Test(timer, a_blocked_thread_is_idle_under_its_c_frames) {
    host_run("local function f() wait() end f()");
    TychoCpuProfile *profile = host_stop();
    const TychoCpuNode *node;
    bool is_found = false;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(profile, id)) != NULL; id++)
        is_found |= strstr(host_path(profile, id), "(main chunk) > f > wait > c_wait > (idle)") != NULL;
    cr_expect(is_found);
}

Test(timer, a_plain_recording_beside_it_has_no_machine_frames) {
    cr_assert_eq(Tycho_StartProfiling(state, "plain", NULL), TYCHO_OK);
    host_run("work()");
    TychoCpuProfile *plain = host_stop();
    host_expect(plain, "(main chunk) > work");
    const TychoCpuNode *node;
    for (uint32_t id = 1; (node = Tycho_GetCpuNode(plain, id)) != NULL; id++)
        cr_expect_neq(node->frame->kind, TYCHO_FRAME_MACHINE);
    host_expect(host_stop(), WORK);
}

static void *run_with_signals_blocked(void *source) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    host_run(source);
    return NULL;
}

Test(timer, a_state_is_followed_to_a_thread_that_blocks_signals) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_with_signals_blocked, "work()");
    pthread_join(thread, NULL);
    host_expect(host_stop(), WORK);
}

Test(timer, a_forked_child_gets_a_timer_of_its_own) {
    pid_t child = fork();
    if (child == 0) {
        host_run("work()");
        _exit(host_find(host_stop(), WORK) == NULL);
    }
    int status;
    waitpid(child, &status, 0);
    cr_expect_eq(status, 0);
}

Test(timer, lua_asks_for_it_too) {
    host_run(
        "local profiler = require 'tycho.profiler' profiler.start('lua', {native = true}) work()"
        "for _, node in ipairs(profiler.stop('lua'):nodes()) do"
        "  if node.name == 'c_spin' and node.kind == 'machine' and node.library:find 'mixed_stacks' then return end "
        "end error 'no c_spin'");
}
