// Captures what a test writes on stderr. See criterion.h.
#ifndef TYCHO_TESTS_ARM_CRITERION_REDIRECT_H
#define TYCHO_TESTS_ARM_CRITERION_REDIRECT_H

#include <criterion/criterion.h>

void cr_redirect_stderr(void);
const char *runner_read_stderr(void);

#define cr_expect_stderr_eq_str(expected) cr_expect_str_eq(runner_read_stderr(), expected, "%s", runner_read_stderr())

#endif
