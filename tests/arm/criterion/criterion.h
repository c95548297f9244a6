// The part of Criterion's interface that our tests use, for a cross build. Criterion starts each test by executing its
// own program again, which an emulator of one process cannot follow. runner.c only forks.
#ifndef TYCHO_TESTS_ARM_CRITERION_CRITERION_H
#define TYCHO_TESTS_ARM_CRITERION_CRITERION_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A test, or with no `run`, the settings of a suite.
typedef struct TestCase {
    const char *suite;
    const char *name;
    void (*run)(void);
    void (*init)(void);
    void (*fini)(void);
    int signal;       // by which it is to end
    unsigned timeout; // in seconds
    struct TestCase *next;
} TestCase;

extern const TestCase *criterion_current_test;

void runner_add(TestCase *test);
__attribute__((format(printf, 4, 5))) void runner_fail(const char *file, int line, const char *check,
                                                       const char *format, ...);
_Noreturn void runner_stop(void);
_Noreturn void runner_skip(void);

#define RUNNER_REGISTER(identifier, ...)                              \
    __attribute__((constructor)) static void identifier##_add(void) { \
        static TestCase test = {__VA_ARGS__};                         \
        runner_add(&test);                                            \
    }

#define TestSuite(suite_name, ...)                                         \
    RUNNER_REGISTER(suite_name##_suite, .suite = #suite_name, __VA_ARGS__) \
    struct TestCase

#define Test(suite_name, test_name, ...)                                                \
    static void suite_name##_##test_name##_run(void);                                   \
    RUNNER_REGISTER(suite_name##_##test_name, .suite = #suite_name, .name = #test_name, \
                    .run = suite_name##_##test_name##_run, __VA_ARGS__)                 \
    static void suite_name##_##test_name##_run(void)

// The message may be left out.
#define RUNNER_CHECK(afterwards, condition, ...)                          \
    do {                                                                  \
        if (!(condition)) {                                               \
            runner_fail(__FILE__, __LINE__, #condition, " " __VA_ARGS__); \
            afterwards;                                                   \
        }                                                                 \
    } while (0)

#define cr_expect(condition, ...) RUNNER_CHECK((void)0, condition, __VA_ARGS__)
#define cr_expect_fail(...) cr_expect(false, __VA_ARGS__)
#define cr_expect_not(condition, ...) cr_expect(!(condition), __VA_ARGS__)
#define cr_expect_null(pointer, ...) cr_expect((pointer) == NULL, __VA_ARGS__)
#define cr_expect_not_null(pointer, ...) cr_expect((pointer) != NULL, __VA_ARGS__)
#define cr_expect_eq(left, right, ...) cr_expect((left) == (right), __VA_ARGS__)
#define cr_expect_neq(left, right, ...) cr_expect((left) != (right), __VA_ARGS__)
#define cr_expect_lt(left, right, ...) cr_expect((left) < (right), __VA_ARGS__)
#define cr_expect_leq(left, right, ...) cr_expect((left) <= (right), __VA_ARGS__)
#define cr_expect_gt(left, right, ...) cr_expect((left) > (right), __VA_ARGS__)
#define cr_expect_geq(left, right, ...) cr_expect((left) >= (right), __VA_ARGS__)
#define cr_expect_float_eq(left, right, margin, ...) cr_expect(fabs((double)(left) - (right)) <= (margin), __VA_ARGS__)
#define cr_expect_str_empty(text, ...) cr_expect(*(text) == '\0', __VA_ARGS__)
#define cr_expect_str_eq(left, right, ...) cr_expect(strcmp(left, right) == 0, __VA_ARGS__)
#define cr_expect_str_neq(left, right, ...) cr_expect(strcmp(left, right) != 0, __VA_ARGS__)
#define cr_expect_arr_eq(left, right, bytes, ...) cr_expect(memcmp((left), (right), bytes) == 0, __VA_ARGS__)

#define cr_assert(condition, ...) RUNNER_CHECK(runner_stop(), condition, __VA_ARGS__)
#define cr_assert_fail(...) cr_assert(false, __VA_ARGS__)
#define cr_assert_not(condition, ...) cr_assert(!(condition), __VA_ARGS__)
#define cr_assert_null(pointer, ...) cr_assert((pointer) == NULL, __VA_ARGS__)
#define cr_assert_not_null(pointer, ...) cr_assert((pointer) != NULL, __VA_ARGS__)
#define cr_assert_eq(left, right, ...) cr_assert((left) == (right), __VA_ARGS__)
#define cr_assert_neq(left, right, ...) cr_assert((left) != (right), __VA_ARGS__)
#define cr_assert_lt(left, right, ...) cr_assert((left) < (right), __VA_ARGS__)
#define cr_assert_leq(left, right, ...) cr_assert((left) <= (right), __VA_ARGS__)
#define cr_assert_gt(left, right, ...) cr_assert((left) > (right), __VA_ARGS__)
#define cr_assert_geq(left, right, ...) cr_assert((left) >= (right), __VA_ARGS__)
#define cr_assert_str_eq(left, right, ...) cr_assert(strcmp(left, right) == 0, __VA_ARGS__)

#define cr_log_info(...) (printf(__VA_ARGS__), putchar('\n'))
#define cr_skip_test(...) (cr_log_info(__VA_ARGS__), runner_skip())

#endif
