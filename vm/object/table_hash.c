// The hash part of a table. See table_hash.h.
#include "vm/object/table_hash.h"

ALWAYS_INLINE Node *home_of(const Vm *vm, const Table *table, Tag tag, Payload key) {
    if (tag == TAG_SHORT_STRING) return &table->nodes[key.string->hash & table->node_mask];
    if (tag == TAG_INTEGER) return hash_home_of_bits(vm, table, key.bits);
    if (tag == TAG_LONG_STRING) return &table->nodes[string_hash_long(vm, key.string) & table->node_mask];
    if (tag == TAG_FLOAT || tag <= TAG_TRUE)
        return hash_home_of_bits(vm, table, hash_mix(tag == TAG_FLOAT ? key.bits : tag, HASH_MULTIPLIER));
    return hash_home_of_address(table, key.bits);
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

static Node *take_unused_node(Table *table) {
    Hash *hash = table_hash(table);
    while (hash->free_cursor > 0) {
        Node *node = &table->nodes[--hash->free_cursor];
        if (node->value.key_tag == TAG_NIL) return node;
    }
    return NULL;
}

Value *hash_try_insert(const Vm *vm, Table *table, const Value *key) {
    Node *node = home_of(vm, table, key->tag, key->as);
    // A node whose value is nil is taken over as it stands, in whatever chain it is.
    if (!value_is_nil(&node->value)) {
        Node *spare = take_unused_node(table);
        if (spare == NULL) return NULL;
        node_link(spare, node_next(node));
        Node *before = home_of(vm, table, node->value.key_tag, node->key);
        if (before == node) {
            node_link(node, spare);
            node = spare;
        } else {
            while (node_next(before) != node) before = node_next(before);
            node_link(before, spare);
            spare->key = node->key;
            spare->value.key_tag = node->value.key_tag;
            value_copy(&spare->value, &node->value);
            node_link(node, NULL);
        }
    }
    node->key = key->as;
    node->value.key_tag = key->tag;
    table_hash(table)->integer_keys += key->tag == TAG_INTEGER && table_hash(table)->integer_keys < UINT32_MAX;
    return &node->value;
}

Node *hash_try_create(lua_State *L, uint32_t node_count) {
    Hash *hash = heap_try_new_block(L, hash_bytes(node_count));
    if (hash == NULL) return NULL;
    hash->free_cursor = node_count;
    hash->integer_keys = 0;
    for (uint32_t index = 0; index < node_count; index++) {
        hash->nodes[index].value.link = 0;
        hash->nodes[index].key.bits = 0;
    }
    return hash->nodes;
}
