// The cache of fields that are reached through `__index`. See index_cache.h.
#include "vm/object/index_cache.h"

#include "base/hash.h"
#include "vm/object/table.h"

#include <string.h>

// A longer chain, which may be a loop, is left to the general path.
enum { MAX_CACHED_DEPTH = 32 };

// The cache is half as large as a new state, so one that seldom inherits does without.
enum { SEARCHES_WITHOUT_CACHE = 1000 };

typedef struct IndexCache {
    IndexCacheEntry entries[INDEX_CACHE_SIZE];
    uint32_t used_count;
    uint16_t used[INDEX_CACHE_SIZE];
} IndexCache;

static const IndexCacheEntry no_entries[INDEX_CACHE_SIZE];

ALWAYS_INLINE const Value *find_index_field(const Vm *vm, const Table *metatable) {
    uint32_t slot = metatable->shape->index_slot;
    if (LIKELY(slot != NO_SLOT)) return &metatable->fields[slot];
    if (!table_is_hash(vm, metatable)) return &nil_value;
    return slot_or_nil(table_find_hashed_string(metatable, vm->metamethod_keys[META_INDEX]));
}

// It is independent of the first position, so keys that collide at one rarely collide at the other.
static size_t second_position(const Table *metatable, const String *key) {
    return (((uintptr_t)metatable + key->hash) * HASH_MULTIPLIER >> 32) % INDEX_CACHE_SIZE;
}

static void store(IndexCache *cache, size_t index, IndexCacheEntry field) {
    if (cache->entries[index].metatable == NULL) cache->used[cache->used_count++] = (uint16_t)index;
    cache->entries[index] = field;
}

static bool try_create(Vm *vm) {
    if (++vm->uncached_search_count < SEARCHES_WITHOUT_CACHE) return false;
    vm->uncached_search_count = 0;
    IndexCache *cache = heap_host_resize(&vm->heap, NULL, 0, sizeof(IndexCache));
    if (cache == NULL) return false;
    memset(cache, 0, sizeof *cache);
    vm->own_index_cache = cache;
    vm->index_cache = cache->entries;
    return true;
}

void index_cache_release(Vm *vm) {
    if (vm->own_index_cache != NULL) heap_host_resize(&vm->heap, vm->own_index_cache, sizeof(IndexCache), 0);
    vm->own_index_cache = NULL;
    vm->index_cache = no_entries;
}

static NEVER_INLINE const Value *walk_and_store(Vm *vm, Table *metatable, const String *key) {
    const Value *found = &nil_value;
    Table *current = metatable;
    for (int depth = 0; current != NULL; depth++) {
        const Value *index = find_index_field(vm, current);
        if (index->tag != TAG_TABLE && !value_is_nil(index)) return NULL;
        if (depth == MAX_CACHED_DEPTH) return NULL;
        current->header.flags |= FLAG_IN_INDEX_CACHE;
        if (value_is_nil(index)) break;
        Table *holder = index->as.table;
        holder->header.flags |= FLAG_IN_INDEX_CACHE;
        const Value *slot = table_find_string(vm, holder, key);
        if (slot != NULL && !value_is_nil(slot)) {
            found = slot;
            break;
        }
        current = holder->metatable;
    }
    if (UNLIKELY(vm->own_index_cache == NULL) && !try_create(vm)) return found;
    size_t home = index_cache_first_position(metatable, key);
    IndexCacheEntry evicted = vm->index_cache[home];
    if (evicted.metatable != NULL) store(vm->own_index_cache, second_position(evicted.metatable, evicted.key), evicted);
    store(vm->own_index_cache, home, (IndexCacheEntry){metatable, key, found});
    return found;
}

const Value *index_cache_search(Vm *vm, Table *metatable, const String *key) {
    const IndexCacheEntry *entry = &vm->index_cache[second_position(metatable, key)];
    return index_cache_is_hit(entry, metatable, key) ? entry->value : walk_and_store(vm, metatable, key);
}

const Value *index_cache_fill_cell(Vm *vm, IndexCell *cell, Table *metatable) {
    const Value *found = index_cache_find(vm, metatable, cell->key);
    if (found == NULL) return NULL;
    *cell = (IndexCell){(uintptr_t)metatable, found, cell->key, vm->index_cells};
    vm->index_cells = cell;
    return found;
}

void index_cache_clear(Vm *vm) {
    for (; vm->index_cells != NULL; vm->index_cells = vm->index_cells->next)
        vm->index_cells->metatable = EMPTY_INDEX_CELL;
    IndexCache *cache = vm->own_index_cache;
    if (cache == NULL) return;
    for (uint32_t index = 0; index < cache->used_count; index++) cache->entries[cache->used[index]].metatable = NULL;
    cache->used_count = 0;
}
