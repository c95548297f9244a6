// The comparison's statistics, on seeded profiles of a made-up program; and how it matches functions.
#include "cli/report/comparison.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { LARGE_FUNCTIONS = 4, FUNCTIONS = 120, SAMPLES = 4000, TRIALS = 100 };

typedef struct Pair {
    ProfileSet sides[2];
    Comparison comparison;
} Pair;

static void begin(Pair *pair) {
    *pair = (Pair){.sides = {{.matching = MATCH_ANY_ROOT}, {.matching = MATCH_ANY_ROOT}}};
}

static void add_run(Pair *pair, int side, const char *folded) {
    Failure failure = {0};
    Input input;
    SavedProfile profile;
    cr_assert(input_open_memory(&input, "run.folded", (const uint8_t *)folded, strlen(folded), &failure));
    cr_assert(saved_profile_read(&profile, &input, &(ReadingHints){NO_KIND, NO_KIND, 0}), "%s", failure.text);
    cr_assert(profile_set_add(&pair->sides[side], &profile, &failure));
    saved_profile_release(&profile);
    input_close(&input);
}

static void compare(Pair *pair) {
    Failure failure = {0};
    cr_assert(profile_set_finish(&pair->sides[0], &failure) && profile_set_finish(&pair->sides[1], &failure));
    cr_assert(comparison_make(&pair->comparison, &pair->sides[0], &pair->sides[1]));
}

static void end(Pair *pair) {
    comparison_release(&pair->comparison);
    profile_set_release(&pair->sides[0]);
    profile_set_release(&pair->sides[1]);
}

// Ends the pair. Returns the name of what fails the gate, which lasts until the next call: "total", or "" for nothing.
static const char *check_gate(Pair *pair, double percent) {
    static char name[64];
    compare(pair);
    Verdict verdict = comparison_check_gate(&pair->comparison, percent);
    const char *cause = verdict.frame != NULL ? verdict.frame->name : "total";
    snprintf(name, sizeof name, "%s", verdict.outcome == GATE_FAILED ? cause : "");
    end(pair);
    return name;
}

static const char *check_two(const char *before, const char *after, double percent) {
    Pair pair;
    begin(&pair);
    add_run(&pair, 0, before);
    add_run(&pair, 1, after);
    return check_gate(&pair, percent);
}

// ---- Made-up runs ----

static uint64_t random_state = 1;

static double draw_uniform(void) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ((double)(random_state >> 11) + 0.5) / 0x1p53;
}

static double draw_normal(void) {
    return sqrt(-2 * log(draw_uniform())) * cos(2 * M_PI * draw_uniform());
}

typedef struct Setting {
    int run_count;
    double machine_spread; // from run to run
    double new_machine;    // how much longer everything takes on the new side
    double new_first;      // and the first function besides
} Setting;

// A few functions have 70% of the time, and many small ones the rest. Each tick of the clock lands on one of them.
static void add_made_up_run(Pair *pair, int side, double machine, double first) {
    static const double large_shares[LARGE_FUNCTIONS] = {0.3, 0.2, 0.12, 0.08};
    double ends[FUNCTIONS], whole = 0;
    for (int i = 0; i < FUNCTIONS; i++) {
        double share = i < LARGE_FUNCTIONS ? large_shares[i] : 0.3 / (FUNCTIONS - LARGE_FUNCTIONS);
        ends[i] = whole += share * (i == 0 ? first : 1) * (1 + 0.01 * draw_normal());
    }
    int counts[FUNCTIONS] = {0};
    for (long tick = lround(SAMPLES * whole * machine); tick > 0; tick--) {
        double place = draw_uniform() * whole;
        int function = 0;
        while (ends[function] < place) function++;
        counts[function]++;
    }
    char text[FUNCTIONS * 64];
    int length = 0;
    for (int i = 0; i < FUNCTIONS; i++) {
        length += snprintf(text + length, sizeof text - (size_t)length, "main a.lua:1;f%d a.lua:%d %d\n", i, i + 2,
                           counts[i]);
    }
    add_run(pair, side, text);
}

