// The address map, the cell set and the text set, each against a plain array.
#include "base/text_set.h"
#include "profiler/heap/cell_set.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(address_map, follows_an_array_through_random_changes) {
    enum { KEYS = 700, STEPS = 100000 };
    uint32_t model[KEYS] = {0};
    AddressMap map = {0};
    unsigned seed = 1;
    for (uint32_t step = 1; step <= STEPS; step++) {
        size_t index = (size_t)rand_r(&seed) % KEYS;
        uintptr_t key = (index + 1) * 48;
        uint32_t value = 0;
        if (rand_r(&seed) % 2 == 0) {
            cr_assert(address_map_put(&map, key, step));
            model[index] = step;
        } else if (address_map_take(&map, key, &value) != (model[index] != 0) || value != model[index]) {
            cr_assert_fail("step %u took %u instead of %u", step, value, model[index]);
        } else {
            model[index] = 0;
        }
    }
    cr_expect_leq(map.capacity, 1024, "churn must not grow it");
    address_map_clear(&map);
}

Test(cell_set, numbers_its_cells_in_the_order_it_visits_them) {
    enum { WORDS = 5000 };
    static uint64_t memory[WORDS];
    static bool is_member[WORDS];
    CellSet set = {0};
    unsigned seed = 2;
    for (int attempt = 0; attempt < WORDS / 2; attempt++) {
        int index = rand_r(&seed) % WORDS;
        if (!is_member[index]) cr_assert(cell_set_add(&set, (const HeapCell *)&memory[index]));
        is_member[index] = true;
    }
    cell_set_number(&set);
    for (int index = 0; index < WORDS; index++) {
        cr_assert_eq(cell_set_find(&set, (const HeapCell *)&memory[index]) != NO_CELL, is_member[index]);
    }
    CellCursor cursor = {0};
    for (uint32_t number = 0; number < set.count; number++) {
        cr_assert_eq(cell_set_find(&set, cell_set_next(&set, &cursor)), number);
    }
    cr_expect_null(cell_set_next(&set, &cursor));
    cell_set_clear(&set);
}

Test(text_set, keeps_each_text_once_whatever_its_bytes) {
    TextSet set = {0};
    cr_expect_eq(text_set_add(&set, "a\0b", 3), 0);
    cr_expect_eq(text_set_add(&set, "a\0c", 3), 1);
    cr_expect_eq(text_set_add(&set, "", 0), 2);
    cr_expect_eq(text_set_add(&set, "a\0b", 3), 0);
    cr_expect_eq(text_set_find(&set, "a", 1), NO_TEXT);
    text_set_clear(&set);
}
