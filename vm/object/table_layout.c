// Finding room for a new key. See table_layout.h.
#include "vm/object/table_layout.h"

#include "vm/object/index_cache.h"
#include "vm/object/table_hash.h"

#include <string.h>

enum { FIRST_ARRAY_CAPACITY = 4, FIRST_FIELD_CAPACITY = 4, MAX_ARRAY_LOG2 = 31 };

static const uint64_t max_array_capacity = (uint64_t)1 << MAX_ARRAY_LOG2;

static uint32_t ceiling_log2(uint64_t count) {
    return count <= 1 ? 0 : 64 - (uint32_t)__builtin_clzll(count - 1);
}
static bool owns_array(const Table *table) {
    return table->array != table->inline_slots;
}

ALWAYS_INLINE void copy_values(Value *to, const Value *from, size_t count) {
    for (size_t index = 0; index < count; index++) value_copy(&to[index], &from[index]);
}

static void release_array(Vm *vm, const Table *table) {
    if (owns_array(table)) heap_free_block(vm, table->array, table->array_capacity * sizeof(Value));
}

static void release_fields(Vm *vm, const Table *table) {
    if (table_is_hash(vm, table)) {
        heap_free_block(vm, table_hash(table), hash_bytes(table_node_count(vm, table)));
    } else if (table->fields != table->inline_slots) {
        heap_free_block(vm, table->fields, table->field_capacity * sizeof(Value));
    }
}

void table_release(Vm *vm, Table *table) {
    release_array(vm, table);
    release_fields(vm, table);
}

static void move_keys_into_array(const Vm *vm, Table *table) {
    if (!table_is_hash(vm, table) || table_hash(table)->integer_keys == 0) return;
    uint32_t remaining = 0;
    for (Node *node = table->nodes, *end = node + table_node_count(vm, table); node < end; node++) {
        if (node->value.key_tag != TAG_INTEGER) continue;
        if (node->key.bits - 1 >= table->array_capacity) {
            remaining++;
            continue;
        }
        value_copy(&table->array[node->key.integer - 1], &node->value);
        value_set_nil(&node->value);
        node->value.key_tag = TAG_DEAD_KEY;
        node->key.bits = 0;
    }
    table_hash(table)->integer_keys = remaining;
}

void table_reserve_array(lua_State *L, Table *table, uint64_t capacity) {
    enum { MAX_COPIED_BY_LOOP = 32 };
    uint32_t old_capacity = table->array_capacity;
    if (capacity <= old_capacity) return;
    if (capacity > max_array_capacity) vm_raise_error(L, "table overflow");
    Value *array = NULL;
    if (old_capacity > MAX_COPIED_BY_LOOP) {
        array = heap_resize_block(L, table->array, old_capacity * sizeof(Value), capacity * sizeof(Value));
    } else {
        array = heap_new_block(L, capacity * sizeof(Value));
        copy_values(array, table->array, old_capacity);
        release_array(L->vm, table);
    }
    for (size_t index = old_capacity; index < capacity; index++) value_set_nil(&array[index]);
    table->array = array;
    table->array_capacity = (uint32_t)capacity;
    table->length_hint = (uint32_t)capacity;
    move_keys_into_array(L->vm, table);
}

static void grow_fields(lua_State *L, Table *table, const Shape *shape) {
    // The key list shows how far other tables of this shape have gone on to grow.
    uint32_t count = shape->count - 1U;
    uint32_t limit = count == 0 ? FIRST_FIELD_CAPACITY : 4 * count;
    uint32_t capacity = shape->list->count < limit ? shape->list->count : limit;
    Value *fields = heap_new_block(L, capacity * sizeof(Value));
    copy_values(fields, table->fields, count);
    release_fields(L->vm, table);
    table->fields = fields;
    table->field_capacity = capacity;
}

static uint32_t count_items(const Table *table, uint64_t from, uint64_t to) {
    uint32_t count = 0;
    for (uint64_t index = from; index < to; index++) count += !value_is_nil(&table->array[index]);
    return count;
}

// A count of integer keys by size: bin n has those above 2^(n-1) and up to 2^n.
typedef struct KeyHistogram {
    uint32_t bins[MAX_ARRAY_LOG2 + 1];
    uint64_t total;
} KeyHistogram;

static void histogram_add(KeyHistogram *histogram, Tag tag, Payload key) {
    if (tag != TAG_INTEGER || key.bits - 1 >= max_array_capacity) return;
    histogram->bins[ceiling_log2(key.bits)]++;
    histogram->total++;
}

// With `assumes_full`, it does not read the array.
static void histogram_add_array(KeyHistogram *histogram, const Table *table, bool assumes_full) {
    for (uint64_t bin = 0, from = 0; from < table->array_capacity; from = (uint64_t)1 << bin++) {
        uint64_t to = (uint64_t)1 << bin < table->array_capacity ? (uint64_t)1 << bin : table->array_capacity;
        uint32_t count = assumes_full ? (uint32_t)(to - from) : count_items(table, from, to);
        histogram->bins[bin] += count;
        histogram->total += count;
    }
}

