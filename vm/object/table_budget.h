// The node budget of a table that has a shape.
//
// lua5.4 keeps such a table's fields in a hash, and resizes the array whenever that hash is full. To resize at the same
// moments, the table counts the nodes that its fields would take. Nothing here collects or raises.
#ifndef TYCHO_VM_OBJECT_TABLE_BUDGET_H
#define TYCHO_VM_OBJECT_TABLE_BUDGET_H

#include "vm/object/table.h"

// Says whether a new key would find a node, and if that is a removed field's, takes it from the field. `key` is NULL
// unless it is a short string.
bool budget_try_find_node(Table *table, const String *key);

// Does what a rebuild does to a hash. Returns how many fields have values.
uint32_t budget_drop_removed_fields(Table *table);

// Finds a node for `key`, or else grows the budget. Returns false if the array may have to be resized with it.
bool budget_try_add(Table *table, const String *key);

// The same, for a table that has or is about to get `shape`. Also works out the shape's `sure_budget`. That is its
// count of keys, unless two of them share a home in every run of lua5.4: then one may take over the node of the other.
bool budget_try_add_in_shape(Table *table, Shape *shape, const String *key);

// The same, and quicker, for the key that `next` adds to the table's shape.
ALWAYS_INLINE bool budget_try_append(Table *table, Shape *next, const String *key) {
    if (next->sure_budget <= table->node_budget) return true;
    uint32_t count = next->count - 1U;
    if (UNLIKELY(table->array_capacity > 0 || count < table->node_budget))
        return budget_try_add_in_shape(table, next, key);
    for (uint32_t slot = 0; slot < count; slot++)
        if (UNLIKELY(value_is_nil(&table->fields[slot]))) return budget_try_add(table, key);
    table->node_budget = (uint16_t)(count == 0 ? 1 : 2 * count);
    return true;
}

// Prepares for storing `value` in the slot of `key`, which holds nil. Returns false if that takes table_insert.
ALWAYS_INLINE bool budget_try_refill(Table *table, Value *slot, const String *key, const Value *value) {
    if (field_has_node(slot) || value_is_nil(value)) return true;
    if (table->shape->sure_budget > table->node_budget && !budget_try_add_in_shape(table, table->shape, key))
        return false;
    slot->key_tag = TAG_SHORT_STRING;
    return true;
}

#endif
