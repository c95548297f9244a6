// Marking the values of tables with weak keys. See ephemerons.h.
//
// A pass over the tables needs no memory, and nearly every heap is settled by a few. But where each value leads to
// another key, a pass may advance only one step. Then the entries that still wait are indexed by their keys.
#include "vm/heap/ephemerons.h"

#include "base/hash.h"
#include "vm/heap/mark.h"
#include "vm/heap/weak.h"
#include "vm/object/table.h"

enum { PASSES_BEFORE_INDEXING = 4, FIRST_WAITER_CAPACITY = 256, NO_WAITER = 0 };

// Waiters are numbered from 1. Each slot also serves as a bucket.
typedef struct Waiter {
    const Node *node;
    uint32_t next_in_bucket;
    uint32_t first_in_bucket;
} Waiter;

typedef struct WaiterIndex {
    Waiter *slots;
    uint32_t count;
    uint32_t capacity; // 0, or a power of two
} WaiterIndex;

static const Table *ephemeron_at(const Vm *vm, size_t position) {
    const Table *table = (const Table *)vm->heap.weak_tables.items[position];
    return table_weakness(vm, table) == WEAK_KEYS ? table : NULL;
}

static uint32_t *bucket_of(const WaiterIndex *index, const Object *key) {
    return &index->slots[hash_mix((uintptr_t)key, HASH_MULTIPLIER) & (index->capacity - 1)].first_in_bucket;
}

static void index_link(WaiterIndex *index, uint32_t number) {
    Waiter *waiter = &index->slots[number - 1];
    uint32_t *first = bucket_of(index, waiter->node->key.object);
    waiter->next_in_bucket = *first;
    *first = number;
}

static bool index_grow(Heap *heap, WaiterIndex *index) {
    if (index->capacity > UINT32_MAX / 2) return false;
    uint32_t capacity = index->capacity == 0 ? FIRST_WAITER_CAPACITY : 2 * index->capacity;
    Waiter *slots = heap_host_resize(heap, index->slots, index->capacity * sizeof(Waiter), capacity * sizeof(Waiter));
    if (slots == NULL) return false;
    index->slots = slots;
    index->capacity = capacity;
    for (uint32_t slot = 0; slot < capacity; slot++) slots[slot].first_in_bucket = NO_WAITER;
    for (uint32_t number = 1; number <= index->count; number++) index_link(index, number);
    return true;
}

// Returns the node of a listed entry whose value waits for its key, or NULL.
static const Node *ephemeron_entry_at(const Vm *vm, size_t position) {
    if (!vm->heap.weak_entries.items[position].waits_for_key) return NULL;
    return weak_entry_node(vm, weak_entry_at(&vm->heap, position));
}

static bool index_node(Heap *heap, WaiterIndex *index, const Node *node) {
    if (!weak_value_is_unreached(&node->value)) return true;
    if (!weak_key_is_unreached(node)) {
        mark_value(heap, &node->value);
        return true;
    }
    if (index->count == index->capacity && !index_grow(heap, index)) return false;
    index->slots[index->count++].node = node;
    index_link(index, index->count);
    return true;
}

static bool index_table(Vm *vm, WaiterIndex *index, const Table *table) {
    for (const Node *node = table->nodes, *end = node + table_node_count(vm, table); node < end; node++) {
        if (!index_node(&vm->heap, index, node)) return false;
    }
    return true;
}

// Scans the next gray object, and marks the values that waited for it.
static void scan_next(Vm *vm, const WaiterIndex *index) {
    const Object *key = vm->heap.gray.items[vm->heap.gray.count - 1];
    mark_some(vm, 1);
    if (index->slots == NULL) return;
    for (uint32_t number = *bucket_of(index, key); number != NO_WAITER;) {
        const Waiter *waiter = &index->slots[number - 1];
        if (waiter->node->key.object == key) mark_value(&vm->heap, &waiter->node->value);
        number = waiter->next_in_bucket;
    }
}

// Whatever this misses for want of memory is left to further passes.
static void mark_by_index(Vm *vm) {
    Heap *heap = &vm->heap;
    WaiterIndex index = {0};
    for (size_t position = 0; position < heap->weak_entries.count; position++) {
        const Node *node = ephemeron_entry_at(vm, position);
        if (node != NULL && !index_node(heap, &index, node)) break;
    }
    while (heap->gray.count > 0) scan_next(vm, &index);
    for (size_t position = 0; position < heap->weak_tables.count; position++) {
        const Table *table = ephemeron_at(vm, position);
        if (table != NULL && !index_table(vm, &index, table)) break;
        while (heap->gray.count > 0) scan_next(vm, &index);
    }
    if (index.slots != NULL) heap_host_resize(heap, index.slots, index.capacity * sizeof(Waiter), 0);
    mark_drain(vm);
}

// A value that is itself a key of the table is the commonest chain, and is followed at once.
static void mark_chain(Vm *vm, const Table *table, const Value *value) {
    while (value != NULL && weak_value_is_unreached(value)) {
        mark_value(&vm->heap, value);
        value = table_find(vm, table, value);
    }
    mark_drain(vm);
}

// These two return whether they marked anything.
static bool mark_if_key_is_reached(Vm *vm, const Table *table, const Node *node) {
    if (!weak_value_is_unreached(&node->value) || weak_key_is_unreached(node)) return false;
    mark_chain(vm, table, &node->value);
    return true;
}

static bool make_pass(Vm *vm) {
    bool has_marked = false;
    for (size_t position = 0; position < vm->heap.weak_entries.count; position++) {
        const Node *node = ephemeron_entry_at(vm, position);
        if (node != NULL) has_marked |= mark_if_key_is_reached(vm, vm->heap.weak_entries.items[position].table, node);
    }
    for (size_t position = 0; position < vm->heap.weak_tables.count; position++) {
        const Table *table = ephemeron_at(vm, position);
        if (table == NULL) continue;
        for (const Node *node = table->nodes, *end = node + table_node_count(vm, table); node < end; node++)
            has_marked |= mark_if_key_is_reached(vm, table, node);
    }
    return has_marked;
}

void ephemerons_mark(Vm *vm) {
    for (size_t pass = 1; make_pass(vm); pass++) {
        if (pass == PASSES_BEFORE_INDEXING) mark_by_index(vm);
    }
}
