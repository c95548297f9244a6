// The allocation inspector: a callback once the VM has allocated so many bytes, and a notice when that cell goes.
//
// Thread: the VM thread. The callbacks run inside the allocator or the collector, so they may only read the stack.
// Invariant: it shares the collector's byte counter, so it adds nothing to an allocation that it does not sample.
#ifndef TYCHO_VM_OBSERVE_ALLOCATIONS_H
#define TYCHO_VM_OBSERVE_ALLOCATIONS_H

#include "vm/observe/heap_walk.h"
#include "vm/observe/observation.h"

#define NO_MORE_SAMPLES UINT64_MAX

typedef struct AllocationInspector {
    // `cell`, which is not filled in yet, took the total past the mark; this must set the next one. `L` is the running
    // thread, and `bytes` what the collector counts. Returns whether to report the cell's end.
    bool (*on_sample)(void *context, lua_State *L, const HeapCell *cell, size_t bytes);
    void (*on_free)(void *context, const HeapCell *cell);                     // its memory may be gone already
    void (*on_move)(void *context, const HeapCell *from, const HeapCell *to); // only bytecode moves
    // A collection has decided what is garbage, and later has freed all of that. The first may be left out.
    void (*on_marked)(void *context, bool is_minor);
    void (*on_swept)(void *context);
    // An object's external size has been set to `bytes`. Each is reported, since they are no part of the total that has
    // the mark. `cell` stands for it like a block of the object, in `on_free` and among the live samples; a change is a
    // free and then this. Returns whether to report the cell's end. It may be left out.
    bool (*on_external)(void *context, lua_State *L, const HeapCell *cell, uint64_t bytes, bool is_from_malloc);
} AllocationInspector;

// `inspector` must last until it is replaced. NULL removes it.
void observe_set_allocation_inspector(Observation *observation, const AllocationInspector *inspector, void *context);

// Hears of every allocation, beside the inspector. Either may be told of the end of a cell that only the other knows.
typedef struct AllocationTracker {
    void (*on_allocation)(void *context, lua_State *L, const HeapCell *cell, size_t bytes);
    void (*on_free)(void *context, const HeapCell *cell);
    void (*on_move)(void *context, const HeapCell *from, const HeapCell *to);
} AllocationTracker;

// `tracker` must last until it is replaced. NULL removes it.
void observe_set_allocation_tracker(Observation *observation, const AllocationTracker *tracker, void *context);

// All that the VM has ever allocated.
uint64_t observe_allocated_bytes(const Observation *observation);

// Sets the mark: the first allocation that takes that total past `total_bytes` is sampled.
void observe_sample_after(Observation *observation, uint64_t total_bytes);

// Visits the sampled objects and blocks that are live, as heap_walk.h means it and where that may be used. Returns
// false if there is no memory.
typedef void (*SampleVisitor)(const HeapCell *cell, void *context);
bool observe_visit_live_samples(lua_State *L, SampleVisitor visit, void *context);

// ---- How much is live, at more places than heap_walk.h may be used, and at a cost that garbage does not add to ----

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

// ---- External sizes: what the host says that tables and userdata hold outside the heap. They need no observation ----

typedef enum { DECLARED, DECLARED_TOO_MUCH, DECLARED_WITHOUT_MEMORY } Declaration;

// These take the index of a table or a full userdata, and that of a metatable. They can collect, but do not raise.
Declaration observe_set_external_size(lua_State *L, int index, uint64_t bytes, bool is_from_malloc);
Declaration observe_set_class_external_size(lua_State *L, int index, uint64_t bytes, bool is_from_malloc);

// These give 0 for a value, or an object, that has none.
uint64_t observe_external_size(lua_State *L, int index);
uint64_t heap_cell_external_bytes(lua_State *L, const HeapCell *cell);

// The sum for the state, with the garbage that has not been freed.
uint64_t observe_external_total(lua_State *L);

#endif
