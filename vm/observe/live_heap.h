// How much of the heap is live, at more places than heap_walk.h may be used, and at a cost that garbage does not add
// to.
//
// Thread: the VM thread.
// Invariant: as in heap_walk.h, the collector does just what it would have done.
#ifndef TYCHO_VM_OBSERVE_LIVE_HEAP_H
#define TYCHO_VM_OBSERVE_LIVE_HEAP_H

#include "vm/observe/allocations.h"

typedef struct LiveHeap {
    uint64_t bytes;      // of objects and blocks, as the collector counts them
    uint64_t text_bytes; // the part in strings and userdata, which a mark does not have to read
} LiveHeap;

// What the collector counts now, garbage included.
uint64_t observe_used_bytes(const Observation *observation);

// False while the state is being made or closed.
bool observe_has_whole_heap(const Observation *observation);

// As observe_visit_live_samples. It may also be called in the inspector's `on_swept`, and while the collector is not at
// work, in its `on_sample`. Returns false if there is no memory.
bool observe_measure_live_heap(lua_State *L, SampleVisitor visit, void *context, LiveHeap *out);

// The same in the answer to a request for a sample, unless `is_collecting`.
bool observe_measure_live_heap_in_poll(lua_State *L, SampleVisitor visit, void *context, LiveHeap *out);

bool observe_is_collecting(const Observation *observation);

// For heap_live.c: adds an object, without its blocks.
struct Heap;
void live_heap_add_object(LiveHeap *live, const struct Heap *heap, const HeapCell *object);

#endif
