// The bounded table of stacks.
#include "profiler/stacks/stack_table.h"

#include <criterion/criterion.h>

enum { MAIN = FIXED_FRAME_COUNT, PARSE, RENDER, DRAW };

Test(stack_table, stacks_that_begin_alike_share_entries) {
    StackTable *table = stack_table_create(100);
    StackId parse = stack_table_add(table, (FrameId[]){MAIN, PARSE}, NULL, 2);
    StackId render = stack_table_add(table, (FrameId[]){MAIN, RENDER}, NULL, 2);
    cr_expect_eq(stack_table_add(table, (FrameId[]){MAIN, PARSE}, NULL, 2), parse);
    cr_expect_eq(stack_table_get(table, render).frame, RENDER);
    cr_expect_eq(stack_table_get(table, render).caller, stack_table_get(table, parse).caller);
    cr_expect_eq(stack_table_count_entries(table), FIXED_STACK_COUNT + 3);
    cr_expect_eq(stack_table_count_unique(table), 2, "a prefix is no stack until it is added");

    stack_table_add(table, (FrameId[]){MAIN}, NULL, 1);
    cr_expect_eq(stack_table_count_entries(table), FIXED_STACK_COUNT + 3);
    cr_expect_eq(stack_table_count_unique(table), 3);
    stack_table_destroy(table);
}

Test(stack_table, a_stack_that_does_not_fit_is_counted_and_leaves_nothing) {
    StackTable *table = stack_table_create(3);
    StackId parse = stack_table_add(table, (FrameId[]){MAIN, PARSE}, NULL, 2);
    cr_expect_eq(stack_table_add(table, (FrameId[]){MAIN, RENDER, DRAW}, NULL, 3), STACK_DROPPED);
    cr_expect_eq(stack_table_get(table, STACK_DROPPED).frame, FRAME_DROPPED);
    cr_expect_neq(stack_table_add(table, (FrameId[]){MAIN, DRAW}, NULL, 2), STACK_DROPPED);
    cr_expect_eq(stack_table_add(table, (FrameId[]){MAIN, PARSE}, NULL, 2), parse, "a full table still finds");
    cr_expect_eq(stack_table_count_dropped(table), 1);

    stack_table_clear(table);
    cr_expect_eq(stack_table_count_dropped(table), 0);
    cr_expect_eq(stack_table_count_unique(table), 0);
    cr_expect_neq(stack_table_add(table, (FrameId[]){MAIN, RENDER, DRAW}, NULL, 3), STACK_DROPPED);
    stack_table_destroy(table);
}

Test(stack_table, ids_and_lines_survive_growth) {
    enum { COUNT = 5000 };
    StackTable *table = stack_table_create(2 * COUNT);
    static StackId ids[COUNT];
    for (int round = 0; round < 2; round++) {
        for (int32_t line = 0; line < COUNT; line++) {
            StackId id = stack_table_add(table, (FrameId[]){MAIN, PARSE}, (int32_t[]){line % 7, line}, 2);
            if (round == 0) ids[line] = id;
            cr_assert_eq(id, ids[line]);
            cr_assert_eq(stack_table_get(table, id).line, line);
            cr_assert_eq(stack_table_get(table, stack_table_get(table, id).caller).line, line % 7);
        }
    }
    cr_expect_eq(stack_table_count_unique(table), COUNT);
    stack_table_destroy(table);
}
