// Different C functions with one name.
#include "profiler/stacks/frame_table.h"

#include <criterion/criterion.h>

static const char *add(FrameTable *table, uint64_t identity) {
    return frame_table_get(table, frame_table_add_distinct_native(table, "update", identity))->name;
}

Test(namesakes, have_the_same_numbers_in_states_that_meet_them_in_another_order) {
    FrameTable *first = frame_table_create(), *second = frame_table_create();
    cr_expect_str_eq(add(first, 0x1000), "update");
    cr_expect_str_eq(add(second, 0x2000), "update #2");
    cr_expect_str_eq(add(second, 0x1000), "update");
    cr_expect_str_eq(add(first, 0x2000), "update #2");
    frame_table_release(first);
    frame_table_release(second);
}
