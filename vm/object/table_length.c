// Finds the border that `#` gives. Where there are several, the order of the probes picks one; see docs/tables.md.
#include "vm/object/table.h"

// In both searches, `present` is 0 or a key that the table has, and `absent` is a greater one that it lacks.

ALWAYS_INLINE uint32_t bisect_array(const Value *array, uint32_t present, uint32_t absent) {
    while (absent - present > 1) {
        uint32_t middle = present + (absent - present) / 2;
        // Lengths change little between searches, so a branch predicts well, where a select would wait for each load.
        // The empty statement keeps the compiler from making one.
        if (value_is_nil(&array[middle - 1])) {
            __asm__ volatile("");
            absent = middle;
        } else {
            present = middle;
        }
    }
    return present;
}

static bool has_hashed_item(const Vm *vm, const Table *table, uint64_t key) {
    return !value_is_nil(slot_or_nil(table_find_hashed_integer(vm, table, (int64_t)key)));
}

static uint64_t bisect_hash(const Vm *vm, const Table *table, uint64_t present, uint64_t absent) {
    while (absent - present > 1) {
        uint64_t middle = present + (absent - present) / 2;
        *(has_hashed_item(vm, table, middle) ? &present : &absent) = middle;
    }
    return present;
}

// For a table whose array is empty or ends in a value.
static NEVER_INLINE uint64_t search_past_array(const Vm *vm, const Table *table) {
    uint64_t present = table->array_capacity;
    if (!has_hashed_item(vm, table, present + 1)) return present;
    for (present += present == 0; present < INT64_MAX;) {
        uint64_t probe = present <= INT64_MAX / 2 ? 2 * present : INT64_MAX;
        if (!has_hashed_item(vm, table, probe)) return bisect_hash(vm, table, present, probe);
        present = probe;
    }
    return present;
}

uint64_t table_search_length(const Vm *vm, Table *table) {
    const Value *array = table->array;
    uint32_t capacity = table->array_capacity;
    uint32_t hint = table->length_hint;
    uint32_t border = 0;
    if (hint > 0 && value_is_nil(&array[hint - 1])) {
        border = hint > 1 && !value_is_nil(&array[hint - 2]) ? hint - 1 : bisect_array(array, 0, hint);
    } else if (hint < capacity && value_is_nil(&array[hint])) {
        border = hint;
    } else if (hint < capacity && value_is_nil(&array[capacity - 1])) {
        border = bisect_array(array, hint, capacity);
    } else {
        return table_has_hashed_integers(vm, table) ? search_past_array(vm, table) : capacity;
    }
    if (border > capacity / 2 && (capacity & (capacity - 1)) == 0) table->length_hint = border;
    return border;
}
