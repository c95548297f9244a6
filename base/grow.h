// Growing an array in memory from malloc, one item at a time.
#ifndef TYCHO_BASE_GROW_H
#define TYCHO_BASE_GROW_H

#include <stdint.h>
#include <stdlib.h>

// Returns `items`, perhaps moved, with room for one more than `count`; or NULL, having changed nothing.
static inline void *grow_array(void *items, uint32_t count, uint32_t *capacity, size_t item_bytes) {
    enum { FIRST_CAPACITY = 16 };
    if (count < *capacity) return items;
    if (*capacity > UINT32_MAX / 2) return NULL;
    uint32_t wanted = *capacity == 0 ? FIRST_CAPACITY : *capacity * 2;
    void *grown = realloc(items, wanted * item_bytes);
    if (grown != NULL) *capacity = wanted;
    return grown;
}

#endif
