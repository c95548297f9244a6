// The hash part of a table: chained, with the chains running through the node array itself.
//
// Keys here are normalized: never nil, NaN, or a float with an integer value. A key whose home node holds a key of
// another chain evicts that key, which keeps chains short even when every node is in use.
//
// Programs see where numbers and booleans lie, as the order of a traversal. docs/tables.md has the rules.
#ifndef TYCHO_VM_OBJECT_TABLE_HASH_H
#define TYCHO_VM_OBJECT_TABLE_HASH_H

#include "base/hash.h"
#include "vm/object/table.h"

enum { MAX_NODE_COUNT = 1 << 29 };

// A table keeps the order of lua5.4 until it has wasted this much work, which takes lua5.4 a second or so. The unit is
// one node that a resize moves or a search passes. The count goes on to twice this, and useful work takes from it.
enum { MAX_WASTED_WORK = 1 << 27 };

ALWAYS_INLINE uint32_t wasted_work_clamp(int64_t work) {
    return work < 0 ? 0 : work < 2 * MAX_WASTED_WORK ? (uint32_t)work : 2 * MAX_WASTED_WORK - 1;
}

// The count after a resize that takes `work`, and makes room for `room` keys.
ALWAYS_INLINE uint32_t wasted_work_after_resize(const Hash *hash, uint64_t work, uint64_t room) {
    enum { USEFUL_WORK_PER_KEY = 128 };
    return wasted_work_clamp((int64_t)hash->wasted_work + (int64_t)work - (int64_t)room * USEFUL_WORK_PER_KEY);
}

Node *hash_scrambled_home(const Vm *vm, const Table *table, uint64_t bits);

// `bits` is the whole key, and `digest` is the number that decides its home in a hash that is not scrambled.
ALWAYS_INLINE Node *hash_home_of_number(const Vm *vm, const Table *table, uint64_t bits, uint64_t digest) {
    if (UNLIKELY(table_hash(table)->scrambling != SCRAMBLING_NONE)) return hash_scrambled_home(vm, table, bits);
    uint32_t divisor = table->node_mask | 1;
    // Many processors divide 32 bits much faster than 64.
    return &table->nodes[digest <= UINT32_MAX ? (uint32_t)digest % divisor : digest % divisor];
}

// The top 31 bits of the significand, with the sign, plus the exponent; complemented if that is negative in 32 bits.
ALWAYS_INLINE uint32_t hash_float_digest(uint64_t bits) {
    enum { FRACTION_BITS = 52, EXPONENT_MASK = 0x7FF, EXPONENT_OF_HALF = 1022 };
    int32_t exponent = (int32_t)(bits >> FRACTION_BITS & EXPONENT_MASK);
    uint64_t significand = bits << (63 - FRACTION_BITS) | UINT64_C(1) << 63;
    if (UNLIKELY(exponent == EXPONENT_MASK || bits << 1 == 0)) return 0;
    if (UNLIKELY(exponent == 0)) {
        int zeros = __builtin_clzll(bits << (64 - FRACTION_BITS));
        significand = bits << (64 - FRACTION_BITS) << zeros;
        exponent = -zeros;
    }
    uint32_t top = (uint32_t)(significand >> 33);
    uint32_t sum = (bits >> 63 ? -top : top) + (uint32_t)(exponent - EXPONENT_OF_HALF);
    return sum >> 31 ? ~sum : sum;
}

// Objects that were made one after another lie close together, and are often looked up in that order. So neighbours
// get neighbouring nodes, and only the higher bits of the address are mixed. A program cannot choose addresses.
// They count from the state's own, so that with --hash-seed it does not matter where the system put the heap.
ALWAYS_INLINE Node *hash_home_of_address(const Vm *vm, const Table *table, uint64_t address) {
    enum { ALIGNMENT_BITS = 4, NEIGHBOURHOOD_MASK = 0x3FF };
    uint64_t position = (address - (uintptr_t)vm) >> ALIGNMENT_BITS;
    uint64_t neighbourhood = position & ~(uint64_t)(table->node_mask & NEIGHBOURHOOD_MASK);
    uint64_t index = (position + (hash_mix(neighbourhood ^ vm->seed, HASH_MULTIPLIER) >> 24)) & table->node_mask;
    // As on lua5.4, the last node is no object's home, so an object never evicts a number from it.
    return &table->nodes[index == table->node_mask ? 0 : index];
}

// Searches from `node` for a key that is compared by its bits.
ALWAYS_INLINE Value *hash_find_in_chain(Node *node, Tag tag, uint64_t bits) {
    do {
        if (node->key.bits == bits && LIKELY(node->value.key_tag == tag)) return &node->value;
        node = node_next(node);
    } while (node != NULL);
    return NULL;
}

ALWAYS_INLINE Value *hash_find_integer(const Vm *vm, const Table *table, int64_t key) {
    return hash_find_in_chain(hash_home_of_number(vm, table, (uint64_t)key, (uint64_t)key), TAG_INTEGER, (uint64_t)key);
}

ALWAYS_INLINE Value *hash_find_float(const Vm *vm, const Table *table, Payload key) {
    return hash_find_in_chain(hash_home_of_number(vm, table, key.bits, hash_float_digest(key.bits)), TAG_FLOAT,
                              key.bits);
}

// For a key that is an object other than a string.
ALWAYS_INLINE Value *hash_find_by_address(const Vm *vm, const Table *table, const Value *key) {
    return hash_find_in_chain(hash_home_of_address(vm, table, key->as.bits), key->tag, key->as.bits);
}

// With `accepts_dead`, it also finds a key that has been forgotten.
Node *hash_find(const Vm *vm, const Table *table, const Value *key, bool accepts_dead);

// Adds a key that is not there, and returns its slot for the caller to fill. Returns NULL if no node is free, or if the
// key's chain is absurdly long, which sets `has_absurd_chain`.
Value *hash_try_insert(const Vm *vm, Table *table, const Value *key);

// Adds the entries of `count` old nodes to a hash that has room for them.
// Returns false if a chain grows absurdly long.
bool hash_try_insert_nodes(const Vm *vm, Table *table, const Node *nodes, size_t count);

// Does what a resize for the integer `key` would, if that is only to free a few nodes and send a few integers home, as
// it is for a queue that fills its hash. Otherwise returns false. The table has no array.
bool hash_try_rebuild_in_place(const Vm *vm, Table *table, int64_t key);

// Makes every node unused.
void hash_clear(Table *table, Scrambling scrambling, uint32_t wasted_work);

#endif
