// Tables: an array for the keys from 1, and fields for the rest, laid out either by a shape or as a hash.
//
// Invariants:
//   - Every array slot up to the capacity is a value, perhaps nil, and the hash holds no key in that range.
//   - Only inserting a key changes a layout, so a traversal survives assigning nil and collecting.
//   - Before a table with FLAG_IN_INDEX_CACHE gains a value or changes its `__index` or metatable, the index cache is
//     told.
//   - The array's capacity, the number of nodes and the length hint are at all times what they would be on lua5.4,
//     since `#` and the order of a traversal show them. docs/tables.md has the rules.
#ifndef TYCHO_VM_OBJECT_TABLE_H
#define TYCHO_VM_OBJECT_TABLE_H

#include "vm/heap/allocate.h"
#include "vm/heap/barrier.h"

// A chain is linked through `value.aux`, a signed distance in words; `value.key_tag` is the key's tag.
typedef struct Node {
    Value value;
    Payload key;
} Node;

// How a hash finds the home of a number. It moves down this list when a chain has grown absurdly long.
typedef enum ONE_BYTE_ENUM {
    SCRAMBLING_NONE,
    SCRAMBLING_FIXED,  // the order is no longer that of lua5.4, but still the same in every run
    SCRAMBLING_SEEDED, // for keys that were chosen to collide under the fixed one too
} Scrambling;

typedef struct Hash {
    uint32_t free_cursor; // no unused node lies at or past it
    uint32_t scrambling : 2;
    uint32_t has_absurd_chain : 1;
    uint32_t has_integer_keys : 1; // or has had
    uint32_t wasted_work : 28;     // on resizes that made little room and on long chains; see table_hash.h
    Node nodes[];
} Hash;

// `header.extra` counts the inline slots, which start out as the array or as the fields.
struct Table {
    Object header;
    uint32_t array_capacity;
    Shape *shape;
    union {
        Value *fields; // as many as the shape has keys
        Node *nodes;   // under the hash shape
    };
    Value *array;
    Table *metatable;
    union {
        struct {
            uint16_t field_capacity;
            uint16_t node_budget; // how many nodes there would be, if the fields were in a hash
        };
        uint32_t node_mask;
    };
    // Where `#` starts its search: the capacity, or above half of it. Using an item past it moves it there.
    uint32_t length_hint;
    Value inline_slots[];
};

ALWAYS_INLINE bool table_is_hash(const Vm *vm, const Table *table) {
    return table->shape == vm->hash_shape;
}

ALWAYS_INLINE size_t table_node_count(const Vm *vm, const Table *table) {
    return table_is_hash(vm, table) ? (size_t)table->node_mask + 1 : 0;
}

ALWAYS_INLINE bool table_may_own_blocks(const Table *table) {
    return table->fields != table->inline_slots || (table->array != NULL && table->array != table->inline_slots);
}

ALWAYS_INLINE Hash *table_hash(const Table *table) {
    return (Hash *)((char *)table->nodes - offsetof(Hash, nodes));
}
ALWAYS_INLINE size_t hash_bytes(size_t node_count) {
    return sizeof(Hash) + node_count * sizeof(Node);
}

ALWAYS_INLINE bool table_has_hashed_integers(const Vm *vm, const Table *table) {
    return table_is_hash(vm, table) && table_hash(table)->has_integer_keys;
}

// Zero stays zero.
ALWAYS_INLINE uint64_t round_up_to_power_of_two(uint64_t count) {
    return count <= 1 ? count : UINT64_C(2) << (63 - __builtin_clzll(count - 1));
}

// An array grows through capacities of 1, 2 and 4, which share one block.
enum { MIN_ARRAY_BLOCK_SLOTS = 4 };

ALWAYS_INLINE size_t array_block_bytes(size_t capacity) {
    return (capacity > 0 && capacity < MIN_ARRAY_BLOCK_SLOTS ? MIN_ARRAY_BLOCK_SLOTS : capacity) * sizeof(Value);
}

// Whether a field counts against the node budget. It does from when it gets a value until the first resize that finds
// it nil. The slot of a node always says yes.
ALWAYS_INLINE bool field_has_node(const Value *field) {
    return field->key_tag != TAG_NIL;
}

// Fills the slot of a field that is new to its table.
ALWAYS_INLINE void field_initialize(Value *field, const Value *value) {
    Tag tag = value->tag;
    field->as = value->as;
    field->tag = field->key_tag = tag;
}

ALWAYS_INLINE Node *node_next(const Node *node) {
    return node->value.aux == 0 ? NULL : (Node *)((Payload *)node + (int32_t)node->value.aux);
}

ALWAYS_INLINE void node_read_key(const Node *node, Value *key) {
    key->as = node->key;
    key->tag = node->value.key_tag;
}