// How many of the trials fail a gate of 10%, in the function `name` unless that is NULL.
static int count_failures(Setting setting, const char *name) {
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Pair pair;
        begin(&pair);
        for (int run = 0; run < setting.run_count; run++) {
            add_made_up_run(&pair, 0, exp(setting.machine_spread * draw_normal()), 1);
            add_made_up_run(&pair, 1, exp(setting.machine_spread * draw_normal()) * setting.new_machine,
                            setting.new_first);
        }
        const char *failed = check_gate(&pair, 10);
        count += name != NULL ? strcmp(failed, name) == 0 : failed[0] != '\0';
    }
    return count;
}

Test(comparison, identical_runs_on_a_noisy_machine_pass) {
    cr_expect_leq(count_failures((Setting){1, 0.07, 1, 1}, NULL), 2);
    cr_expect_leq(count_failures((Setting){3, 0.15, 1, 1}, NULL), 2);
}

Test(comparison, one_run_on_a_slower_machine_passes) {
    cr_expect_leq(count_failures((Setting){1, 0, 1.25, 1}, NULL), 2);
}

Test(comparison, a_function_that_is_a_fifth_slower_fails_and_is_named) {
    cr_expect_geq(count_failures((Setting){1, 0.01, 1, 1.2}, "f0"), 80);
    cr_expect_geq(count_failures((Setting){5, 0.02, 1, 1.2}, "f0"), 95);
}

Test(comparison, a_function_that_makes_the_whole_a_fifth_slower_is_named_on_a_noisy_machine) {
    cr_expect_geq(count_failures((Setting){1, 0.07, 1, 1 + 0.2 / 0.3}, "f0"), 98);
}

Test(comparison, repeated_runs_show_that_everything_is_a_fifth_slower) {
    cr_expect_geq(count_failures((Setting){5, 0.02, 1.2, 1}, NULL), 95);
}

Test(comparison, speeding_up_one_function_does_not_count_against_the_others) {
    cr_expect_leq(count_failures((Setting){1, 0.02, 1, 0.1}, NULL), 2);
    cr_expect_leq(count_failures((Setting){3, 0.15, 1, 0.1}, NULL), 5);
}

// ---- An uneven machine ----

#define THREE(f, g, h) "f a.lua:1 " #f "\ng a.lua:2 " #g "\nh a.lua:3 " #h

Test(comparison, a_slower_machine_may_slow_one_function_more_than_the_others) {
    cr_expect_str_eq(check_two(THREE(9000, 9000, 9000), THREE(15500, 13000, 13000), 10), "");
    cr_expect_str_eq(check_two(THREE(9000, 9000, 9000), THREE(10700, 9000, 9000), 10), "f");
}

Test(comparison, functions_that_disagree_show_an_unsteady_machine) {
    cr_expect_str_eq(check_two(THREE(9000, 9000, 9000), THREE(10700, 10000, 8000), 10), "");
}

Test(comparison, a_function_that_is_the_whole_program_is_judged_as_the_total_is) {
    cr_expect_str_eq(check_two("f a.lua:1 2000\ng a.lua:2 9", "f a.lua:1 2800\ng a.lua:2 12", 10), "");
    cr_expect_str_eq(check_two("f a.lua:1 2000\ng a.lua:2 9", "f a.lua:1 5000\ng a.lua:2 12", 10), "f");
}

Test(comparison, time_that_moves_from_a_callee_to_its_caller_passes) {
#define SORT(own, callee) THREE(9000, 9000, 9000) "\nsort a.lua:4 " #own "\nsort a.lua:4;less a.lua:5 " #callee
    cr_expect_str_eq(check_two(SORT(3000, 3000), SORT(5500, 500), 10), "");
    cr_expect_str_eq(check_two(SORT(3000, 3000), SORT(5500, 3000), 10), "sort");
}

// ---- What is gated ----

#define EXACT "(tycho kind=allocated unit=bytes interval=1) 0\n"

Test(comparison, exact_counts_have_no_noise) {
    cr_expect_str_eq(check_two(EXACT "f a.lua:1 1000", EXACT "f a.lua:1 1011", 1), "f");
    cr_expect_str_eq(check_two(EXACT "f a.lua:1 1000", EXACT "f a.lua:1 1009", 1), "");
    cr_expect_str_eq(check_two(EXACT "f a.lua:1 1000", EXACT "f a.lua:1 1000", 0), "");
}

