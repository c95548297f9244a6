// The hash part of a table. See table_hash.h.
#include "vm/object/table_hash.h"

// Scrambling costs a table the order of lua5.4. Ordinary keys make long chains too, such as the cells of a grid or the
// milliseconds of one second, so those only count as wasted work. A small hash cannot have much longer ones.
enum { MAX_CHEAP_CHAIN_LENGTH = 256, MAX_CHAIN_LENGTH = 2048, MAX_NEVER_SCRAMBLED_NODES = 1024 };

Node *hash_scrambled_home(const Vm *vm, const Table *table, uint64_t bits) {
    uint64_t seed = table_hash(table)->scrambling == SCRAMBLING_SEEDED ? vm->seed : 0;
    return &table->nodes[hash_mix(hash_mix(bits ^ seed, HASH_MULTIPLIER), HASH_MULTIPLIER) & table->node_mask];
}

ALWAYS_INLINE Node *home_of(const Vm *vm, const Table *table, Tag tag, Payload key) {
    if (tag == TAG_SHORT_STRING) return &table->nodes[key.string->hash & table->node_mask];
    if (tag == TAG_INTEGER) return hash_home_of_number(vm, table, key.bits, key.bits);
    if (tag > TAG_LONG_STRING) return hash_home_of_address(vm, table, key.bits);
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

ALWAYS_INLINE bool chain_is_absurd(Table *table, const Node *node) {
    Hash *hash = table_hash(table);
    if (table->node_mask < MAX_NEVER_SCRAMBLED_NODES || hash->scrambling == SCRAMBLING_SEEDED) return false;
    uint32_t length = 0;
    for (; node != NULL; node = node_next(node)) length++;
    if (LIKELY(length <= MAX_CHEAP_CHAIN_LENGTH)) return false;
    hash->wasted_work = wasted_work_clamp(length > MAX_CHAIN_LENGTH ? INT64_MAX : (int64_t)hash->wasted_work + length);
    return hash->wasted_work >= MAX_WASTED_WORK;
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

enum { MAX_UNSETTLED_NODES = 4 };

// The nodes that are empty or have a link. Every key that is not at its home comes after one of them.
typedef struct UnsettledNodes {
    Node *nodes[MAX_UNSETTLED_NODES];
    uint32_t count;
    uint32_t empty_count;
} UnsettledNodes;

ALWAYS_INLINE bool is_past_any_array(const Table *table, uint64_t key) {
    return key - 1 > 2 * (uint64_t)table->node_mask + 1;
}

// Returns false if there are too many, or if any key is not an integer or could move to an array.
static bool find_unsettled_nodes(const Table *table, UnsettledNodes *found) {
    for (Node *node = table->nodes, *end = node + table->node_mask + 1; node < end; node++) {
        bool is_empty = value_is_nil(&node->value);
        if (!is_empty && (node->value.key_tag != TAG_INTEGER || !is_past_any_array(table, node->key.bits)))
            return false;
        if (LIKELY(!is_empty && node->value.aux == 0)) continue;
        if (found->count == MAX_UNSETTLED_NODES) return false;
        found->nodes[found->count++] = node;
        found->empty_count += is_empty;
    }
    return true;
}

ALWAYS_INLINE void node_clear(Node *node) {
    node->value.link = 0;
    node->key.bits = 0;
}

// If no two keys share a home, a rebuild puts each at its own, in whatever order it takes them.
bool hash_try_rebuild_in_place(const Vm *vm, Table *table, int64_t key) {
    UnsettledNodes unsettled = {0};
    if (!is_past_any_array(table, (uint64_t)key) || table_hash(table)->scrambling != SCRAMBLING_NONE ||
        !find_unsettled_nodes(table, &unsettled))
        return false;
    // With the new key, the hash must be neither too small nor twice what is needed.
    if (unsettled.empty_count == 0 || unsettled.empty_count > (table->node_mask + 1) / 2) return false;
    Node *stray = NULL;
    Node *stray_home = NULL;
    for (uint32_t index = 0; index < unsettled.count; index++) {
        Node *next = node_next(unsettled.nodes[index]);
        if (next == NULL || value_is_nil(&next->value)) continue;
        Node *home = home_of(vm, table, TAG_INTEGER, next->key);
        if (home == next) continue;
        if (stray != NULL || !value_is_nil(&home->value)) return false;
        stray = next;
        stray_home = home;
    }
    for (uint32_t index = 0; index < unsettled.count; index++) {
        Node *node = unsettled.nodes[index];
        if (value_is_nil(&node->value)) node_clear(node);
        node_link(node, NULL);
    }
    if (stray != NULL) {
        *stray_home = *stray;
        node_clear(stray);
    }
    Hash *hash = table_hash(table);
    hash->free_cursor = table->node_mask + 1;
    hash->wasted_work = wasted_work_after_resize(hash, hash->free_cursor, unsettled.empty_count);
    return true;
}

void hash_clear(Table *table, Scrambling scrambling, uint32_t wasted_work) {
    uint32_t count = table->node_mask + 1;
    *table_hash(table) = (Hash){.free_cursor = count, .scrambling = scrambling, .wasted_work = wasted_work};
    for (Node *node = table->nodes, *end = node + count; node < end; node++) node_clear(node);
}
