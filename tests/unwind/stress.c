// Reads stacks from a stream of signals, on two threads, while they do what deadlocks other unwinders.
//
// TYCHO_STRESS_SAMPLES=100000 unwind_test --filter 'stress/*' --verbose takes that many samples in each load, and says
// how many reached the root.
#include "support.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef void Load(unsigned round);

static Load *load;
static unsigned wanted_count;
static atomic_uint sample_count, whole_count, wrong_count;
static _Thread_local MachineStack outer, stack;
static _Thread_local timer_t timer;
static _Thread_local unsigned seed;

// One signal at a time, so that the load makes progress however slow the handler is.
static void set_timer(void) {
    seed = seed * 1103515245 + 12345;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000 + (seed >> 16)}, NULL);
}

static void on_signal(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    machine_stack_read_interrupted(context, &stack);
    whole_count += !stack.is_cut;
    wrong_count += !stack.is_cut && !ends_like(&stack, &outer, 1);
    if (++sample_count < wanted_count) set_timer();
}

static void *run_load(void *unused) {
    machine_stack_read_own(&outer);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) abort();
    set_timer();
    for (unsigned round = 0; sample_count < wanted_count; round++) load(round);
    timer_delete(timer);
    return unused;
}

static void stress(const char *name, Load *chosen, unsigned usual_count) {
    const char *count = getenv("TYCHO_STRESS_SAMPLES");
    wanted_count = count != NULL ? (unsigned)atoi(count) : usual_count;
    load = chosen;
    prepare();
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    pthread_t other;
    cr_assert_eq(pthread_create(&other, NULL, run_load, NULL), 0);
    run_load(NULL);
    pthread_join(other, NULL);
    cr_log_info("%s: %u of %u stacks reach the root", name, whole_count, sample_count);
    cr_expect_eq(wrong_count, 0, "%u stacks have a wrong root", wrong_count);
    cr_expect_gt(whole_count, sample_count / 2);
}

static void read_own_stack(void) {
    static _Thread_local MachineStack own;
    machine_stack_read_own(&own);
    wrong_count += !ends_like(&own, &outer, 1);
}

static int count_library(struct dl_phdr_info *library, size_t bytes, void *count) {
    (void)library, (void)bytes;
    ++*(int *)count;
    return 0;
}

// The libraries take each other's addresses. Signals also interrupt the unwinder itself.
static void load_and_unload(unsigned round) {
    static const char *const paths[] = {SAMPLE_FOLDER "/plain.so", SAMPLE_FOLDER "/changed.so",
                                        SAMPLE_FOLDER "/plain_without_id.so", SAMPLE_FOLDER "/changed_without_id.so"};
    void *sample = dlopen(paths[round % 4], RTLD_LAZY);
    int count = 0;
    ((Caller *)dlsym(sample, "sample_call"))(read_own_stack);
    dl_iterate_phdr(count_library, &count);
    dlclose(sample);
}

Test(stress, dlopen_and_dlclose) {
    stress("dlopen and dlclose", load_and_unload, 2000);
}

static void allocate(unsigned round) {
    void *volatile blocks[16];
    for (unsigned index = 0; index < 16; index++) blocks[index] = malloc(1 + (round + index) * 7919 % (16U << index));
    for (unsigned index = 0; index < 16; index++) free(realloc(blocks[index], 1 + round % 4096));
}

Test(stress, malloc) {
    stress("malloc", allocate, 2000);
}

static void throw_and_catch(unsigned round) {
    engine_throw(round % 4);
}

Test(stress, throws) {
    stress("throws", throw_and_catch, 2000);
}

// Once a JIT has registered a table, libgcc takes a lock in every throw.
Test(stress, throws_after_a_table_was_registered) {
    extern void __register_frame(void *table), __deregister_frame(void *table);
    static _Alignas(8) uint8_t table[] = {12, 0, 0, 0, 0,  0, 0, 0, 1, 0,  1, 0x78, 16, 0, 0, 0, // a common entry
                                          20, 0, 0, 0, 20, 0, 0, 0, 0, 16, 0, 0,    0,  0, 0, 0,
                                          16, 0, 0, 0, 0,  0, 0, 0, // a function at 4096
                                          0,  0, 0, 0};
    __register_frame(table);
    stress("throws, with a registered table", throw_and_catch, 2000);
    __deregister_frame(table);
}

// The other thread may be in the middle of a reading when this one forks.
static void fork_and_wait(unsigned round) {
    (void)round;
    pid_t child = fork();
    if (child == 0) {
        read_own_stack();
        _exit(wrong_count > 0);
    }
    int status = 0;
    if (child < 0) return;
    // Waiting is no part of forking, so the timer rests. A signal that came due in the system call is taken as it ends.
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
    waitpid(child, &status, 0);
    set_timer();
    wrong_count += status != 0;
}

Test(stress, fork) {
    stress("fork", fork_and_wait, 200);
}
