// Finding room for a new key. See table_layout.h.
#include "vm/object/table_layout.h"

#include "vm/object/index_cache.h"
#include "vm/object/table_budget.h"
#include "vm/object/table_hash.h"
#include "vm/object/table_plan.h"

enum { FIRST_FIELD_CAPACITY = 4 };

static bool owns_array(const Table *table) {
    return table->array != table->inline_slots;
}

ALWAYS_INLINE void copy_values(Value *to, const Value *from, size_t count) {
    for (size_t index = 0; index < count; index++) value_copy(&to[index], &from[index]);
}

ALWAYS_INLINE bool has_nil(const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (value_is_nil(&values[index])) return true;
    return false;
}

ALWAYS_INLINE void release_array(Vm *vm, const Table *table) {
    if (owns_array(table) && table->array != NULL)
        heap_free_block(vm, table->array, array_block_bytes(table->array_capacity));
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

// ---- The array ----

// Says whether the array can take that capacity where it lies, or in inline slots that are idle, which it then takes.
ALWAYS_INLINE bool try_resize_in_place(const Vm *vm, Table *table, uint64_t capacity) {
    if (!owns_array(table)) return capacity <= table->header.extra;
    if (table->array != NULL) return array_block_bytes(capacity) == array_block_bytes(table->array_capacity);
    if (table->shape != vm->empty_shape || table->node_budget > 0 || capacity > table->field_capacity) return false;
    table->array = table->inline_slots;
    table->field_capacity = 0;
    return true;
}

ALWAYS_INLINE void set_array(Table *table, Value *array, uint64_t capacity) {
    for (size_t index = table->array_capacity; index < capacity; index++) value_set_nil(&array[index]);
    table->array = array;
    table->array_capacity = table->length_hint = (uint32_t)capacity;
}

static void move_keys_into_array(Table *table) {
    for (Node *node = table->nodes, *end = node + table->node_mask + 1; node < end; node++) {
        if (node->value.key_tag != TAG_INTEGER || node->key.bits - 1 >= table->array_capacity) continue;
        value_copy(&table->array[node->key.integer - 1], &node->value);
        value_set_nil(&node->value);
        node->value.key_tag = TAG_DEAD_KEY;
        node->key.bits = 0;
    }
}

// There are no items past `capacity`.
ALWAYS_INLINE void move_array(lua_State *L, Table *table, uint64_t capacity) {
    enum { MAX_COPIED_BY_LOOP = 32 };
    uint32_t old_capacity = table->array_capacity;
    Value *array = NULL;
    if (capacity == old_capacity || try_resize_in_place(L->vm, table, capacity)) {
        array = table->array;
    } else if (old_capacity > MAX_COPIED_BY_LOOP && capacity > old_capacity) {
        heap_grow_array(L, &table->array, array_block_bytes(old_capacity), array_block_bytes(capacity));
        array = table->array;
    } else {
        array = heap_new_block(L, array_block_bytes(capacity));
        copy_values(array, table->array, old_capacity < capacity ? old_capacity : capacity);
        release_array(L->vm, table);
    }
    set_array(table, array, capacity);
}

// The same, and keys of the hash move into the new slots.
static void resize_array(lua_State *L, Table *table, uint64_t capacity) {
    uint32_t old_capacity = table->array_capacity;
    if (capacity > (uint64_t)1 << MAX_ARRAY_LOG2) vm_raise_error(L, "table overflow");
    move_array(L, table, capacity);
    if (capacity > old_capacity && table_has_hashed_integers(L->vm, table)) move_keys_into_array(table);
}

// Whether every slot and every budgeted node has a value, so that appending changes nothing but the array's capacity,
// which becomes the next power of two.
ALWAYS_INLINE bool is_full(const Vm *vm, const Table *table) {
    return !table_is_hash(vm, table) && table->shape->count == table->node_budget &&
           !has_nil(table->fields, table->node_budget) && !has_nil(table->array, table->array_capacity);
}

Value *table_try_append(const Vm *vm, Table *table) {
    uint32_t count = table->array_capacity;
    if (count >= MIN_ARRAY_BLOCK_SLOTS && owns_array(table)) return NULL;
    uint64_t capacity = round_up_to_power_of_two(count + UINT64_C(1));
    if (!is_full(vm, table) || !try_resize_in_place(vm, table, capacity)) return NULL;
    set_array(table, table->array, capacity);
    return &table->array[count];
}

// ---- Fields ----

static void grow_fields(lua_State *L, Table *table, const Shape *shape) {
    // The key list shows how far other tables of this shape have gone on to grow.
    uint32_t count = shape->count - 1U;
    uint32_t limit = count == 0 ? FIRST_FIELD_CAPACITY : 4 * count;
    uint32_t capacity = shape->list->count < limit ? shape->list->count : limit;
    Value *fields = heap_new_block(L, capacity * sizeof(Value));
    for (uint32_t slot = 0; slot < count; slot++) {
        value_copy(&fields[slot], &table->fields[slot]);
        fields[slot].key_tag = table->fields[slot].key_tag;
    }
    release_fields(L->vm, table);
    table->fields = fields;
    table->field_capacity = (uint16_t)capacity;
}

Value *table_add_field(lua_State *L, Table *table, Shape *shape) {
    if (shape->count > table->field_capacity) grow_fields(L, table, shape);
    table->shape = shape;
    barrier_layout(L->vm, table);
    return &table->fields[shape->count - 1];
}

// ---- The hash ----

static bool try_place_entries(const Vm *vm, Table *table, const Table *old) {
    Value key;
    for (uint32_t index = table->array_capacity; index < old->array_capacity; index++) {
        if (value_is_nil(&old->array[index])) continue;
        value_set_integer(&key, (int64_t)index + 1);
        Value *slot = hash_try_insert(vm, table, &key);
        if (slot == NULL) return false;
        value_copy(slot, &old->array[index]);
    }
    if (table_is_hash(vm, old)) return hash_try_insert_nodes(vm, table, old->nodes, old->node_mask + (size_t)1);
    // A removed field has a value until all are placed, so that it keeps a node to itself.
    for (uint32_t slot = 0; slot < old->shape->count; slot++) {
        const Value *field = &old->fields[slot];
        value_set_string(&key, old->shape->list->keys[slot]);
        if (field_has_node(field)) value_copy(hash_try_insert(vm, table, &key), value_is_nil(field) ? &key : field);
    }
    for (uint32_t slot = 0; slot < old->shape->count; slot++) {
        if (value_is_nil(&old->fields[slot]) && field_has_node(&old->fields[slot]))
            value_set_nil(table_find_hashed_string(table, old->shape->list->keys[slot]));
    }
    return true;
}

// Moves the fields or nodes, and whatever a smaller array leaves out, into a new hash.
static void rebuild_hash(lua_State *L, Table *table, TablePlan plan, Scrambling scrambling) {
    Vm *vm = L->vm;
    if (plan.node_count > MAX_NODE_COUNT) vm_raise_error(L, "table overflow");
    bool moves_array =
        plan.array_capacity < table->array_capacity && !try_resize_in_place(vm, table, plan.array_capacity);
    size_t array_bytes = moves_array ? array_block_bytes(plan.array_capacity) : 0;
    Value *array = moves_array ? heap_new_block(L, array_bytes) : table->array;
    Hash *hash = heap_try_new_block(L, hash_bytes(plan.node_count));
    if (hash == NULL) {
        if (moves_array) heap_free_block(vm, array, array_bytes);
        vm_raise_memory_error(L);
    }
    // The copy still points at the inline slots, and the entries are read from there.
    Table old = *table;
    bool frees_fields = table->fields != table->inline_slots;
    if (moves_array) copy_values(array, table->array, plan.array_capacity);
    table->array = array;
    table->array_capacity = (uint32_t)plan.array_capacity;
    if (table->length_hint > table->array_capacity) table->length_hint = table->array_capacity;
    table->shape = vm->hash_shape;
    table->nodes = hash->nodes;
    table->node_mask = (uint32_t)plan.node_count - 1;
    hash_clear(table, scrambling, plan.wasted_work);
    while (!try_place_entries(vm, table, &old))
        hash_clear(table, (Scrambling)(hash->scrambling + 1), hash->wasted_work);
    if (moves_array) release_array(vm, &old);
    if (frees_fields) release_fields(vm, &old);
    barrier_layout(vm, table);
}

// Rebuilds with no change in size.
static void rebuild_as_hash(lua_State *L, Table *table, uint64_t node_count, Scrambling scrambling) {
    TablePlan plan = {.array_capacity = table->array_capacity, .node_count = node_count};
    if (table_is_hash(L->vm, table)) plan.wasted_work = table_hash(table)->wasted_work;
    rebuild_hash(L, table, plan, scrambling);
}

void table_reserve_hash(lua_State *L, Table *table, uint32_t key_count) {
    rebuild_as_hash(L, table, round_up_to_power_of_two(key_count), SCRAMBLING_NONE);
}

static void release_empty_hash(Vm *vm, Table *table) {
    release_fields(vm, table);
    table->shape = vm->empty_shape;
    table->fields = table->inline_slots;
    table->field_capacity = table->node_budget = 0;
    barrier_layout(vm, table);
}

// ---- All together ----

void table_reserve_array(lua_State *L, Table *table, uint64_t capacity) {
    if (capacity <= table->array_capacity) return;
    // `{...}` and `{f()}`
    if (table->shape == L->vm->empty_shape && capacity <= (uint64_t)1 << MAX_ARRAY_LOG2) {
        move_array(L, table, capacity);
        return;
    }
    resize_array(L, table, capacity);
    if (table_is_hash(L->vm, table)) {
        index_cache_note_change(L->vm, &table->header);
        rebuild_as_hash(L, table, table_node_count(L->vm, table), SCRAMBLING_NONE);
    } else {
        budget_drop_removed_fields(table);
    }
}

static void resize_for_key(lua_State *L, Table *table, const Value *key) {
    Vm *vm = L->vm;
    if (key->tag == TAG_INTEGER && table->array_capacity == 0 && table_has_hashed_integers(vm, table) &&
        table_hash(table)->wasted_work < MAX_WASTED_WORK && hash_try_rebuild_in_place(vm, table, key->as.integer)) {
        barrier_layout(vm, table);
        return;
    }
    TablePlan plan = table_plan(vm, table, key);
    bool has_hash = plan.node_count > 0 && (plan.needs_hash || table_is_hash(vm, table));
    if (!has_hash || plan.array_capacity > table->array_capacity) resize_array(L, table, plan.array_capacity);
    budget_drop_removed_fields(table);
    if (has_hash) {
        rebuild_hash(L, table, plan, SCRAMBLING_NONE);
    } else if (table_is_hash(vm, table)) {
        release_empty_hash(vm, table);
    } else {
        table->node_budget = (uint16_t)plan.node_count;
    }
    table->length_hint = table->array_capacity;
}

// Returns the slot of a short string in a shaped table whose budget has room, or NULL if no shape is to be had.
static Value *place_field(lua_State *L, Table *table, String *key, KeyOrigin origin) {
    uint32_t index = shape_find(table->shape, key);
    Shape *shape = index == NO_SLOT ? shape_add_key(L, table->shape, key, origin) : table->shape;
    if (shape == NULL) return NULL;
    Value *slot = index == NO_SLOT ? table_add_field(L, table, shape) : &table->fields[index];
    slot->key_tag = TAG_SHORT_STRING;
    return slot;
}

// Each round that does not find the slot changes the table so that a later one will.
static Value *place_key(lua_State *L, Table *table, const Value *key, KeyOrigin origin) {
    Vm *vm = L->vm;
    for (;;) {
        if (key->tag == TAG_INTEGER && key->as.bits - 1 < table->array_capacity)
            return &table->array[key->as.integer - 1];
        if (table_is_hash(vm, table)) {
            Value *slot = hash_try_insert(vm, table, key);
            if (slot != NULL) return slot;
            const Hash *hash = table_hash(table);
            if (hash->has_absurd_chain)
                rebuild_as_hash(L, table, table_node_count(vm, table), (Scrambling)(hash->scrambling + 1));
            else
                resize_for_key(L, table, key);
        } else if (key->tag == TAG_SHORT_STRING ? budget_try_add(table, key->as.string)
                                                : budget_try_find_node(table, NULL)) {
            Value *slot = key->tag == TAG_SHORT_STRING ? place_field(L, table, key->as.string, origin) : NULL;
            if (slot != NULL) return slot;
            rebuild_as_hash(L, table, table->node_budget, SCRAMBLING_NONE);
        } else {
            resize_for_key(L, table, key);
        }
    }
}

static NEVER_INLINE void insert_generally(lua_State *L, Table *table, const Value *key, const Value *value,
                                          KeyOrigin origin) {
    Vm *vm = L->vm;
    // Either may lie in this table, and so be about to move.
    Value new_key;
    Value new_value;
    value_copy(&new_key, key);
    value_copy(&new_value, value);
    index_cache_note_change(vm, &table->header);
    Value *slot = place_key(L, table, &new_key, origin);
    barrier_value(vm, &table->header, &new_key);
    table_store(vm, table, slot, &new_value);
}

// Grows a full array to the next power of two, and stores `value` after its items.
static NEVER_INLINE void append(lua_State *L, Table *table, const Value *value) {
    Value item;
    value_copy(&item, value);
    uint32_t count = table->array_capacity;
    move_array(L, table, round_up_to_power_of_two(count + UINT64_C(1)));
    table_store(L->vm, table, &table->array[count], &item);
}

void table_insert(lua_State *L, Table *table, const Value *key, const Value *value, KeyOrigin origin) {
    uint32_t count = table->array_capacity;
    if (key->tag == TAG_INTEGER && key->as.bits - 1 == count && count < (uint64_t)1 << MAX_ARRAY_LOG2 &&
        is_full(L->vm, table))
        append(L, table, value);
    else
        insert_generally(L, table, key, value, origin);
}
