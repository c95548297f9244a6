// The profilers leave alone the descriptors that the host has closed, and those that it has opened in their place.
#include "host.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void fail_on_open(void) {
    REQUIRE(!"no file is opened");
}

static void record_sleeps(void) {
    lua_State *L = host_new_state();
    host_on_open = fail_on_open;
    REQUIRE(Tycho_StartProfiling(L, "", NULL) == TYCHO_OK);
    for (int count = 0; count < 20; count++) usleep(10000);
    lua_close(L);
}

Test(descriptors, the_sampler_opens_none_of_the_hosts) {
    cr_expect_eq(host_run(record_sleeps), 0);
}

static void replace_stderr_and_report(const char *path, int flags) {
    lua_State *L = host_new_state();
    REQUIRE(Tycho_ApplyOptions(L, "--cpu-top --heap-top") == TYCHO_OK);
    close(STDERR_FILENO);
    REQUIRE(open(path, flags | O_CREAT, 0600) == STDERR_FILENO);
    host_take_shot(L);
    REQUIRE(Tycho_ApplyOptions(L, "--no-such-flag") != TYCHO_OK);
    lua_close(L);
}

static void open_data_as_stderr(void) {
    replace_stderr_and_report("data", O_RDWR);
}

Test(descriptors, nothing_is_printed_into_a_data_file_that_got_the_number_of_stderr) {
    cr_assert_eq(host_run(open_data_as_stderr), 0);
    cr_expect_str_empty(host_read_file("data"));
}

static void open_log_as_stderr(void) {
    replace_stderr_and_report("log", O_WRONLY | O_APPEND);
}

Test(descriptors, messages_and_reports_follow_stderr_to_a_log) {
    cr_assert_eq(host_run(open_log_as_stderr), 0);
    const char *log = host_read_file("log");
    cr_expect(strstr(log, "--no-such-flag") && strstr(log, "CPU profile") && strstr(log, "Heap profile") &&
                  strstr(log, "Stack shot"),
              "%s", log);
}

static int saved_file_number;

static char *reuse_descriptor(void *data, const char *url, size_t *out_length) {
    (void)data, (void)url, (void)out_length;
    REQUIRE(close(saved_file_number) == 0 && open("data", O_RDWR | O_CREAT, 0600) == saved_file_number);
    return NULL;
}

static void close_during_save(void) {
    lua_State *L = host_new_state();
    const TychoCpuProfile *profile = host_record_sample(L);
    Tycho_SetSourceCallback(L, reuse_descriptor, NULL);
    close(saved_file_number = dup(STDERR_FILENO));
    REQUIRE(Tycho_SaveCpuProfile(profile, "a.txt") == TYCHO_ERROR_IO && access("a.txt", F_OK) != 0);
    REQUIRE(write(saved_file_number, "mine", 4) == 4);
}

Test(descriptors, a_save_whose_descriptor_is_reused_fails_and_neither_writes_nor_closes_it) {
    cr_assert_eq(host_run(close_during_save), 0);
    cr_expect_str_eq(host_read_file("data"), "mine");
}

static char *reopen_stdout(void *data, const char *url, size_t *out_length) {
    (void)url, (void)out_length;
    *(int *)data = open("/dev/null", O_WRONLY);
    return NULL;
}

static void save_without_stdout(void) {
    lua_State *L = host_new_state();
    const TychoCpuProfile *profile = host_record_sample(L);
    int number = -1;
    Tycho_SetSourceCallback(L, reopen_stdout, &number);
    close(STDOUT_FILENO);
    REQUIRE(Tycho_SaveCpuProfile(profile, "a.txt") == TYCHO_OK && number == STDOUT_FILENO);
}

Test(descriptors, a_save_does_not_keep_the_number_of_a_closed_standard_stream) {
    cr_expect_eq(host_run(save_without_stdout), 0);
}
