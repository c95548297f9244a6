// A host ends when it would have ended without the profilers.
#include "host.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HANDLER_STATUS = 7 };

static void exit_from_handler(int number) {
    (void)number;
    exit(HANDLER_STATUS);
}

// As an allocator with one lock does when a signal interrupts it: every later call waits forever.
static void interrupt_allocator(void) {
    static atomic_flag lock = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&lock)) pause();
    signal(SIGUSR1, exit_from_handler);
    raise(SIGUSR1);
}

static void exit_inside_malloc(void) {
    host_take_shot(host_new_state());
    host_on_malloc = interrupt_allocator;
    void *volatile memory = malloc(1);
    free(memory);
}

Test(endings, stack_shots_are_printed_by_exit_from_inside_malloc) {
    cr_assert_eq(host_run(exit_inside_malloc), HANDLER_STATUS);
    cr_expect_not_null(strstr(host_read_file("stderr"), "Stack shot at site: 1 hit"));
}

// The profile of a recording that stops is allocated under the profiler's lock.
static void exit_under_lock(void) {
    lua_State *L = host_new_state();
    host_take_shot(L);
    REQUIRE(Tycho_StartProfiling(
                L, "", &(TychoCpuOptions){sizeof(TychoCpuOptions), .interval_microseconds = UINT32_MAX}) == TYCHO_OK);
    host_on_malloc = interrupt_allocator;
    Tycho_StopProfiling(L, "", NULL);
}

Test(endings, exit_ends_on_a_thread_that_holds_the_lock) {
    cr_expect_eq(host_run(exit_under_lock), HANDLER_STATUS);
}

static void stall_stderr(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
    fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
    while (write(STDERR_FILENO, "x", 1) == 1) continue;
    fcntl(STDERR_FILENO, F_SETFL, 0);
}

static void exit_with_stalled_stderr(void) {
    stall_stderr();
    host_take_shot(host_new_state());
}

Test(endings, exit_does_not_wait_forever_to_print_stack_shots) {
    cr_expect_eq(host_run(exit_with_stalled_stderr), 0);
}

static void close_with_stalled_stderr(void) {
    stall_stderr();
    lua_State *L = host_new_state();
    host_take_shot(L);
    usleep(1200000); // so that the first periodic report is waiting as well
    lua_close(L);
}

Test(endings, lua_close_does_not_wait_forever_to_print_stack_shots) {
    cr_expect_eq(host_run(close_with_stalled_stderr), 0);
}

static void *start_profilers(void *L) {
    host_record_sample(host_new_state());
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
    host_take_shot(L);
    return NULL;
}

// Whichever thread ends last flushes this.
static void leave_output_buffered(void) {
    REQUIRE(fputs("kept", fopen("output", "w")) >= 0);
}

static void end_first_thread(void) {
    leave_output_buffered();
    start_profilers(host_new_state());
    pthread_exit(NULL);
}

Test(endings, the_process_ends_with_its_first_thread) {
    cr_expect_eq(host_run(end_first_thread), 0);
    cr_expect_str_eq(host_read_file("output"), "kept");
}

static void end_both_threads(void) {
    leave_output_buffered();
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, start_profilers, host_new_state()) == 0);
    pthread_exit(NULL);
}

Test(endings, the_process_ends_with_its_last_thread) {
    cr_expect_eq(host_run(end_both_threads), 0);
    cr_expect_str_eq(host_read_file("output"), "kept");
}

static void take_over_from_ended_thread(void) {
    lua_State *L = host_new_state();
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, start_profilers, L) == 0 && pthread_join(worker, NULL) == 0);
    sleep(2);
    host_run_chunk(L, "local function later() repeat local t = os.clock() until t > 0.5 end later()");
    TychoCpuProfile *profile;
    REQUIRE(Tycho_StopProfiling(L, "", &profile) == TYCHO_OK && Tycho_SaveCpuProfile(profile, "a.folded") == TYCHO_OK);
    host_take_shot(L);
    lua_close(L);
}

Test(endings, recording_goes_on_when_another_thread_takes_over_the_state) {
    cr_assert_eq(host_run(take_over_from_ended_thread), 0);
    cr_expect_not_null(strstr(host_read_file("a.folded"), "later chunk:1"));
    cr_expect_not_null(strstr(host_read_file("stderr"), "Stack shot at site: 2 hits"));
}

// A join is cancelled only if it has to wait, so this tries many.
static void *close_while_cancelled(void *argument) {
    pthread_cancel(pthread_self());
    for (int count = 0; count < 200; count++) {
        lua_State *L = host_new_state();
        host_record_sample(L);
        lua_close(L);
    }
    return argument;
}

static void cancel_closing_thread(void) {
    pthread_t worker;
    void *result = PTHREAD_CANCELED;
    REQUIRE(pthread_create(&worker, NULL, close_while_cancelled, NULL) == 0);
    REQUIRE(pthread_join(worker, &result) == 0 && result != PTHREAD_CANCELED);
}

Test(endings, waiting_for_the_sampler_is_not_a_cancellation_point) {
    cr_expect_eq(host_run(cancel_closing_thread), 0);
}
