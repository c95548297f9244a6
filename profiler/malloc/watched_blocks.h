// The sampled blocks that have not been freed. Every free asks about its block, so two filters, which need no lock,
// answer for nearly all that were not sampled.
//
// Thread: any. Those functions that take the lock are for a thread whose ThreadSampler is busy, as they call free.
// Invariant: a filter's counter is the number of watched blocks that hash to it, or has stuck at a higher value.
#ifndef TYCHO_PROFILER_MALLOC_WATCHED_BLOCKS_H
#define TYCHO_PROFILER_MALLOC_WATCHED_BLOCKS_H

#include "base/portable.h"
#include "profiler/malloc/malloc_sampler.h"

#include <stdatomic.h>

enum { SMALL_FILTER_BITS = 16 };

// A bit for each counter that is not 0.
extern _Atomic uint64_t watched_blocks_small_filter[(1 << SMALL_FILTER_BITS) / 64]
    __attribute__((visibility("hidden")));

// Blocks that are near each other have counters that are, so a program's frees touch few lines of the cache. The higher
// bits spread blocks that all start a page.
ALWAYS_INLINE size_t watched_blocks_small_index(uintptr_t address) {
    return ((address >> 6) + (address >> 17)) & ((1 << SMALL_FILTER_BITS) - 1);
}

// These two ask the filters: one that stays in the processor's cache, and a larger one. A no is certain.
ALWAYS_INLINE bool watched_blocks_may_hold(const void *block) {
    size_t index = watched_blocks_small_index((uintptr_t)block);
    return atomic_load_explicit(&watched_blocks_small_filter[index / 64], memory_order_relaxed) >> index % 64 & 1;
}

bool watched_blocks_likely_hold(const void *block);

MallocBlockId watched_blocks_make_id(const void *block);

// Returns false if there is no memory, or if the set is closed.
bool watched_blocks_add(const void *block, MallocBlockId id);

// Removes a block and gives its id, or 0 if it was not there.
MallocBlockId watched_blocks_take(const void *block);

// Closing the set empties it.
void watched_blocks_set_open(bool is_open);

// Keep the ids of freed blocks that the listener cannot be told of yet. The first returns false if there is no memory,
// and the second gives 0 when none is left.
bool watched_blocks_defer(MallocBlockId id);
MallocBlockId watched_blocks_take_deferred(void);
bool watched_blocks_has_deferred(void);

// The lock is not held across fork, which no free may wait for.
void watched_blocks_reset_in_child(void);

#endif
