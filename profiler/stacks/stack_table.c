// The entries stand in an array by id, and an open-addressed index finds one by its caller, frame and line.
#include "profiler/stacks/stack_table.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16, MAX_ENTRIES = 1 << 28, FREE_SLOT = STACK_EMPTY };

typedef struct StoredEntry {
    StackEntry entry;
    bool ends_a_stack;
} StoredEntry;

struct StackTable {
    StoredEntry *entries;
    StackId *index; // twice `capacity` slots
    uint32_t count;
    uint32_t capacity; // a power of two
    uint32_t limit;
    uint32_t unique_count;
    uint64_t dropped_count;
};

// Returns the slot that holds `entry`, or the free one where it belongs.
static StackId *find_slot(const StackTable *table, StackEntry entry) {
    uint64_t hash = ((((uint64_t)entry.frame << 32 | (uint32_t)entry.line) * HASH_MULTIPLIER >> 24) + entry.caller) *
                    HASH_MULTIPLIER;
    uint32_t mask = 2 * table->capacity - 1;
    for (uint32_t slot = (uint32_t)(hash >> 32) & mask;; slot = (slot + 1) & mask) {
        StackId id = table->index[slot];
        if (id == FREE_SLOT || memcmp(&table->entries[id].entry, &entry, sizeof entry) == 0) return &table->index[slot];
    }
}

static StackId append(StackTable *table, StackEntry entry) {
    table->entries[table->count] = (StoredEntry){.entry = entry};
    *find_slot(table, entry) = table->count;
    return table->count++;
}

static bool reserve(StackTable *table, uint32_t more) {
    if (more > table->limit - table->count) return false;
    uint32_t capacity = table->capacity == 0 ? FIRST_CAPACITY : table->capacity;
    while (capacity < table->count + more) capacity *= 2;
    if (capacity == table->capacity) return true;

    StoredEntry *entries = realloc(table->entries, capacity * sizeof *entries);
    if (entries == NULL) return false;
    table->entries = entries;
    StackId *index = calloc(2 * (size_t)capacity, sizeof *index);
    if (index == NULL) return false;
    free(table->index);
    table->index = index;
    table->capacity = capacity;
    for (StackId id = STACK_EMPTY + 1; id < table->count; id++) *find_slot(table, entries[id].entry) = id;
    return true;
}

StackTable *stack_table_create(uint32_t max_entries) {
    StackTable *table = calloc(1, sizeof *table);
    if (table == NULL) return NULL;
    table->limit = FIXED_STACK_COUNT + (max_entries < MAX_ENTRIES ? max_entries : MAX_ENTRIES);
    if (!reserve(table, FIXED_STACK_COUNT)) {
        stack_table_destroy(table);
        return NULL;
    }
    stack_table_clear(table);
    return table;
}

void stack_table_destroy(StackTable *table) {
    if (table == NULL) return;
    free(table->entries);
    free(table->index);
    free(table);
}

void stack_table_clear(StackTable *table) {
    memset(table->index, 0, 2 * (size_t)table->capacity * sizeof *table->index);
    table->entries[STACK_EMPTY] = (StoredEntry){.entry = {STACK_EMPTY, FRAME_ROOT, 0}};
    table->count = STACK_DROPPED;
    append(table, (StackEntry){STACK_EMPTY, FRAME_DROPPED, 0});
    table->unique_count = 0;
    table->dropped_count = 0;
}

static StackId drop_stack(StackTable *table) {
    table->dropped_count++;
    return STACK_DROPPED;
}

StackId stack_table_add(StackTable *table, const FrameId *frames, const int32_t *lines, uint32_t count) {
    for (uint32_t depth = 0; depth < count; depth++) {
        if (frames[depth] == FRAME_DROPPED) return drop_stack(table);
    }
    StackId id = STACK_EMPTY;
    for (uint32_t depth = 0; depth < count; depth++) {
        StackEntry entry = {id, frames[depth], lines != NULL ? lines[depth] : 0};
        id = *find_slot(table, entry);
        if (id != FREE_SLOT) continue;
        // Every frame from here on is new as well.
        if (!reserve(table, count - depth)) return drop_stack(table);
        id = append(table, entry);
    }
    table->unique_count += !table->entries[id].ends_a_stack;
    table->entries[id].ends_a_stack = true;
    return id;
}

StackId stack_table_extend(StackTable *table, StackEntry entry) {
    StackId id = *find_slot(table, entry);
    if (id != FREE_SLOT) return id;
    return reserve(table, 1) ? append(table, entry) : STACK_DROPPED;
}

StackEntry stack_table_get(const StackTable *table, StackId id) {
    return table->entries[id].entry;
}

uint32_t stack_table_count_entries(const StackTable *table) {
    return table->count;
}

uint32_t stack_table_count_unique(const StackTable *table) {
    return table->unique_count;
}

uint64_t stack_table_count_dropped(const StackTable *table) {
    return table->dropped_count;
}