// Returns the largest power of two whose array would be more than half full, or 0, and how many keys that would hold.
static uint64_t histogram_best_capacity(const KeyHistogram *histogram, uint64_t *held) {
    uint64_t best = 0;
    uint64_t count = 0;
    *held = 0;
    for (uint32_t bin = 0; bin <= MAX_ARRAY_LOG2 && (uint64_t)1 << bin < 2 * histogram->total; bin++) {
        count += histogram->bins[bin];
        if (histogram->bins[bin] == 0 || 2 * count <= (uint64_t)1 << bin) continue;
        best = (uint64_t)1 << bin;
        *held = count;
    }
    return best;
}

// A guess, from a few slots, that a large array has been emptied.
static bool array_looks_deserted(const Table *table) {
    enum { SAMPLE_COUNT = 16, MIN_CAPACITY = 64 };
    if (table->array_capacity < MIN_CAPACITY) return false;
    uint32_t filled = 0;
    // Each sample comes from another place in its stretch, so that a regular pattern cannot hide from them all.
    for (uint32_t sample = 0, stretch = table->array_capacity / SAMPLE_COUNT; sample < SAMPLE_COUNT; sample++)
        filled += !value_is_nil(&table->array[sample * stretch + sample % stretch]);
    return filled <= SAMPLE_COUNT / 8;
}

typedef struct Layout {
    uint64_t array_capacity;
    uint64_t key_count; // outside the array
} Layout;

static Layout plan_layout(const Vm *vm, const Table *table, const Value *new_key) {
    KeyHistogram histogram = {0};
    histogram_add(&histogram, new_key->tag, new_key->as);
    uint64_t key_count = 1;
    bool has_removed_keys = false;
    for (uint32_t slot = 0; slot < table->shape->count; slot++) key_count += !value_is_nil(&table->fields[slot]);
    for (const Node *node = table->nodes, *end = node + table_node_count(vm, table); node < end; node++) {
        has_removed_keys |= value_is_nil(&node->value);
        if (value_is_nil(&node->value)) continue;
        key_count++;
        histogram_add(&histogram, node->value.key_tag, node->key);
    }
    Layout layout = {table->array_capacity, key_count};
    uint64_t held = 0;
    // Reading a large array for each small rehash would be quadratic, so first see whether it could matter.
    bool may_resize_array = array_looks_deserted(table);
    if (!may_resize_array && histogram.total > 0) {
        KeyHistogram hopeful = histogram;
        histogram_add_array(&hopeful, table, true);
        may_resize_array = histogram_best_capacity(&hopeful, &held) > table->array_capacity;
    }
    if (may_resize_array) {
        uint64_t other_keys = key_count - histogram.total;
        histogram_add_array(&histogram, table, false);
        layout.array_capacity = histogram_best_capacity(&histogram, &held);
        layout.key_count = other_keys + histogram.total - held;
    }
    // A table whose keys come and go needs spare nodes, or it would be rebuilt at every insertion.
    if (has_removed_keys) layout.key_count += layout.key_count / 2;
    return layout;
}

// Returns the slot for a key that the table lacks, or NULL if the hash is full.
ALWAYS_INLINE Value *try_place(const Vm *vm, Table *table, const Value *key) {
    if (key->tag == TAG_INTEGER && key->as.bits - 1 < table->array_capacity) return &table->array[key->as.integer - 1];
    return hash_try_insert(vm, table, key);
}

static void place_entries(const Vm *vm, Table *table, const Table *old) {
    Value key;
    for (uint32_t index = table->array_capacity; index < old->array_capacity; index++) {
        value_set_integer(&key, (int64_t)index + 1);
        if (!value_is_nil(&old->array[index])) value_copy(try_place(vm, table, &key), &old->array[index]);
    }
    for (uint32_t slot = 0; slot < old->shape->count; slot++) {
        value_set_string(&key, old->shape->list->keys[slot]);
        if (!value_is_nil(&old->fields[slot])) value_copy(try_place(vm, table, &key), &old->fields[slot]);
    }
    for (const Node *node = old->nodes, *end = node + table_node_count(vm, old); node < end; node++) {
        node_read_key(node, &key);
        if (!value_is_nil(&node->value)) value_copy(try_place(vm, table, &key), &node->value);
    }
}

