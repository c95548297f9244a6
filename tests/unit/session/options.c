// Reading the profiler's flags.
#include "session/options.h"

#include <criterion/criterion.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static Options options;
static OptionsError error;

static void tear_down(void) {
    options_release(&options);
}

TestSuite(options, .fini = tear_down);

static bool read_text(const char *text) {
    options_release(&options);
    return options_read_text(&options, text, &error) && options_check(&options, &error);
}

Test(options, a_value_follows_an_equals_sign_or_a_space_and_the_last_one_wins) {
    cr_assert(
        read_text("  --cpu-prof\t--cpu-prof-interval 250 --cpu-prof-name=a=b\n--cpu-prof-dir x --cpu-prof-dir y "));
    cr_expect(options.cpu.is_enabled && options.cpu.interval == 250 && !options.heap.is_enabled);
    cr_expect_str_eq(options.cpu.name, "a=b");
    cr_expect_str_eq(options.cpu.folder, "y");
}

Test(options, an_optional_count_leaves_the_next_word_alone) {
    cr_expect_eq(options_read_flag(&options, "--cpu-top", "5", &error), 1);
    cr_expect_gt(options.cpu.top_count, 5);
    cr_expect_eq(options_read_flag(&options, "--cpu-top=5", "app.lua", &error), 1);
    cr_expect_eq(options.cpu.top_count, 5);
}

Test(options, signals_go_by_name_or_number) {
    cr_assert(read_text("--cpu-prof-signal=SIGUSR2 --heap-prof-signal usr1 --heapsnapshot-signal=RTMIN+2"));
    cr_expect(options.cpu.signal == SIGUSR2 && options.heap.signal == SIGUSR1 &&
              options.snapshot_signal == SIGRTMIN + 2);
    cr_assert(read_text("--cpu-prof-signal=1"));
    cr_expect_eq(options.cpu.signal, SIGHUP);
}

Test(options, a_signal_may_be_in_small_letters_in_turkish_too) {
    char folder[] = "/tmp/tycho-locale-XXXXXX", command[128];
    cr_assert_not_null(mkdtemp(folder));
    snprintf(command, sizeof command, "localedef -i tr_TR -f ISO-8859-9 %s/tr_TR 2>/dev/null", folder);
    bool is_set = system(command) == 0 && setenv("LOCPATH", folder, true) == 0 && setlocale(LC_CTYPE, "tr_TR") != NULL;
    snprintf(command, sizeof command, "rm -r %s", folder);
    cr_assert_eq(system(command), 0);
    if (!is_set) cr_skip_test("localedef needs the locales package");
    cr_assert(read_text("--cpu-prof-signal=sigwinch"));
    cr_expect_eq(options.cpu.signal, SIGWINCH);
}

Test(options, nothing_asks_for_nothing) {
    cr_assert(read_text(" "));
    cr_expect(!options_need_session(&options));
    cr_assert(read_text("--diagnostic-dir=out"));
    cr_expect(!options_need_session(&options));
}

Test(options, each_mistake_gets_one_line_that_names_it) {
    const char *cases[][2] = {
        {"--cpu-porf", "unrecognized option '--cpu-porf'; did you mean '--cpu-prof'?"},
        {"--verbose", "unrecognized option '--verbose'"},
        {"\"--a\nb\"", "unrecognized option '--a?b'"},
        {"--cpu-prof=yes", "--cpu-prof takes no value, but got 'yes'"},
        {"--cpu-prof-name", "--cpu-prof-name needs a value"},
        {"--cpu-prof-name --cpu-prof", "--cpu-prof-name needs a value"},
        {"--cpu-prof-dir=", "--cpu-prof-dir needs a value"},
        {"--cpu-prof-interval=0", "--cpu-prof-interval needs a whole number from 1 to 4294967295, not '0'"},
        {"--cpu-prof-interval -5", "--cpu-prof-interval needs a whole number from 1 to 4294967295, not '-5'"},
        {"--cpu-prof-interval=1ms", "--cpu-prof-interval needs a whole number from 1 to 4294967295, not '1ms'"},
        {"--cpu-top=18446744073709551617",
         "--cpu-top needs a whole number from 1 to 2147483647, not '18446744073709551617'"},
        {"--cpu-prof-signal=KILL", "--cpu-prof-signal needs a signal that can be caught, such as SIGUSR2, not 'KILL'"},
        {"--cpu-prof-signal=11", "--cpu-prof-signal needs a signal that can be caught, such as SIGUSR2, not '11'"},
        {"--cpu-prof-name=a", "--cpu-prof-name must be used with --cpu-prof"},
        {"--cpu-prof --heap-prof-interval=9", "--heap-prof-interval must be used with --heap-prof"},
        {"--cpu-prof-lines", "--cpu-prof-lines must be used with --cpu-prof"},
        {"--heap-prof-allocated", "--heap-prof-allocated must be used with --heap-prof"},
        {"--diagnostic-dir=\"a b", "a double quote is not closed"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        cr_expect(!read_text(cases[index][0]), "%s", cases[index][0]);
        cr_expect_str_eq(error.message, cases[index][1]);
    }
}

Test(options, text_that_was_written_reads_back_the_same) {
    cr_assert(read_text("--heap-prof --heap-top=3 --cpu-prof-signal=USR2 --cpu-prof-dir=\"my \\\"odd\\\\\"/x\\y"));
    cr_expect_str_eq(options.cpu.folder, "my \"odd\\/x\\y");
    char *text = options_write_text(&options);
    cr_assert(read_text(text));
    cr_expect(options.heap.is_enabled && options.heap.top_count == 3 && options.cpu.signal == SIGUSR2);
    cr_expect_str_eq(options.cpu.folder, "my \"odd\\/x\\y");
    free(text);
}
