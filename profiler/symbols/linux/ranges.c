// See ranges.h.
#include "profiler/symbols/ranges.h"

#include "base/grow.h"

// Ranges seldom nest, and then only a few lie inside another.
enum { MAX_NESTED = 32 };

bool ranges_add(Ranges *ranges, uint64_t start, uint64_t end, uint32_t item) {
    if (start >= end || end > UINT32_MAX) return true;
    Range *grown = grow_array(ranges->ranges, ranges->count, &ranges->capacity, sizeof *grown);
    if (grown == NULL) return false;
    ranges->ranges = grown;
    ranges->ranges[ranges->count++] = (Range){(uint32_t)start, (uint32_t)end, item};
    ranges->is_sorted = false;
    return true;
}

void ranges_clear(Ranges *ranges) {
    free(ranges->ranges);
    *ranges = (Ranges){0};
}

static int compare(const void *left_range, const void *right_range) {
    const Range *left = left_range, *right = right_range;
    if (left->start != right->start) return left->start < right->start ? -1 : 1;
    return (left->item < right->item) - (left->item > right->item);
}

const Range *ranges_find(Ranges *ranges, uint32_t address) {
    if (ranges->count == 0) return NULL;
    if (!ranges->is_sorted) qsort(ranges->ranges, ranges->count, sizeof(Range), compare);
    ranges->is_sorted = true;
    uint32_t low = 0, high = ranges->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ranges->ranges[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (uint32_t back = 1; back <= low && back <= MAX_NESTED; back++) {
        if (address < ranges->ranges[low - back].end) return &ranges->ranges[low - back];
    }
    return NULL;
}
