// The cache of fields that are reached through `__index` tables: methods, above all.
//
// An entry maps a metatable and a key to the slot that ends the search, however deep, or records that there is none.
// Every table that the search looked at gets FLAG_IN_INDEX_CACHE. Overwriting the slot needs no notice, since the entry
// points at it, and a slot that has become nil is a miss. Any other change that could alter a search empties the cache.
#ifndef TYCHO_VM_OBJECT_INDEX_CACHE_H
#define TYCHO_VM_OBJECT_INDEX_CACHE_H

#include "vm/object/state.h"

// An entry is at this index, until another entry evicts it to its second position.
ALWAYS_INLINE size_t index_cache_first_position(const Table *metatable, const String *key) {
    return ((uintptr_t)metatable >> 4 ^ (uintptr_t)key >> 3) % INDEX_CACHE_SIZE;
}

ALWAYS_INLINE bool index_cache_is_hit(const IndexCacheEntry *entry, const Table *metatable, const String *key) {
    return LIKELY(entry->metatable == metatable && entry->key == key) &&
           (LIKELY(!value_is_nil(entry->value)) || entry->value == &nil_value);
}

const Value *index_cache_search(Vm *vm, Table *metatable, const String *key);

// Returns what a value with `metatable` inherits under the short string `key`, which is &nil_value if nothing; or NULL
// if the search meets an `__index` that is not a table. Never collects or raises.
ALWAYS_INLINE const Value *index_cache_find(Vm *vm, Table *metatable, const String *key) {
    const IndexCacheEntry *entry = &vm->index_cache[index_cache_first_position(metatable, key)];
    return LIKELY(index_cache_is_hit(entry, metatable, key)) ? entry->value : index_cache_search(vm, metatable, key);
}

// Like index_cache_find, for the key of a cell that is empty. Unless it returns NULL, it fills the cell.
const Value *index_cache_fill_cell(Vm *vm, IndexCell *cell, Table *metatable);

// Empties the cells too.
void index_cache_clear(Vm *vm);

// Leaves the VM with no memory for a cache, as it starts. It takes some after many searches, if the host has any.
void index_cache_release(Vm *vm);

// Call it before `table` changes in a way that a search could notice.
ALWAYS_INLINE void index_cache_note_change(Vm *vm, Object *table) {
    if (LIKELY(!(table->flags & FLAG_IN_INDEX_CACHE))) return;
    table->flags &= (uint8_t)~FLAG_IN_INDEX_CACHE;
    index_cache_clear(vm);
}

#endif