// For a node whose value is nil: lets its key be collected. A traversal can still find the node by the key's address.
ALWAYS_INLINE void node_forget_key(Node *node) {
    if (tag_is_object(node->value.key_tag)) node->value.key_tag = TAG_DEAD_KEY;
}

// Fills in a new cell as an empty table whose inline slots are for fields.
ALWAYS_INLINE Table *table_initialize(Vm *vm, Object *cell, uint32_t inline_count) {
    Table *table = (Table *)cell;
    table->header.extra = (uint8_t)inline_count;
    table->array_capacity = 0;
    table->shape = vm->empty_shape;
    table->fields = table->inline_slots;
    table->array = NULL;
    table->metatable = NULL;
    table->field_capacity = (uint16_t)inline_count;
    table->node_budget = 0;
    table->length_hint = 0;
    return table;
}

// Turns the inline slots, which hold no fields, into the array. The caller fills them.
ALWAYS_INLINE void table_use_inline_array(Table *table) {
    table->array = table->inline_slots;
    table->array_capacity = table->header.extra;
    table->length_hint = table->header.extra;
    table->field_capacity = 0;
}

// These two fill a table that has just been initialized, with room for `count` values.
ALWAYS_INLINE void table_fill_record(Table *table, Shape *shape, const Value *values, uint32_t count) {
    table->shape = shape;
    table->node_budget = shape->node_budget;
    for (uint32_t index = 0; index < count; index++) field_initialize(&table->inline_slots[index], &values[index]);
}

ALWAYS_INLINE void table_fill_array(Table *table, const Value *values, uint32_t count) {
    table_use_inline_array(table);
    for (uint32_t index = 0; index < count; index++) value_copy(&table->inline_slots[index], &values[index]);
}

ALWAYS_INLINE size_t table_bytes(size_t inline_count) {
    return sizeof(Table) + inline_count * sizeof(Value);
}

// Makes a table with room for that many items and other keys, and leaves it in the stack slot `slot`, which is at or
// below `L->top`; `L->top` is then above it. Can collect and raise.
Table *table_create(lua_State *L, Value *slot, uint32_t item_count, uint32_t key_count);

// The same for a table with no items and at most MAX_SHAPE_FIELDS keys, where the caller knows best how many inline
// slots it will use.
Table *table_create_inline(lua_State *L, Value *slot, uint32_t inline_count, uint32_t key_count);

// Frees what a table owns.
void table_release(Vm *vm, Table *table);

// The `find` functions return the key's slot, which may hold nil, or NULL if it has none. They change nothing, so they
// suit the collector and observers.

ALWAYS_INLINE Value *table_find_hashed_string(const Table *table, const String *key) {
    Node *node = &table->nodes[key->hash & table->node_mask];
    do {
        if (node->key.string == key && LIKELY(node->value.key_tag == TAG_SHORT_STRING)) return &node->value;
        node = node_next(node);
    } while (node != NULL);
    return NULL;
}

// `key` is a short string.
ALWAYS_INLINE Value *table_find_string(const Vm *vm, const Table *table, const String *key) {
    if (table_is_hash(vm, table)) return table_find_hashed_string(table, key);
    uint32_t slot = shape_find(table->shape, key);
    return slot == NO_SLOT ? NULL : &table->fields[slot];
}

Value *table_find_hashed_integer(const Vm *vm, const Table *table, int64_t key);

ALWAYS_INLINE Value *table_find_integer(const Vm *vm, const Table *table, int64_t key) {
    if (LIKELY((uint64_t)key - 1 < table->array_capacity)) return &table->array[key - 1];
    return table_is_hash(vm, table) ? table_find_hashed_integer(vm, table, key) : NULL;
}

Value *table_find(const Vm *vm, const Table *table, const Value *key);

// What the program reads or writes goes through the `reach` and `get` functions, which move the length hint.

// Says whether the array has a slot at `index`, counting from 0.
ALWAYS_INLINE bool table_reach_item(Table *table, uint64_t index) {
    if (LIKELY(index < table->length_hint)) return true;
    if (index >= table->array_capacity) return false;
    table->length_hint = (uint32_t)index + 1;
    return true;
}

ALWAYS_INLINE Value *table_reach_integer(const Vm *vm, Table *table, int64_t key) {
    if (table_reach_item(table, (uint64_t)key - 1)) return &table->array[key - 1];
    return table_is_hash(vm, table) ? table_find_hashed_integer(vm, table, key) : NULL;
}

Value *table_reach(const Vm *vm, Table *table, const Value *key);

// The `get` functions return nil for a missing key.

