// The cache of inherited fields. See index_cache.h.
#include "vm/object/index_cache.h"

#include "base/hash.h"
#include "vm/object/table.h"

// A longer chain, which may be a loop, is left to the general path.
enum { MAX_CACHED_DEPTH = 32 };

ALWAYS_INLINE const Value *find_index_field(const Vm *vm, const Table *metatable) {
    uint32_t slot = metatable->shape->index_slot;
    if (LIKELY(slot != NO_SLOT)) return &metatable->fields[slot];
    if (!table_is_hash(vm, metatable)) return &nil_value;
    return slot_or_nil(table_find_hashed_string(metatable, vm->metamethod_keys[META_INDEX]));
}

// It does not follow from the first, so keys that share one place rarely share the other.
static size_t second_place(const Table *metatable, const String *key) {
    return (((uintptr_t)metatable + key->hash) * HASH_MULTIPLIER >> 32) % INHERITED_CACHE_SIZE;
}

static void store(Vm *vm, size_t index, InheritedField field) {
    if (vm->inherited[index].metatable == NULL) vm->inherited_used[vm->inherited_count++] = (uint16_t)index;
    vm->inherited[index] = field;
}

static NEVER_INLINE const Value *walk_and_store(Vm *vm, Table *metatable, const String *key) {
    const Value *found = &nil_value;
    Table *current = metatable;
    for (int depth = 0; current != NULL; depth++) {
        const Value *index = find_index_field(vm, current);
        if (index->tag != TAG_TABLE && !value_is_nil(index)) return NULL;
        if (depth == MAX_CACHED_DEPTH) return NULL;
        current->header.flags |= FLAG_WATCHED;
        if (value_is_nil(index)) break;
        Table *holder = index->as.table;
        holder->header.flags |= FLAG_WATCHED;
        const Value *slot = table_find_string(vm, holder, key);
        if (slot != NULL && !value_is_nil(slot)) {
            found = slot;
            break;
        }
        current = holder->metatable;
    }
    size_t home = inherited_home(metatable, key);
    InheritedField evicted = vm->inherited[home];
    if (evicted.metatable != NULL) store(vm, second_place(evicted.metatable, evicted.key), evicted);
    store(vm, home, (InheritedField){metatable, key, found});
    return found;
}

const Value *inherited_search(Vm *vm, Table *metatable, const String *key) {
    const InheritedField *entry = &vm->inherited[second_place(metatable, key)];
    return inherited_is_hit(entry, metatable, key) ? entry->value : walk_and_store(vm, metatable, key);
}

void inherited_clear(Vm *vm) {
    for (uint32_t index = 0; index < vm->inherited_count; index++)
        vm->inherited[vm->inherited_used[index]].metatable = NULL;
    vm->inherited_count = 0;
}
