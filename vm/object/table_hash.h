// The hash part of a table: chained, with the chains running through the node array itself.
//
// Keys here are normalized: never nil, NaN, or a float with an integer value. A key whose home node holds a key of
// another chain evicts that key, which keeps chains short even when every node is in use.
#ifndef TYCHO_VM_OBJECT_TABLE_HASH_H
#define TYCHO_VM_OBJECT_TABLE_HASH_H

#include "base/hash.h"
#include "vm/object/table.h"

enum { MAX_NODE_COUNT = 1 << 29 };

// Neighbouring keys get neighbouring nodes, and only the bits above the mask are mixed. A small hash is not seeded, so
// that its order repeats from run to run; it is too small for collisions to do harm.
ALWAYS_INLINE Node *hash_home_of_bits(const Vm *vm, const Table *table, uint64_t bits) {
    enum { MAX_UNSEEDED_MASK = 255 };
    uint64_t mask = table->node_mask;
    uint64_t high = (bits & ~mask) ^ (mask > MAX_UNSEEDED_MASK ? vm->seed : 0);
    uint64_t mixed = hash_mix(high, HASH_MULTIPLIER);
    return &table->nodes[(bits + (mixed ^ mixed >> 32)) & mask];
}

ALWAYS_INLINE Value *hash_find_integer(const Vm *vm, const Table *table, int64_t key) {
    for (Node *node = hash_home_of_bits(vm, table, (uint64_t)key); node != NULL; node = node_next(node)) {
        if (node->key.integer == key && LIKELY(node->value.key_tag == TAG_INTEGER)) return &node->value;
    }
    return NULL;
}

// A program cannot choose addresses, so they need no seed. This spreads evenly spaced ones evenly.
ALWAYS_INLINE Node *hash_home_of_address(const Table *table, uint64_t address) {
    return &table->nodes[(address * HASH_MULTIPLIER >> 32) * (table->node_mask + UINT64_C(1)) >> 32];
}

// For a key that is an object other than a string.
ALWAYS_INLINE Value *hash_find_object(const Table *table, const Value *key) {
    for (Node *node = hash_home_of_address(table, key->as.bits); node != NULL; node = node_next(node)) {
        if (node->key.bits == key->as.bits && LIKELY(node->value.key_tag == key->tag)) return &node->value;
    }
    return NULL;
}

// With `accepts_dead`, it also finds a key that has been forgotten.
Node *hash_find(const Vm *vm, const Table *table, const Value *key, bool accepts_dead);

// Adds a key that is not there, and returns its slot for the caller to fill; or NULL if no node is free.
Value *hash_try_insert(const Vm *vm, Table *table, const Value *key);

// Returns empty nodes, a power of two of them, or NULL if there is no memory. Can collect.
Node *hash_try_create(lua_State *L, uint32_t node_count);

#endif