Test(comparison, a_few_heap_samples_more_are_noise) {
#define SAMPLED "(tycho kind=live unit=bytes interval=1000) 0\n"
    cr_expect_str_eq(check_two(SAMPLED "f a.lua:1 10000", SAMPLED "f a.lua:1 16000", 10), "");
    cr_expect_str_eq(check_two(SAMPLED "f a.lua:1 1000000", SAMPLED "f a.lua:1 1200000", 10), "f");
}

Test(comparison, the_spread_between_runs_is_noise) {
    static const char *const runs[] = {EXACT "f a.lua:1 1000", EXACT "f a.lua:1 2000", EXACT "f a.lua:1 1300",
                                       EXACT "f a.lua:1 2300"};
    Pair pair;
    begin(&pair);
    for (int i = 0; i < 4; i++) add_run(&pair, i / 2, runs[i]);
    cr_expect_str_eq(check_gate(&pair, 10), "");
}

static const char *check_runs(const char *const runs[static 6]) {
    Pair pair;
    begin(&pair);
    for (int i = 0; i < 6; i++) add_run(&pair, i / 3, runs[i]);
    return check_gate(&pair, 10);
}

#define WITH_REST(count) "g a.lua:2 500\nf a.lua:1 " #count

Test(comparison, what_is_many_times_as_large_in_every_run_is_no_noise) {
    cr_expect_str_eq(check_runs((const char *[]){WITH_REST(10), WITH_REST(11), WITH_REST(9), WITH_REST(200),
                                                 WITH_REST(440), WITH_REST(680)}),
                     "f");
    cr_expect_str_eq(check_runs((const char *[]){WITH_REST(10), WITH_REST(11), WITH_REST(9), WITH_REST(0),
                                                 WITH_REST(200), WITH_REST(1100)}),
                     "");
    cr_expect_str_eq(check_two("f a.lua:1 100\ng a.lua:2 10", "f a.lua:1 4400\ng a.lua:2 440", 10), "f");
    cr_expect_str_eq(check_two("f a.lua:1 1\ng a.lua:2 90", "f a.lua:1 7\ng a.lua:2 90", 10), "");
}

Test(comparison, a_collection_that_interrupts_another_function_is_no_growth) {
#define STEADY "main a.lua:1;f a.lua:2 100\nmain a.lua:1;g a.lua:3 900\n"
    const char *before = STEADY "main a.lua:1;g a.lua:3;(garbage collector) 200";
    cr_expect_str_eq(check_two(before, STEADY "main a.lua:1;f a.lua:2;(garbage collector) 200", 10), "");
    cr_expect_str_eq(check_two(before, STEADY "main a.lua:1;f a.lua:2;(garbage collector) 500", 10),
                     "(garbage collector)");
}

Test(comparison, a_tiny_function_that_doubles_passes) {
    cr_expect_str_eq(check_two(EXACT "f a.lua:1 100000\ng a.lua:2 100", EXACT "f a.lua:1 100000\ng a.lua:2 200", 10),
                     "");
}

Test(comparison, a_narrow_gate_lets_a_little_move_between_functions) {
    const char *before = EXACT "f a.lua:1 99000\ng a.lua:2 1000";
    cr_expect_str_eq(check_two(before, EXACT "f a.lua:1 98300\ng a.lua:2 1700", 2), "");
    cr_expect_str_eq(check_two(before, EXACT "f a.lua:1 99000\ng a.lua:2 2100", 2), "g");
}

Test(comparison, a_renamed_function_passes_and_a_new_one_fails) {
    const char *before = EXACT "main a.lua:1;f a.lua:2 1000";
    cr_expect_str_eq(check_two(before, EXACT "main a.lua:1;g a.lua:2 1000", 10), "");
    cr_expect_str_eq(check_two(before, EXACT "main a.lua:1;f a.lua:2 1000\nmain a.lua:1;g a.lua:5 200", 10), "g");
}

Test(comparison, growth_in_a_new_callee_counts_against_its_caller) {
    cr_expect_str_eq(check_two(EXACT "f a.lua:1 300\ng a.lua:2 700",
                               EXACT "f a.lua:1 300\nf a.lua:1;h a.lua:9 60\ng a.lua:2 700", 10),
                     "f");
}

