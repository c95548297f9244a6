// On one processor and under a seccomp filter, the sampler falls back on a signal. The host must not notice.
#include "host.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { BURST = 300, BURST_COUNT = 1000 };

static lua_State *L;
static uintptr_t first_handler;

// The C library refuses to tell of its own signal.
static uintptr_t read_handler(void) {
    uintptr_t action[4] = {0};
    REQUIRE(syscall(SYS_rt_sigaction, 33, NULL, action, sizeof(uint64_t)) == 0);
    return action[0];
}

static bool kernel_needs_signal(void) {
    struct utsname system;
    int major = 0, minor = 0;
    return uname(&system) == 0 && sscanf(system.release, "%d.%d", &major, &minor) == 2 && major * 100 + minor >= 606;
}

static void skip_on_old_kernel(void) {
    if (!kernel_needs_signal()) cr_skip_test("the sampler is not starved on this kernel");
}

TestSuite(signals, .init = skip_on_old_kernel);

static void start_on_one_processor(bool is_filtered) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    REQUIRE(!is_filtered || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0));
    host_keep_to_one_processor();
    L = host_new_state();
    lua_register(L, "work", host_work_for_lua);
    host_start_recording(L);
    first_handler = read_handler();
}

static void work_in_bursts(int count) {
    for (; count > 0; count--) {
        lua_getglobal(L, "work");
        lua_pushinteger(L, BURST);
        lua_call(L, 1, 0);
        REQUIRE(usleep(500 + (useconds_t)rand() % 500) == 0);
    }
}

static void work_until_signal_is_used(void) {
    while (read_handler() == first_handler) work_in_bursts(10);
}

static void record_bursts(void) {
    static sighandler_t handlers[NSIG];
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0) handlers[number] = action.sa_handler;
    }
    start_on_one_processor(true);
    work_until_signal_is_used();
    REQUIRE(Tycho_StartProfiling(L, "bursts", NULL) == TYCHO_OK);
    work_in_bursts(BURST_COUNT);
    const TychoCpuProfile *profile = host_stop_recording(L);
    int64_t found = host_find_times(profile, "work").cpu, all = host_find_times(profile, NULL).wall;
    REQUIRE(found > BURST * BURST_COUNT / 2 && found < BURST * BURST_COUNT * 2);
    REQUIRE(all <= Tycho_GetCpuSummary(profile)->end_microseconds - Tycho_GetCpuSummary(profile)->start_microseconds);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        REQUIRE(sigaction(number, NULL, &action) != 0 || action.sa_handler == handlers[number]);
    }
}

Test(signals, short_bursts_get_their_time_and_every_signal_stays_the_hosts) {
    cr_expect_eq(host_run(record_bursts), 0);
}

// Each round waits in all three calls. TYCHO_WAIT_ROUNDS sets how many there are.
static void wait_in_every_way(void) {
    static char bytes[1 << 16];
    const char *setting = getenv("TYCHO_WAIT_ROUNDS");
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), zeros = open("/dev/zero", O_RDONLY);
    const struct itimerspec soon = {.it_value.tv_nsec = 10000};
    uint64_t expirations;
    prctl(PR_SET_TIMERSLACK, 1);
    for (long round = setting != NULL ? strtol(setting, NULL, 10) : 5000; round > 0; round--) {
        REQUIRE(timerfd_settime(timer, 0, &soon, NULL) == 0 && poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1) == 1);
        REQUIRE(timerfd_settime(timer, 0, &soon, NULL) == 0 && read(timer, &expirations, 8) == 8);
        REQUIRE(nanosleep(&soon.it_value, NULL) == 0);
        REQUIRE(read(zeros, bytes, sizeof bytes) == sizeof bytes);
    }
}

static void wait_with_signal(void) {
    start_on_one_processor(true);
    work_until_signal_is_used();
    wait_in_every_way();
}

static void wait_without_filter(void) {
    start_on_one_processor(false);
    wait_in_every_way();
}

Test(signals, no_wait_is_interrupted_by_the_signal) {
    cr_expect_eq(host_run(wait_with_signal), 0);
}

Test(signals, no_wait_is_interrupted_without_a_filter) {
    cr_expect_eq(host_run(wait_without_filter), 0);
}

// An event loop blocks signals while it works, and lets them in only as it waits.
static void block_signals_between_waits(void) {
    sigset_t all, none, pending;
    sigfillset(&all);
    sigemptyset(&none);
    REQUIRE(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    start_on_one_processor(true);
    work_until_signal_is_used();
    for (int round = 0; round < BURST_COUNT; round++) {
        host_run_chunk(L, "work(300)");
        REQUIRE(sigpending(&pending) == 0 && sigisemptyset(&pending));
        REQUIRE(ppoll(NULL, 0, &(struct timespec){.tv_nsec = rand() % 500000}, &none) == 0);
    }
    REQUIRE(host_find_times(host_stop_recording(L), "work").cpu > BURST * BURST_COUNT / 2);
}

Test(signals, a_host_that_blocks_them_sees_none_and_gets_a_profile) {
    cr_expect_eq(host_run(block_signals_between_waits), 0);
}

// The C library signals every other thread, and waits until each has done the same.
static void *change_user(void *unused) {
    REQUIRE(setuid(getuid()) == 0);
    return unused;
}

static void change_user_on_another_thread(void) {
    start_on_one_processor(true);
    work_until_signal_is_used();
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, change_user, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

Test(signals, the_c_library_still_gets_its_own) {
    cr_expect_eq(host_run(change_user_on_another_thread), 0);
}
