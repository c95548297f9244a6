// The node budget of a table that has a shape. See table_budget.h.
#include "vm/object/table_budget.h"

#include "vm/object/table_plan.h"

#include <string.h>

// Returns the field that would lie at the home of `key`, had the fields gone into a hash in their order; or NO_SLOT.
static uint32_t find_field_at_home(const Table *table, const String *key) {
    String *const *keys = table->shape->list->keys;
    uint32_t mask = table->node_budget - 1U;
    uint8_t nodes[2 * MAX_SHAPE_FIELDS];
    memset(nodes, NO_SLOT, sizeof nodes);
    for (uint32_t slot = 0, spare = mask; slot < table->shape->count; slot++) {
        if (!field_has_node(&table->fields[slot])) continue;
        uint32_t node = keys[slot]->hash & mask;
        if (nodes[node] != NO_SLOT) {
            while (nodes[spare] != NO_SLOT) spare--;
            if ((keys[nodes[node]]->hash & mask) == node)
                node = spare;
            else
                nodes[spare] = nodes[node];
        }
        nodes[node] = (uint8_t)slot;
    }
    return nodes[key->hash & mask];
}

// A new key takes over the node of a removed field if that is its home. For a key of another type than the fields',
// that is a matter of chance unless all the nodes are such.
bool budget_try_find_node(Table *table, const String *key) {
    uint32_t used_count = table->shape->count;
    uint32_t removed_count = 0;
    for (const Value *field = table->fields, *end = field + table->shape->count; field < end; field++) {
        if (LIKELY(!value_is_nil(field))) continue;
        used_count -= !field_has_node(field);
        removed_count += field_has_node(field);
    }
    if (removed_count == 0) return used_count < table->node_budget;
    if (key == NULL) return used_count < table->node_budget || removed_count == used_count;
    uint32_t slot = find_field_at_home(table, key);
    if (slot == NO_SLOT || !value_is_nil(&table->fields[slot])) return used_count < table->node_budget;
    table->fields[slot].key_tag = TAG_NIL;
    return true;
}

uint32_t budget_drop_removed_fields(Table *table) {
    uint32_t count = 0;
    for (Value *field = table->fields, *end = field + table->shape->count; field < end; field++) {
        field->key_tag = field->tag;
        count += field_has_node(field);
    }
    return count;
}

// Says no for a long array, rather than count it.
static bool array_would_keep_its_size(const Table *table) {
    uint32_t capacity = table->array_capacity;
    if (capacity > MAX_CHEAPLY_COUNTED_ITEMS || (capacity & (capacity - 1)) != 0) return false;
    uint32_t count = 0;
    for (uint32_t index = 0; index < capacity; index++) count += !value_is_nil(&table->array[index]);
    return capacity == 0 || count > capacity / 2;
}

bool budget_try_add(Table *table, const String *key) {
    if (budget_try_find_node(table, key)) return true;
    if (!array_would_keep_its_size(table)) return false;
    table->length_hint = table->array_capacity;
    table->node_budget = (uint16_t)round_up_to_power_of_two(budget_drop_removed_fields(table) + UINT64_C(1));
    return true;
}

static bool always_share_a_home(const String *left, const String *right, uint32_t node_count) {
    return left->length == right->length && left->length > 0 && (left->hash - right->hash) % node_count == 0 &&
           memcmp(left->bytes + 1, right->bytes + 1, left->length - 1) == 0;
}

// Keys that share a home in a larger hash do so in the smallest one too.
static void find_sure_budget(Shape *shape) {
    if (shape->sure_budget != SURE_BUDGET_UNKNOWN) return;
    find_sure_budget(shape->parent);
    String *const *keys = shape->list->keys;
    bool has_shared_home = shape->parent->sure_budget == SURE_BUDGET_NONE;
    for (uint32_t slot = 0, last = shape->count - 1U; slot < last && !has_shared_home; slot++)
        has_shared_home = always_share_a_home(keys[slot], keys[last], shape->node_budget);
    shape->sure_budget = has_shared_home ? SURE_BUDGET_NONE : shape->count;
}

bool budget_try_add_in_shape(Table *table, Shape *shape, const String *key) {
    find_sure_budget(shape);
    return budget_try_add(table, key);
}
