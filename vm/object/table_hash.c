// The hash part of a table. See table_hash.h.
#include "vm/object/table_hash.h"

// Scrambling costs a table the order of lua5.4, so it waits for a chain that ordinary keys do not make, such as the
// cells of a grid. A small hash cannot have a chain much longer than that.
enum { MAX_CHAIN_LENGTH = 256, MAX_NEVER_SCRAMBLED_NODES = 1024 };

Node *hash_scrambled_home(const Vm *vm, const Table *table, uint64_t bits) {
    uint64_t seed = table_hash(table)->scrambling == SCRAMBLING_SEEDED ? vm->seed : 0;
    return &table->nodes[hash_mix(hash_mix(bits ^ seed, HASH_MULTIPLIER), HASH_MULTIPLIER) & table->node_mask];
}

ALWAYS_INLINE Node *home_of(const Vm *vm, const Table *table, Tag tag, Payload key) {
    if (tag == TAG_SHORT_STRING) return &table->nodes[key.string->hash & table->node_mask];
    if (tag == TAG_INTEGER) return hash_home_of_number(vm, table, key.bits, key.bits);
    if (tag > TAG_LONG_STRING) return hash_home_of_address(table, key.bits);
    if (tag == TAG_FLOAT) return hash_home_of_number(vm, table, key.bits, hash_float_digest(key.bits));
    if (tag == TAG_LONG_STRING) return &table->nodes[string_hash_long(vm, key.string) & table->node_mask];
    if (tag <= TAG_TRUE) return &table->nodes[(tag == TAG_TRUE) & table->node_mask];
    return hash_home_of_number(vm, table, key.bits, (uint32_t)key.bits); // a host may use any number as a pointer
}

Value *table_find_hashed_integer(const Vm *vm, const Table *table, int64_t key) {
    return hash_find_integer(vm, table, key);
}

Node *hash_find(const Vm *vm, const Table *table, const Value *key, bool accepts_dead) {
    Node *dead = NULL;
    for (Node *node = home_of(vm, table, key->tag, key->as); node != NULL; node = node_next(node)) {
        Tag tag = node->value.key_tag;
        if (tag == key->tag) {
            if (tag <= TAG_TRUE || node->key.bits == key->as.bits) return node;
            if (tag == TAG_LONG_STRING && string_long_equal(node->key.string, key->as.string)) return node;
        } else if (accepts_dead && tag == TAG_DEAD_KEY && value_is_object(key) && node->key.bits == key->as.bits) {
            // The key may also have been added again since, further down the chain.
            if (dead == NULL) dead = node;
        }
    }
    return dead;
}

static void node_link(Node *node, const Node *next) {
    node->value.aux = next == NULL ? 0 : (uint32_t)((const Payload *)next - (const Payload *)node);
}

ALWAYS_INLINE Node *take_unused_node(Table *table) {
    Hash *hash = table_hash(table);
    while (hash->free_cursor > 0) {
        Node *node = &table->nodes[--hash->free_cursor];
        if (node->value.key_tag == TAG_NIL) return node;
    }
    return NULL;
}

ALWAYS_INLINE bool chain_is_absurd(const Table *table, const Node *node) {
    if (table->node_mask < MAX_NEVER_SCRAMBLED_NODES || table_hash(table)->scrambling == SCRAMBLING_SEEDED)
        return false;
    uint32_t length = 0;
    for (; node != NULL && length <= MAX_CHAIN_LENGTH; node = node_next(node)) length++;
    return length > MAX_CHAIN_LENGTH;
}

// A key that was removed gets its old node back, so that the moment of a collection has no say in when the hash fills
// up. The address may be another string's by now. So the node must not be the home of a key after it, which an eviction
// from there would cut off.
ALWAYS_INLINE Node *find_old_node(const Vm *vm, const Table *table, Node *home, Payload key) {
    Node *old = (Node *)hash_find_in_chain(home, TAG_DEAD_KEY, key.bits);
    for (const Node *node = old; node != NULL; node = node_next(node)) {
        if (node->value.key_tag != TAG_DEAD_KEY && home_of(vm, table, node->value.key_tag, node->key) == old)
            return NULL;
    }
    return old;
}

// Returns the node for a key whose home is in use, or NULL.
ALWAYS_INLINE Node *resolve_collision(const Vm *vm, Table *table, Node *home, Tag tag, Payload key, bool may_be_dead) {
    if (!tag_is_object(tag) && UNLIKELY(chain_is_absurd(table, home))) {
        table_hash(table)->has_absurd_chain = true;
        return NULL;
    }
    Node *before = home_of(vm, table, home->value.key_tag, home->key);
    Node *dead = may_be_dead && tag_is_object(tag) && before == home ? find_old_node(vm, table, home, key) : NULL;
    if (dead != NULL) return dead;
    Node *spare = take_unused_node(table);
    if (spare == NULL) return NULL;
    node_link(spare, node_next(home));
    if (before == home) {
        node_link(home, spare);
        return spare;
    }
    while (node_next(before) != home) before = node_next(before);
    node_link(before, spare);
    spare->key = home->key;
    spare->value.key_tag = home->value.key_tag;
    value_copy(&spare->value, &home->value);
    node_link(home, NULL);
    return home;
}

ALWAYS_INLINE Value *try_insert(const Vm *vm, Table *table, Tag tag, Payload key, bool may_be_dead) {
    Node *node = home_of(vm, table, tag, key);
    // A node whose value is nil is taken over as it stands, in whatever chain it is.
    if (!value_is_nil(&node->value)) node = resolve_collision(vm, table, node, tag, key, may_be_dead);
    if (node == NULL) return NULL;
    node->key = key;
    node->value.key_tag = tag;
    if (tag == TAG_INTEGER) table_hash(table)->has_integer_keys = true;
    return &node->value;
}

Value *hash_try_insert(const Vm *vm, Table *table, const Value *key) {
    return try_insert(vm, table, key->tag, key->as, true);
}

bool hash_try_insert_nodes(const Vm *vm, Table *table, const Node *nodes, size_t count) {
    for (const Node *node = nodes; node < nodes + count; node++) {
        if (value_is_nil(&node->value)) continue;
        Value *slot = try_insert(vm, table, node->value.key_tag, node->key, false);
        if (UNLIKELY(slot == NULL)) return false;
        value_copy(slot, &node->value);
    }
    return true;
}

void hash_clear(Table *table, Scrambling scrambling) {
    uint32_t count = table->node_mask + 1;
    *table_hash(table) = (Hash){.free_cursor = count, .scrambling = scrambling};
    for (Node *node = table->nodes, *end = node + count; node < end; node++) {
        node->value.link = 0;
        node->key.bits = 0;
    }
}
