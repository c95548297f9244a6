// The interpreter's second tier for reading and writing tables. See field_access.h.
#include "vm/interpreter/field_access.h"

#include "vm/bytecode/opcodes.h"
#include "vm/object/arithmetic.h"
#include "vm/object/table_hash.h"
#include "vm/object/table_layout.h"

const Value *field_find_in_other(Vm *vm, const Value *object, const String *key) {
    Table *metatable = value_metatable(vm, object);
    const Value *found = metatable != NULL ? index_cache_find(vm, metatable, key) : NULL;
    // With no `__index` at all, it is an error rather than nil.
    return found != &nil_value ? found : NULL;
}

ALWAYS_INLINE Value *find_and_cache_node(Vm *vm, Instruction *pc, const Table *table) {
    Value *slot = table_find_string(vm, table, instruction_word(pc, WORD_KEY).string);
    if (slot != NULL && table_is_hash(vm, table)) site_cache_node(pc, (size_t)((Node *)slot - table->nodes));
    return slot;
}

const Value *global_find_uncached(Vm *vm, Instruction *pc, const Value *environment) {
    if (environment->tag != TAG_TABLE) return NULL;
    const Value *slot = find_and_cache_node(vm, pc, environment->as.table);
    if (slot != NULL && !value_is_nil(slot)) return slot;
    return field_find_absent(vm, environment->as.table, instruction_word(pc, WORD_KEY).string);
}

// A store to `__index` is never a plain one, since the index cache may have looked through it.
ALWAYS_INLINE Value *if_writable(const Vm *vm, Table *table, const String *key, Value *slot, const Value *value) {
    if (slot == NULL || key->header.extra == META_INDEX + 1) return NULL;
    if (LIKELY(!value_is_nil(slot))) return slot;
    return table_takes_new_field(vm, table) && budget_try_refill(table, slot, key, value) ? slot : NULL;
}

Value *global_find_for_store(Vm *vm, Instruction *pc, const Value *environment, const Value *value) {
    if (environment->tag != TAG_TABLE) return NULL;
    Table *table = environment->as.table;
    return if_writable(vm, table, instruction_word(pc, WORD_KEY).string, find_and_cache_node(vm, pc, table), value);
}

Value *field_find_for_store(lua_State *L, Instruction *pc, Table *table, const Value *value) {
    const Vm *vm = L->vm;
    const String *key = instruction_word(pc, WORD_KEY).string;
    Value *slot = if_writable(vm, table, key, table_find_string(vm, table, key), value);
    if (slot != NULL && instruction_x(*pc) != SITE_MAX_MISSES && !table_is_hash(vm, table))
        site_cache_shape(L, pc, WORD_SHAPE, table->shape, (uint32_t)(slot - table->fields));
    return slot;
}

ALWAYS_INLINE bool is_fractional_float(const Value *key) {
    int64_t integer = 0;
    return key->tag == TAG_FLOAT && !float_to_integer(key->as.number, &integer);
}

ALWAYS_INLINE Value *find_other_key(const Vm *vm, Table *table, const Value *key) {
    if (key->tag >= TAG_TABLE) return table_is_hash(vm, table) ? hash_find_by_address(vm, table, key) : NULL;
    if (key->tag == TAG_INTEGER) {
        if (table_reach_item(table, key->as.bits - 1)) return &table->array[key->as.integer - 1];
        return table_is_hash(vm, table) ? hash_find_integer(vm, table, key->as.integer) : NULL;
    }
    if (is_fractional_float(key)) return table_is_hash(vm, table) ? hash_find_float(vm, table, key->as) : NULL;
    return table_reach(vm, table, key);
}

const Value *index_find(Vm *vm, const Value *object, const Value *key) {
    bool is_field = key->tag == TAG_SHORT_STRING;
    if (object->tag != TAG_TABLE) return is_field ? field_find_in_other(vm, object, key->as.string) : NULL;
    Table *table = object->as.table;
    const Value *slot = is_field ? table_find_string(vm, table, key->as.string) : find_other_key(vm, table, key);
    if (slot != NULL && !value_is_nil(slot)) return slot;
    if (is_field) return field_find_absent(vm, table, key->as.string);
    return metatable_find(vm, table->metatable, META_INDEX) == NULL ? &nil_value : NULL;
}

// Adds a key where there is room for it already.
ALWAYS_INLINE Value *try_add_key(Vm *vm, Table *table, const Value *key) {
    if (table_is_hash(vm, table)) {
        bool is_normalized =
            key->tag == TAG_FLOAT ? is_fractional_float(key) && !isnan(key->as.number) : !value_is_nil(key);
        if (!is_normalized) return NULL;
        Value *slot = hash_try_insert(vm, table, key);
        barrier_value(vm, &table->header, key);
        return slot;
    }
    if (key->tag == TAG_INTEGER) return key->as.bits - 1 == table->array_capacity ? table_try_append(vm, table) : NULL;
    if (key->tag != TAG_SHORT_STRING || table->shape->count == table->field_capacity) return NULL;
    Shape *shape = shape_find_child(vm, table->shape, key->as.string);
    if (shape == NULL || !budget_try_append(table, shape, key->as.string)) return NULL;
    table->shape = shape;
    barrier_layout(vm, table);
    table->fields[shape->count - 1].key_tag = TAG_SHORT_STRING;
    return &table->fields[shape->count - 1];
}

Value *index_find_for_store(Vm *vm, Table *table, const Value *key, const Value *value) {
    bool is_field = key->tag == TAG_SHORT_STRING;
    Value *slot = is_field ? table_find_string(vm, table, key->as.string) : find_other_key(vm, table, key);
    if (slot == NULL)
        return !value_is_nil(value) && table_takes_new_field(vm, table) ? try_add_key(vm, table, key) : NULL;
    if (is_field) return if_writable(vm, table, key->as.string, slot, value);
    return !value_is_nil(slot) || table_takes_new_value(vm, table) ? slot : NULL;
}
