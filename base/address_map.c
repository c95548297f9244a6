// Open addressing with linear probing. A removal closes its gap, so endless churn leaves no tombstones behind.
#include "base/address_map.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

void address_map_clear(AddressMap *map) {
    free(map->keys);
    free(map->values);
    *map = (AddressMap){0};
}

static void insert_new(AddressMap *map, uintptr_t key, uint32_t value) {
    size_t slot = address_map_home(map, key);
    while (map->keys[slot] != 0) slot = (slot + 1) & (map->capacity - 1);
    map->keys[slot] = key;
    map->values[slot] = value;
    map->count++;
}

static bool grow(AddressMap *map) {
    size_t capacity = map->capacity == 0 ? FIRST_CAPACITY : map->capacity * 2;
    AddressMap grown = {calloc(capacity, sizeof(uintptr_t)), malloc(capacity * sizeof(uint32_t)), capacity, 0};
    if (grown.keys == NULL || grown.values == NULL) {
        address_map_clear(&grown);
        return false;
    }
    for (size_t slot = 0; slot < map->capacity; slot++) {
        if (map->keys[slot] != 0) insert_new(&grown, map->keys[slot], map->values[slot]);
    }
    AddressMap old = *map;
    *map = grown;
    address_map_clear(&old);
    return true;
}

bool address_map_put(AddressMap *map, uintptr_t key, uint32_t value) {
    uint32_t *existing = address_map_find(map, key);
    if (existing != NULL) {
        *existing = value;
        return true;
    }
    if (map->count >= map->capacity / 4 * 3 && !grow(map)) return false;
    insert_new(map, key, value);
    return true;
}

bool address_map_take(AddressMap *map, uintptr_t key, uint32_t *out_value) {
    const uint32_t *found = address_map_find(map, key);
    if (found == NULL) return false;
    *out_value = *found;

    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(found - map->values);
    for (size_t slot = (gap + 1) & mask; map->keys[slot] != 0; slot = (slot + 1) & mask) {
        // An entry may move back into the gap only if its probe passes through there.
        size_t probe_length = (slot - address_map_home(map, map->keys[slot])) & mask;
        if (probe_length < ((slot - gap) & mask)) continue;
        map->keys[gap] = map->keys[slot];
        map->values[gap] = map->values[slot];
        gap = slot;
    }
    map->keys[gap] = 0;
    map->count--;
    return true;
}
