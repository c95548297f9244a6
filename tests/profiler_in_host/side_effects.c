// The profilers raise no signal in the host, and leave its errno alone.
#include "host.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static void close_reader_of_stderr(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO && close(ends[0]) == 0);
}

static void print_without_reader(void) {
    close_reader_of_stderr();
    lua_State *L = host_new_state();
    REQUIRE(Tycho_DumpCpuReport(host_record_sample(L), 0, NULL, NULL) == TYCHO_ERROR_IO);
    host_take_shot(L);
    lua_close(L);
}

Test(side_effects, a_report_without_a_reader_raises_no_sigpipe) {
    cr_expect_eq(host_run(print_without_reader), 0);
}

static void print_with_sigpipe_pending(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    raise(SIGPIPE);
    print_without_reader();
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

Test(side_effects, a_sigpipe_of_the_hosts_own_stays_pending) {
    cr_expect_eq(host_run(print_with_sigpipe_pending), -SIGPIPE);
}

static void save_past_size_limit(void) {
    const TychoCpuProfile *profile = host_record_sample(host_new_state());
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0);
    REQUIRE(Tycho_SaveCpuProfile(profile, "a.svg") == TYCHO_ERROR_IO && errno == EFBIG);
}

Test(side_effects, a_file_past_the_size_limit_raises_no_sigxfsz) {
    cr_expect_eq(host_run(save_past_size_limit), 0);
}

// C lets a function set errno even when it succeeds, and malloc does when it has to try a second way.
static void set_errno(void) {
    errno = ENOMEM;
}

static int fail_slowly(lua_State *L) {
    usleep(100000);
    host_on_malloc = set_errno;
    errno = EDOM;
    (void)L;
    return 0;
}

static int read_errno(lua_State *L) {
    host_on_malloc = NULL;
    lua_pushboolean(L, errno == EDOM);
    return 1;
}

static void check_errno(lua_State *L) {
    lua_register(L, "fail_slowly", fail_slowly);
    lua_register(L, "read_errno", read_errno);
    host_run_chunk(L, "local function check() return {} end fail_slowly() check() assert(read_errno())");
}

static void sample_cpu_before_errno_is_read(void) {
    lua_State *L = host_new_state();
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
    check_errno(L);
}

static void sample_heap_before_errno_is_read(void) {
    lua_State *L = host_new_state();
    TychoHeapOptions options = {sizeof options, .interval_bytes = 1};
    REQUIRE(Tycho_StartHeapProfiling(L, "", &options) == TYCHO_OK);
    check_errno(L);
}

static void trace_before_errno_is_read(void) {
    lua_State *L = host_new_state();
    TychoTracer *tracer;
    REQUIRE(Tycho_CreateTracer(L, NULL, &tracer) == TYCHO_OK && Tycho_BeginFrame(tracer, NULL) == TYCHO_OK);
    check_errno(L);
}

Test(side_effects, a_cpu_sample_keeps_errno) {
    cr_expect_eq(host_run(sample_cpu_before_errno_is_read), 0);
}

Test(side_effects, a_heap_sample_keeps_errno) {
    cr_expect_eq(host_run(sample_heap_before_errno_is_read), 0);
}

Test(side_effects, the_tracer_keeps_errno) {
    cr_expect_eq(host_run(trace_before_errno_is_read), 0);
}