ALWAYS_INLINE const Value *slot_or_nil(const Value *slot) {
    return slot != NULL ? slot : &nil_value;
}

ALWAYS_INLINE const Value *table_get(const Vm *vm, Table *table, const Value *key) {
    return slot_or_nil(table_reach(vm, table, key));
}

ALWAYS_INLINE const Value *table_get_integer(const Vm *vm, Table *table, int64_t key) {
    return slot_or_nil(table_reach_integer(vm, table, key));
}

// Writes to a slot of the table. For a short-string key, the index cache may have to be cleared first.
ALWAYS_INLINE void table_store(Vm *vm, Table *table, Value *slot, const Value *value) {
    value_copy(slot, value);
    barrier_value(vm, &table->header, slot);
}

// Raw stores. They can collect and raise, so the table, key and value must be rooted. They never move the stack.
void table_set(lua_State *L, Table *table, const Value *key, const Value *value);
void table_set_integer(lua_State *L, Table *table, int64_t key, const Value *value);
void table_set_string(lua_State *L, Table *table, String *key, const Value *value, KeyOrigin origin);

// Grows the array to `capacity` slots, if it has fewer, and then rebuilds the hash. Can collect and raise.
void table_reserve_array(lua_State *L, Table *table, uint64_t capacity);

// Sets or clears the metatable, and lists the table for finalization if that has a `__gc`. Can collect and raise.
void table_set_metatable(lua_State *L, Table *table, Table *metatable);

uint64_t table_search_length(const Vm *vm, Table *table);

// Returns the border that lua5.4 would.
ALWAYS_INLINE uint64_t table_length(const Vm *vm, Table *table) {
    uint32_t hint = table->length_hint;
    if (hint == 0 || LIKELY(!value_is_nil(&table->array[hint - 1]))) {
        if (hint < table->array_capacity ? value_is_nil(&table->array[hint]) : !table_is_hash(vm, table)) return hint;
    }
    return table_search_length(vm, table);
}

// A traversal goes through the array in order, then the fields or nodes. Position 0 is its start.
enum { NO_POSITION = -1 };

// Returns the position after `key`, or NO_POSITION if the table never had it.
int64_t table_position_after(const Vm *vm, const Table *table, const Value *key);

// Writes the first entry at or after `position` to `entry[0]` and `entry[1]`. Returns the position after it, or 0 if
// there is none.
ALWAYS_INLINE uint32_t table_next(const Vm *vm, const Table *table, uint32_t position, Value *entry) {
    uint32_t capacity = table->array_capacity;
    for (; position < capacity; position++) {
        if (value_is_nil(&table->array[position])) continue;
        value_set_integer(&entry[0], (int64_t)position + 1);
        value_copy(&entry[1], &table->array[position]);
        return position + 1;
    }
    uint32_t index = position - capacity;
    for (; index < table->shape->count; index++) {
        if (value_is_nil(&table->fields[index])) continue;
        entry[0].as.string = table->shape->list->keys[index];
        entry[0].tag = TAG_SHORT_STRING;
        value_copy(&entry[1], &table->fields[index]);
        return capacity + index + 1;
    }
    if (!table_is_hash(vm, table)) return 0;
    for (; index <= table->node_mask; index++) {
        const Node *node = &table->nodes[index];
        if (value_is_nil(&node->value)) continue;
        node_read_key(node, &entry[0]);
        value_copy(&entry[1], &node->value);
        return capacity + index + 1;
    }
    return 0;
}

// Returns the metamethod, or NULL if it is nil or `metatable` is NULL.
ALWAYS_INLINE const Value *metatable_find(const Vm *vm, const Table *metatable, Metamethod name) {
    if (metatable == NULL || !(metatable->shape->metamethods >> name & 1)) return NULL;
    const Value *slot = table_find_string(vm, metatable, vm->metamethod_keys[name]);
    return slot != NULL && !value_is_nil(slot) ? slot : NULL;
}

ALWAYS_INLINE Table *value_metatable(const Vm *vm, const Value *value) {
    if (value->tag == TAG_TABLE) return value->as.table->metatable;
    if (value->tag == TAG_USERDATA) return value->as.userdata->metatable;
    return vm->type_metatables[value_type(value)];
}

ALWAYS_INLINE const Value *value_find_metamethod(const Vm *vm, const Value *value, Metamethod name) {
    return metatable_find(vm, value_metatable(vm, value), name);
}

// The metamethod of a binary operator: the left operand's, or else the right one's.
ALWAYS_INLINE const Value *values_find_metamethod(const Vm *vm, const Value *left, const Value *right,
                                                  Metamethod name) {
    const Value *handler = value_find_metamethod(vm, left, name);
    return handler != NULL ? handler : value_find_metamethod(vm, right, name);
}

#endif