Test(comparison, c_functions_count_against_the_lua_function_that_calls_them) {
    cr_expect_str_eq(check_two(EXACT "f a.lua:1;string.rep 300\ng a.lua:2;string.rep 3700",
                               EXACT "f a.lua:1;string.rep 400\ng a.lua:2;string.rep 3700", 10),
                     "f");
}

#define WAITS "(tycho kind=wait unit=microseconds interval=0) 0\n"

Test(comparison, a_wait_counts_against_the_function_that_calls_the_helpers) {
#define PAYS(count) WAITS "pay a.lua:5;sleep a.lua:1;coroutine.yield " #count "\nget a.lua:9;sleep a.lua:1 9000"
    cr_expect_str_eq(check_two(PAYS(9000), PAYS(18000), 10), "pay");
}

Test(comparison, a_function_that_only_one_side_takes_for_a_helper_has_not_grown) {
#define ASKS WAITS "pay a.lua:5;ask a.lua:1 9000\n"
    cr_expect_str_eq(check_two(ASKS, ASKS "get a.lua:9;ask a.lua:1 10", 10), "");
    cr_expect_str_eq(check_two(ASKS "get a.lua:9;ask a.lua:1 10", ASKS, 10), "");
}

Test(comparison, sleep_is_not_cpu_time) {
    cr_expect_str_eq(check_two("f a.lua:1 1000\nf a.lua:1;(idle) 1000", "f a.lua:1 1000\nf a.lua:1;(idle) 9000", 10),
                     "");
}

// ---- Matching ----

// Each function has one count on both sides, which no other has, and must show no change.
static void expect_matched(const char *before, const char *after) {
    Pair pair;
    begin(&pair);
    add_run(&pair, 0, before);
    add_run(&pair, 1, after);
    compare(&pair);
    for (size_t i = 0; i < pair.comparison.function_count; i++) {
        const FunctionChange *function = &pair.comparison.functions[i];
        bool is_rare = function->own.before + function->own.after == 1;
        cr_expect(is_rare || function->own.before == function->own.after, "%s %s:%d", function->frame->name,
                  function->frame->url, (int)function->frame->line);
    }
    end(&pair);
}

Test(matching, files_of_one_name_in_another_checkout) {
    expect_matched("run /old/util.lua:1 100\nrun /old/a/util.lua:1 200\nrun /old/b/a/util.lua:1 300",
                   "run /ci/new/b/a/util.lua:1 300\nrun /ci/new/util.lua:1 100\nrun /ci/new/a/util.lua:1 200");
}

Test(matching, namesakes_that_moved_onto_each_others_lines) {
    expect_matched("f a.lua:2 50\n(anonymous) a.lua:10 100\n(anonymous) a.lua:20 110\n(anonymous) a.lua:30 120",
                   "f a.lua:12 50\n(anonymous) a.lua:20 100\n(anonymous) a.lua:30 110\n(anonymous) a.lua:40 120");
}

Test(matching, namesakes_that_only_one_side_sampled) {
    expect_matched("(anonymous) a.lua:10 500\n(anonymous) a.lua:20 1",
                   "(anonymous) a.lua:5 1\n(anonymous) a.lua:10 500");
}

Test(matching, namesakes_on_one_line) {
    expect_matched("(anonymous) a.lua:1:5 100\n(anonymous) a.lua:1:40 200",
                   "(anonymous) a.lua:3:5 100\n(anonymous) a.lua:3:44 200");
}

Test(matching, a_renamed_file_and_a_function_that_moved_to_another) {
    expect_matched("(main chunk) old.lua:1 10\n(anonymous) old.lua:4 20\nf lib.lua:3 30\ng lib.lua:9 40",
                   "(main chunk) new.lua:1 10\n(anonymous) new.lua:5 20\nf new.lua:8 30\ng lib.lua:2 40");
}

Test(matching, the_runs_of_one_side_may_come_from_several_checkouts) {
    Pair pair;
    begin(&pair);
    add_run(&pair, 0, EXACT "f /job1/a.lua:1 1000\ng /job1/a.lua:2 9000");
    add_run(&pair, 0, EXACT "f /job2/a.lua:1 1000\ng /job2/a.lua:2 9000");
    add_run(&pair, 1, EXACT "f /job3/a.lua:1 1200\ng /job3/a.lua:2 8800");
    cr_expect_str_eq(check_gate(&pair, 10), "f");
}
