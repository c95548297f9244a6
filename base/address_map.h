// A hash map from addresses to 32-bit numbers, for what observers note about the heap without touching it.
//
// Thread: one at a time.
// Invariants: its memory comes from malloc, never from the VM. The address 0 is not a key.
#ifndef TYCHO_BASE_ADDRESS_MAP_H
#define TYCHO_BASE_ADDRESS_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An empty one is all zeros.
typedef struct AddressMap {
    uintptr_t *keys; // 0 marks a free slot
    uint32_t *values;
    size_t capacity; // 0, or a power of two
    size_t count;
} AddressMap;

// Frees the map's memory, and leaves it empty.
void address_map_clear(AddressMap *map);

// Adds `key`, or replaces its value. Returns false, having changed nothing, if there is no memory.
bool address_map_put(AddressMap *map, uintptr_t key, uint32_t value);

// Removes `key` and gives its value. Returns false if it was not there.
bool address_map_take(AddressMap *map, uintptr_t key, uint32_t *out_value);

// A product carries bits only upwards, so the high half of a packed key is folded down first.
static inline size_t address_map_home(const AddressMap *map, uintptr_t key) {
    return (size_t)(((uint64_t)key ^ key >> 32) * 0x9E3779B97F4A7C15U >> 32) & (map->capacity - 1);
}

// Returns where the value of `key` is kept until the map next changes, or NULL.
static inline uint32_t *address_map_find(const AddressMap *map, uintptr_t key) {
    if (map->count == 0) return NULL;
    for (size_t slot = address_map_home(map, key); map->keys[slot] != 0; slot = (slot + 1) & (map->capacity - 1)) {
        if (map->keys[slot] == key) return &map->values[slot];
    }
    return NULL;
}

#endif
