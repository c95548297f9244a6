// Making, reading and writing tables, without metamethods. See table.h.
#include "vm/object/table.h"

#include "vm/heap/finalizer.h"
#include "vm/object/arithmetic.h"
#include "vm/object/external.h"
#include "vm/object/index_cache.h"
#include "vm/object/instruction.h"
#include "vm/object/table_hash.h"
#include "vm/object/table_layout.h"

Table *table_create_inline(lua_State *L, Value *slot, uint32_t inline_count, uint32_t key_count) {
    Table *table = table_initialize(L->vm, heap_new_object(L, TAG_TABLE, table_bytes(inline_count)), inline_count);
    table->node_budget = (uint16_t)round_up_to_power_of_two(key_count);
    value_set_table(slot, table);
    if (L->top == slot) L->top++;
    return table;
}

Table *table_create(lua_State *L, Value *slot, uint32_t item_count, uint32_t key_count) {
    bool has_inline_items = key_count == 0 && item_count > 0 && item_count <= MAX_ARRAY_CONSTRUCTOR_ITEMS;
    uint32_t field_count = key_count <= MAX_SHAPE_FIELDS ? key_count : 0;
    Table *table = table_create_inline(L, slot, has_inline_items ? item_count : field_count, field_count);
    if (has_inline_items) {
        table_use_inline_array(table);
        for (uint32_t index = 0; index < item_count; index++) value_set_nil(&table->array[index]);
        return table;
    }
    if (item_count > 0) table_reserve_array(L, table, item_count);
    if (key_count > MAX_SHAPE_FIELDS) table_reserve_hash(L, table, key_count);
    return table;
}

// Returns `key`, or `scratch` holding the integer that it stands for.
ALWAYS_INLINE const Value *normalize_key(const Value *key, Value *scratch) {
    if (LIKELY(key->tag != TAG_FLOAT) || !float_to_integer(key->as.number, &scratch->as.integer)) return key;
    scratch->tag = TAG_INTEGER;
    return scratch;
}

ALWAYS_INLINE Value *find_normalized(const Vm *vm, const Table *table, const Value *key) {
    if (key->tag == TAG_SHORT_STRING) return table_find_string(vm, table, key->as.string);
    if (key->tag == TAG_INTEGER) return table_find_integer(vm, table, key->as.integer);
    if (!table_is_hash(vm, table) || value_is_nil(key)) return NULL;
    Node *node = hash_find(vm, table, key, false);
    return node != NULL ? &node->value : NULL;
}

Value *table_find(const Vm *vm, const Table *table, const Value *key) {
    Value scratch;
    return find_normalized(vm, table, normalize_key(key, &scratch));
}

ALWAYS_INLINE Value *reach_normalized(const Vm *vm, Table *table, const Value *key) {
    return key->tag == TAG_INTEGER ? table_reach_integer(vm, table, key->as.integer) : find_normalized(vm, table, key);
}

Value *table_reach(const Vm *vm, Table *table, const Value *key) {
    Value scratch;
    return reach_normalized(vm, table, normalize_key(key, &scratch));
}

void table_set_string(lua_State *L, Table *table, String *key, const Value *value, KeyOrigin origin) {
    Vm *vm = L->vm;
    Value boxed;
    value_set_string(&boxed, key);
    Value *slot = find_normalized(vm, table, &boxed);
    if (slot == NULL || !field_has_node(slot)) {
        if (!value_is_nil(value)) table_insert(L, table, &boxed, value, origin);
        return;
    }
    // Constructors often repeat `self.__index = self`, which changes nothing.
    if (UNLIKELY(table->header.flags & FLAG_IN_INDEX_CACHE) &&
        (value_is_nil(slot) || key == vm->metamethod_keys[META_INDEX]) && !value_raw_equal(slot, value))
        index_cache_note_change(vm, &table->header);
    table_store(vm, table, slot, value);
}

void table_set(lua_State *L, Table *table, const Value *key, const Value *value) {
    if (key->tag == TAG_SHORT_STRING) {
        table_set_string(L, table, key->as.string, value, KEY_FROM_DATA);
        return;
    }
    Value scratch;
    key = normalize_key(key, &scratch);
    Value *slot = reach_normalized(L->vm, table, key);
    if (slot != NULL) {
        table_store(L->vm, table, slot, value);
        return;
    }
    if (value_is_nil(key)) vm_raise_error(L, "table index is nil");
    if (key->tag == TAG_FLOAT && isnan(key->as.number)) vm_raise_error(L, "table index is NaN");
    if (!value_is_nil(value)) table_insert(L, table, key, value, KEY_FROM_DATA);
}

void table_set_integer(lua_State *L, Table *table, int64_t key, const Value *value) {
    Value *slot = table_reach_integer(L->vm, table, key);
    if (slot != NULL) {
        table_store(L->vm, table, slot, value);
    } else if (!value_is_nil(value)) {
        table_insert(L, table, &(Value){.as.integer = key, .tag = TAG_INTEGER}, value, KEY_FROM_DATA);
    }
}

void table_set_metatable(lua_State *L, Table *table, Table *metatable) {
    if (metatable != NULL) finalizers_consider(L, &table->header, metatable);
    index_cache_note_change(L->vm, &table->header);
    if (table->metatable == metatable) return;
    table->metatable = metatable;
    barrier_metatable(L->vm, table, metatable);
    external_note_metatable(L, &table->header);
}

int64_t table_position_after(const Vm *vm, const Table *table, const Value *key) {
    if (value_is_nil(key)) return 0;
    // As on lua5.4, a float does not stand for an integer key here.
    if (key->tag == TAG_INTEGER && key->as.bits - 1 < table->array_capacity) return key->as.integer;
    if (table_is_hash(vm, table)) {
        const Node *node =
            key->tag == TAG_SHORT_STRING ? (Node *)table_find_hashed_string(table, key->as.string) : NULL;
        if (node == NULL) node = hash_find(vm, table, key, true);
        return node == NULL ? NO_POSITION : table->array_capacity + (node - table->nodes) + 1;
    }
    uint32_t slot = key->tag == TAG_SHORT_STRING ? shape_find(table->shape, key->as.string) : NO_SLOT;
    return slot == NO_SLOT ? NO_POSITION : (int64_t)table->array_capacity + slot + 1;
}
