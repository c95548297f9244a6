// The cache of fields that are reached through `__index` tables: methods, above all.
//
// An entry maps a metatable and a key to the slot that ends the search, however deep, or records that there is none.
// Every table that the search looked at is flagged as watched. Overwriting the slot needs no notice, since the entry
// points at it, and a slot that has become nil is a miss. Any other change that could alter a search empties the cache.
#ifndef TYCHO_VM_OBJECT_INDEX_CACHE_H
#define TYCHO_VM_OBJECT_INDEX_CACHE_H

#include "vm/object/state.h"

// An entry is at this index, until another takes that and moves it to a second place.
ALWAYS_INLINE size_t inherited_home(const Table *metatable, const String *key) {
    return ((uintptr_t)metatable >> 4 ^ (uintptr_t)key >> 3) % INHERITED_CACHE_SIZE;
}

ALWAYS_INLINE bool inherited_is_hit(const InheritedField *entry, const Table *metatable, const String *key) {
    return LIKELY(entry->metatable == metatable && entry->key == key) &&
           (LIKELY(!value_is_nil(entry->value)) || entry->value == &nil_value);
}

const Value *inherited_search(Vm *vm, Table *metatable, const String *key);

// Returns what a value with `metatable` inherits under the short string `key`, which is &nil_value if nothing; or NULL
// if the search meets an `__index` that is not a table. Never collects or raises.
ALWAYS_INLINE const Value *inherited_find(Vm *vm, Table *metatable, const String *key) {
    const InheritedField *entry = &vm->inherited[inherited_home(metatable, key)];
    return LIKELY(inherited_is_hit(entry, metatable, key)) ? entry->value : inherited_search(vm, metatable, key);
}

void inherited_clear(Vm *vm);

// Call it before `table` changes in a way that a search could notice.
ALWAYS_INLINE void inherited_note_change(Vm *vm, Object *table) {
    if (LIKELY(!(table->flags & FLAG_WATCHED))) return;
    table->flags &= (uint8_t)~FLAG_WATCHED;
    inherited_clear(vm);
}

#endif
