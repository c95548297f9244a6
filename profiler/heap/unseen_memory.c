// See unseen_memory.h.
#include "profiler/heap/unseen_memory.h"

#include "base/os.h"
#include "base/resident.h"

enum {
    MIN_UNSEEN_BYTES = 16 << 20, // far above what the C library and the profiler take for themselves
    HEAP_SLACK = 3,              // free cells, and blocks that the allocator keeps
    BYTES_PER_SAMPLE = 256,      // in the recording, and in a profile of it
};

// Memory that a heap has given up may stay in the process, so each counts at its largest.
static _Atomic uint64_t open_heap_bytes;
static _Atomic uint64_t most_heap_bytes;

void unseen_memory_note_heap(uint64_t *most_bytes, uint64_t bytes) {
    if (bytes <= *most_bytes) return;
    uint64_t growth = bytes - *most_bytes;
    uint64_t sum = atomic_fetch_add(&open_heap_bytes, growth) + growth, most = most_heap_bytes;
    *most_bytes = bytes;
    while (sum > most && !atomic_compare_exchange_weak(&most_heap_bytes, &most, sum)) continue;
}

void unseen_memory_forget_heap(uint64_t most_bytes) {
    open_heap_bytes -= most_bytes;
}

uint64_t unseen_memory_estimate(const HeapRecording *recording) {
    if (os_malloc_is_checked()) return 0; // the checker's own memory is most of the process
    uint64_t resident_bytes = os_count_private_resident_bytes(), heap_bytes = most_heap_bytes;
    uint64_t own_bytes =
        ((uint64_t)recording->lua.slot_count + stack_table_count_entries(recording->lua.stacks)) * BYTES_PER_SAMPLE;
    bool is_far_larger = resident_bytes > HEAP_SLACK * heap_bytes + own_bytes + MIN_UNSEEN_BYTES;
    return is_far_larger ? resident_bytes - heap_bytes : 0;
}
