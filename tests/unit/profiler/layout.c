// What compiled hosts rely on in tycho.h.
#include "tycho.h"

#include <criterion/criterion.h>

Test(layout, structs_that_hosts_step_through_keep_their_size) {
    cr_expect_eq(sizeof(TychoLineTicks), 32);
    cr_expect_eq(sizeof(TychoHeapCounts), 32);
    cr_expect_eq(sizeof(TychoTraceEntry), 32);
    cr_expect_eq(sizeof(TychoTraceAnnotation), 16);
}

Test(layout, enums_gain_values_only_at_their_end) {
    cr_expect_eq(TYCHO_ERROR_NO_INSPECTOR, 10);
    cr_expect_eq(TYCHO_FRAME_SPECIAL, 2);
    cr_expect_eq(TYCHO_LOGGING_EAGER, 1);
    cr_expect_eq(TYCHO_CODE_REPORT_BUILTIN, 5);
}