// Moves the fields, and whatever a smaller array leaves out, into a new hash.
static void rebuild_hash(lua_State *L, Table *table, Layout layout) {
    Vm *vm = L->vm;
    if (layout.key_count > MAX_NODE_COUNT) vm_raise_error(L, "table overflow");
    bool shrinks = layout.array_capacity < table->array_capacity;
    size_t array_bytes = shrinks ? layout.array_capacity * sizeof(Value) : 0;
    Value *array = heap_new_block(L, array_bytes);
    uint32_t count = 1U << ceiling_log2(layout.key_count);
    Node *nodes = hash_try_create(L, count);
    if (nodes == NULL) {
        heap_free_block(vm, array, array_bytes);
        vm_raise_memory_error(L);
    }
    // The copy still points at the inline slots, and the entries are read from there.
    Table old = *table;
    bool frees_array = shrinks && owns_array(table);
    bool frees_fields = table->fields != table->inline_slots;
    if (shrinks) {
        copy_values(array, table->array, layout.array_capacity);
        table->array = array;
        table->array_capacity = (uint32_t)layout.array_capacity;
        table->length_hint = table->array_capacity;
    }
    table->shape = vm->hash_shape;
    table->nodes = nodes;
    table->node_mask = count - 1;
    place_entries(vm, table, &old);
    if (frees_array) release_array(vm, &old);
    if (frees_fields) release_fields(vm, &old);
    barrier_any(vm, &table->header);
}

void table_reserve_hash(lua_State *L, Table *table, uint32_t key_count) {
    rebuild_hash(L, table, (Layout){table->array_capacity, key_count});
}

static Value *rebuild_and_place(lua_State *L, Table *table, const Value *key) {
    Layout layout = plan_layout(L->vm, table, key);
    table_reserve_array(L, table, layout.array_capacity);
    bool goes_in_array = key->tag == TAG_INTEGER && key->as.bits - 1 < layout.array_capacity;
    if (!goes_in_array || table_is_hash(L->vm, table) || layout.array_capacity < table->array_capacity) {
        // A hash that has just been made from a shape has shown that it is growing.
        enum { MIN_FIRST_KEYS = 4 };
        if (key->tag != TAG_INTEGER && layout.key_count < MIN_FIRST_KEYS) layout.key_count = MIN_FIRST_KEYS;
        rebuild_hash(L, table, layout);
    }
    return try_place(L->vm, table, key);
}

static bool array_is_worth_extending(const Table *table) {
    uint32_t capacity = table->array_capacity;
    if (capacity == 0) return true;
    if (value_is_nil(&table->array[capacity - 1]) || capacity == max_array_capacity) return false;
    return capacity <= FIRST_ARRAY_CAPACITY || count_items(table, 0, capacity) >= capacity / 2;
}

static void extend_array(lua_State *L, Table *table) {
    uint32_t capacity = table->array_capacity;
    bool has_idle_slots = table->shape == L->vm->empty_shape && table->field_capacity > 0;
    if (capacity == 0 && has_idle_slots && table->fields == table->inline_slots) {
        table_use_inline_array(table);
        for (uint32_t index = 0; index < table->array_capacity; index++) value_set_nil(&table->array[index]);
        return;
    }
    table_reserve_array(L, table,
                        capacity < FIRST_ARRAY_CAPACITY ? FIRST_ARRAY_CAPACITY
                                                        : (uint64_t)1 << ceiling_log2(capacity + capacity / 2 + 1ULL));
}

static void append(lua_State *L, Table *table, const Value *value) {
    Vm *vm = L->vm;
    uint32_t index = table->array_capacity;
    extend_array(L, table);
    value_copy(&table->array[index], value);
    barrier_value(vm, &table->header, value);
    // The sequence may go on in the hash. Taking it in keeps a traversal in index order.
    while (table_is_hash(vm, table) && table_hash(table)->integer_keys > 0 &&
           !value_is_nil(table_get_integer(vm, table, (int64_t)table->array_capacity + 1)) &&
           array_is_worth_extending(table))
        extend_array(L, table);
}

Value *table_add_field(lua_State *L, Table *table, Shape *shape) {
    if (shape->count > table->field_capacity) grow_fields(L, table, shape);
    table->shape = shape;
    barrier_any(L->vm, &table->header);
    return &table->fields[shape->count - 1];
}

void table_insert(lua_State *L, Table *table, const Value *key, const Value *value, KeyOrigin origin) {
    Vm *vm = L->vm;
    // Either may lie in this table, and so be about to move.
    Value new_key;
    Value new_value;
    value_copy(&new_key, key);
    value_copy(&new_value, value);
    if (new_key.tag == TAG_INTEGER && new_key.as.bits - 1 == table->array_capacity && array_is_worth_extending(table)) {
        append(L, table, &new_value);
        return;
    }
    index_cache_note_change(vm, &table->header);
    Value *slot = NULL;
    if (table_is_hash(vm, table)) {
        slot = hash_try_insert(vm, table, &new_key);
    } else if (new_key.tag == TAG_SHORT_STRING) {
        Shape *shape = shape_add_key(L, table->shape, new_key.as.string, origin);
        if (shape != NULL) slot = table_add_field(L, table, shape);
        assert(shape == NULL || slot != NULL);
    }
    if (slot == NULL) slot = rebuild_and_place(L, table, &new_key);
    value_copy(slot, &new_value);
    barrier_value(vm, &table->header, &new_key);
    barrier_value(vm, &table->header, &new_value);
}
