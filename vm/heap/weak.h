// Weak tables: scanning and clearing them. A string counts as a value here, and so is never cleared.
#ifndef TYCHO_VM_HEAP_WEAK_H
#define TYCHO_VM_HEAP_WEAK_H

#include "vm/object/table.h"

enum { WEAK_KEYS = 1, WEAK_VALUES = 2 };

ALWAYS_INLINE bool weak_value_is_unreached(const Value *value) {
    return value->tag > TAG_LONG_STRING && object_is_white(value->as.object);
}
ALWAYS_INLINE bool weak_key_is_unreached(const Node *node) {
    return node->value.key_tag > TAG_LONG_STRING && object_is_white(node->key.object);
}

// Returns the WEAK_* bits that the table's `__mode` asks for.
unsigned table_weakness(const Vm *vm, const Table *table);

// These mark the strong parts of some entries, and return whether any of the entries may have to be cleared.
bool weak_scan_values(Heap *heap, const Value *values, size_t count, unsigned weakness);
bool weak_scan_node(Heap *heap, Node *node, unsigned weakness);

// Marks the strong parts of a weak table, and lists it if it may need clearing. Returns false if it is to be scanned as
// an ordinary table instead.
bool weak_scan_table(Vm *vm, Table *table);

// Lists one entry for clearing, in place of its whole table. Fails if the host has no memory.
bool weak_entries_add(Heap *heap, WeakEntry entry);
void weak_entries_destroy(Heap *heap);

// Returns a listed entry, and starts to load the key and the node of one further on.
ALWAYS_INLINE const WeakEntry *weak_entry_at(const Heap *heap, size_t position) {
    const WeakEntry *entry = &heap->weak_entries.items[position];
    if (position + PREFETCH_DISTANCE < heap->weak_entries.count) {
        const WeakEntry *later = entry + PREFETCH_DISTANCE;
        if (tag_is_object(later->key_tag)) __builtin_prefetch(later->key.object);
        if (later->node <= later->table->node_mask) __builtin_prefetch(&later->table->nodes[later->node]);
    }
    return entry;
}

// Makes gray the tables of listed entries whose `__mode` has changed since.
void weak_entries_check_modes(Vm *vm);

// Returns the entry's node, or NULL if it has none or its key is not an object.
Node *weak_entry_node(const Vm *vm, const WeakEntry *entry);

// Whether a traversal could still find an unreached key that is not about to be finalized, and through it an object
// that is.
bool weak_keys_expose_garbage(Vm *vm);

// These remove what marking did not reach from the listed entries and tables. The first starts with the table at
// `first`, and the second empties the lists.
void weak_clear_values(Vm *vm, size_t first);
void weak_clear_keys(Vm *vm);

#endif
