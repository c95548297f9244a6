// Finds which of many ranges of code holds an address.
//
// Thread: one at a time.
#ifndef TYCHO_PROFILER_SYMBOLS_RANGES_H
#define TYCHO_PROFILER_SYMBOLS_RANGES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Range {
    uint32_t start;
    uint32_t end;
    uint32_t item; // the user's number for it
} Range;

// An empty one is all zeros.
typedef struct Ranges {
    Range *ranges;
    uint32_t count;
    uint32_t capacity;
    bool is_sorted;
} Ranges;

// Returns false if there is no memory. A range that is empty, or is past what a CodeAddress holds, is passed over.
bool ranges_add(Ranges *ranges, uint64_t start, uint64_t end, uint32_t item);
void ranges_clear(Ranges *ranges);

// Returns the one that starts last of those that hold `address`, or NULL. Others with its start come just before it.
const Range *ranges_find(Ranges *ranges, uint32_t address);

#endif
