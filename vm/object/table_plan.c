// Chooses the sizes of a table's array and hash. See table_plan.h.
#include "vm/object/table_plan.h"

#include "vm/object/table_hash.h"

// A count of integer keys by size: bin n has those above 2^(n-1) and up to 2^n.
typedef struct KeyHistogram {
    uint32_t bins[MAX_ARRAY_LOG2 + 1];
    uint64_t total;
} KeyHistogram;

ALWAYS_INLINE bool could_be_item(Tag tag, Payload key) {
    return tag == TAG_INTEGER && key.bits - 1 < (uint64_t)1 << MAX_ARRAY_LOG2;
}

ALWAYS_INLINE void histogram_add(KeyHistogram *histogram, Tag tag, Payload key) {
    if (!could_be_item(tag, key)) return;
    histogram->bins[key.bits == 1 ? 0 : 64 - __builtin_clzll(key.bits - 1)]++;
    histogram->total++;
}

// Returns how many items there are.
static uint64_t histogram_add_array(KeyHistogram *histogram, const Table *table) {
    uint64_t item_count = 0;
    for (uint64_t bin = 0, index = 0; index < table->array_capacity; bin++) {
        uint64_t end = (uint64_t)1 << bin < table->array_capacity ? (uint64_t)1 << bin : table->array_capacity;
        uint32_t count = 0;
        for (; index < end; index++) count += !value_is_nil(&table->array[index]);
        histogram->bins[bin] += count;
        item_count += count;
    }
    histogram->total += item_count;
    return item_count;
}

// Returns the largest power of two whose array would be more than half full, or 0, and how many keys that would hold.
static uint64_t histogram_best_capacity(const KeyHistogram *histogram, uint64_t *held) {
    uint64_t best = 0;
    uint64_t count = 0;
    *held = 0;
    for (uint32_t bin = 0; bin <= MAX_ARRAY_LOG2 && (uint64_t)1 << bin < 2 * histogram->total; bin++) {
        count += histogram->bins[bin];
        if (2 * count <= (uint64_t)1 << bin) continue;
        best = (uint64_t)1 << bin;
        *held = count;
    }
    return best;
}

// Sets the array's capacity. `key_count` counts the keys that are not in the array now; returns those that will not be.
static uint64_t plan_array(const Vm *vm, const Table *table, const Value *new_key, uint64_t key_count,
                           TablePlan *plan) {
    KeyHistogram histogram = {0};
    histogram_add(&histogram, new_key->tag, new_key->as);
    if (table_has_hashed_integers(vm, table)) {
        for (const Node *node = table->nodes, *end = node + table->node_mask + 1; node < end; node++)
            if (!value_is_nil(&node->value)) histogram_add(&histogram, node->value.key_tag, node->key);
    }
    key_count += histogram_add_array(&histogram, table);
    uint64_t held = 0;
    plan->array_capacity = histogram_best_capacity(&histogram, &held);
    plan->needs_hash = held < histogram.total;
    return key_count - held;
}

// Strings and objects lie elsewhere in each run of lua5.4, and where they are many, so do the keys that they displace.
static bool has_no_lasting_order(const Table *table) {
    enum { MIN_OBJECT_KEYS = 32 };
    uint32_t count = 0;
    for (const Node *node = table->nodes, *end = node + table->node_mask + 1; node < end; node++)
        count += !value_is_nil(&node->value) && tag_is_object(node->value.key_tag);
    return count >= MIN_OBJECT_KEYS && count > table->node_mask / 2;
}

// A table whose keys come and go may be resized at nearly every insertion, if its hash stays full or is tiny beside its
// array. Spare nodes end that, but they change the order of numbers, so a table that has one must do far worse first.
static void add_spare_nodes_if_costly(const Table *table, uint64_t key_count, TablePlan *plan) {
    enum { ITEMS_COUNTED_PER_WORK = 16, CHEAP_WORK_PER_KEY = 16, UNORDERED_RESIZES = 16, WORK_PER_SPARE_NODE = 4 };
    uint64_t work = plan->node_count + plan->array_capacity / ITEMS_COUNTED_PER_WORK;
    uint64_t room = plan->node_count - key_count + 1;
    plan->wasted_work = wasted_work_after_resize(table_hash(table), work, room);
    if (work <= CHEAP_WORK_PER_KEY * room) return;
    if (has_no_lasting_order(table))
        plan->wasted_work = wasted_work_clamp(plan->wasted_work + MAX_WASTED_WORK / UNORDERED_RESIZES);
    if (plan->wasted_work >= MAX_WASTED_WORK)
        plan->node_count = round_up_to_power_of_two(plan->node_count + work / WORK_PER_SPARE_NODE);
}

TablePlan table_plan(const Vm *vm, const Table *table, const Value *new_key) {
    uint64_t key_count = 1;
    bool has_removed_fields = false;
    for (const Value *field = table->fields, *end = field + table->shape->count; field < end; field++) {
        key_count += !value_is_nil(field);
        has_removed_fields |= value_is_nil(field) && field_has_node(field);
    }
    for (const Node *node = table->nodes, *end = node + table_node_count(vm, table); node < end; node++)
        key_count += !value_is_nil(&node->value);
    TablePlan plan = {0};
    if (table->array_capacity > 0 || could_be_item(new_key->tag, new_key->as) || table_has_hashed_integers(vm, table))
        key_count = plan_array(vm, table, new_key, key_count, &plan);
    plan.node_count = round_up_to_power_of_two(key_count);
    if (key_count > 0 && table_is_hash(vm, table)) add_spare_nodes_if_costly(table, key_count, &plan);
    // Fields that come and go would have a long array counted again and again, which only a hash keeps track of.
    plan.needs_hash |=
        has_removed_fields && value_is_string(new_key) && plan.array_capacity > MAX_CHEAPLY_COUNTED_ITEMS;
    return plan;
}
