// Decides which objects are live, by a mark of its own that leaves the collector's colors alone. It serves
// heap_walk.h and allocations.h.
//
// Invariant: FLAG_VISITED is set on exactly the live objects between heap_walk_begin and heap_walk_end, and else on
// none.
#include "vm/observe/heap_walk.h"

#include "base/address_map.h"
#include "base/grow.h"
#include "vm/heap/allocate.h"
#include "vm/heap/pages.h"
#include "vm/object/external.h"
#include "vm/object/frame.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/object/userdata.h"
#include "vm/observe/allocations.h"

enum { NO_WAITER = 0 };

// The target of an edge whose condition has not been reached yet.
typedef struct Waiter {
    const HeapCell *target;
    uint32_t next; // for the same condition
} Waiter;

// For a measurement. Unmarking by a pass over the whole heap would cost far more than the mark where most is garbage,
// so while the live objects are few, they are listed.
typedef struct Tally {
    LiveHeap live;
    const HeapCell **objects;
    uint32_t count;
    uint32_t capacity;
    uint64_t max_count; // 0 once some have been left out
} Tally;

typedef struct Marker {
    lua_State *L;
    SampleVisitor visit_sample; // or NULL
    void *sample_context;
    Tally *tally; // or NULL
    bool is_out_of_memory;
    const HeapCell **pending; // marked, but with edges still to follow
    uint32_t pending_count;
    uint32_t pending_capacity;
    // Reaching a cell finds its waiters at once, so that a long chain of weak keys takes linear time.
    AddressMap first_waiters;
    Waiter *waiters; // numbered from 1
    uint32_t waiter_count;
    uint32_t waiter_capacity;
} Marker;

static void report_if_sampled(const HeapCell *cell, size_t bytes, void *context) {
    const Marker *marker = context;
    if (marker->tally != NULL) marker->tally->live.bytes += bytes;
    if ((cell->flags & FLAG_SAMPLED) && marker->visit_sample != NULL)
        marker->visit_sample(cell, marker->sample_context);
}

// The scan of a large table goes on after a failure, and each request that is refused takes system calls.
static NEVER_INLINE bool grow_pending(Marker *marker) {
    if (marker->is_out_of_memory) return false;
    const HeapCell **pending = (const HeapCell **)grow_array((void *)marker->pending, marker->pending_count,
                                                             &marker->pending_capacity, sizeof(HeapCell *));
    if (pending != NULL) marker->pending = pending;
    if (pending == NULL) marker->is_out_of_memory = true;
    return pending != NULL;
}

static size_t count_requested_bytes(const Object *object) {
    switch (object->tag) {
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING: return sizeof(String) + ((const String *)object)->length + 1;
    case TAG_TABLE: return table_bytes(object->extra);
    case TAG_LUA_CLOSURE: return sizeof(LuaClosure) + object->extra * sizeof(Upvalue *);
    case TAG_C_CLOSURE: return sizeof(CClosure) + object->extra * sizeof(Value);
    case TAG_USERDATA: {
        const Userdata *userdata = (const Userdata *)object;
        return sizeof(Userdata) + userdata->value_count * sizeof(Value) + userdata->size;
    }
    case TAG_THREAD: return sizeof(Thread);
    case TAG_PROTOTYPE: return sizeof(Prototype);
    case TAG_UPVALUE: return sizeof(Upvalue);
    case TAG_SHAPE: return sizeof(Shape);
    default: return sizeof(KeyList) + ((const KeyList *)object)->capacity * sizeof(String *);
    }
}

static void add_object_bytes(LiveHeap *live, const Heap *heap, const HeapCell *object) {
    size_t bytes = count_requested_bytes(object);
    bool is_userdata = object->tag == TAG_USERDATA;
    if (bytes <= (is_userdata ? heap->max_userdata_cell_bytes : heap->max_cell_bytes)) {
        if (is_userdata) bytes = (bytes + USERDATA_ALIGNMENT - 1) / USERDATA_ALIGNMENT * USERDATA_ALIGNMENT;
        bytes = size_class_bytes[size_class_of(bytes)];
    }
    live->bytes += bytes;
    if (is_userdata || object->tag <= TAG_LONG_STRING) live->text_bytes += bytes;
}

static void add_to_tally(Tally *tally, const Heap *heap, const HeapCell *cell) {
    add_object_bytes(&tally->live, heap, cell);
    const HeapCell **objects = NULL;
    if (tally->count < tally->max_count)
        objects = (const HeapCell **)grow_array((void *)tally->objects, tally->count, &tally->capacity, sizeof cell);
    if (objects == NULL) {
        tally->max_count = 0;
        return;
    }
    tally->objects = objects;
    objects[tally->count++] = cell;
}

ALWAYS_INLINE void mark(Marker *marker, const HeapCell *cell) {
    if (heap_cell_is_live(cell)) return;
    ((Object *)cell)->flags |= FLAG_VISITED;
    if (UNLIKELY(cell->flags & FLAG_SAMPLED)) report_if_sampled(cell, 0, marker);
    if (marker->tally != NULL) add_to_tally(marker->tally, &marker->L->vm->heap, cell);
    if (cell->tag <= TAG_LONG_STRING) return;
    if (UNLIKELY(marker->pending_count == marker->pending_capacity) && !grow_pending(marker)) return;
    marker->pending[marker->pending_count++] = cell;
}

static void wait_for(Marker *marker, const HeapCell *condition, const HeapCell *target) {
    Waiter *waiters = grow_array(marker->waiters, marker->waiter_count, &marker->waiter_capacity, sizeof(Waiter));
    if (waiters == NULL) {
        marker->is_out_of_memory = true;
        return;
    }
    marker->waiters = waiters;
    const uint32_t *first = address_map_find(&marker->first_waiters, (uintptr_t)condition);
    waiters[marker->waiter_count++] = (Waiter){target, first != NULL ? *first : NO_WAITER};
    if (!address_map_put(&marker->first_waiters, (uintptr_t)condition, marker->waiter_count)) {
        marker->is_out_of_memory = true;
    }
}

static void release_waiters(Marker *marker, const HeapCell *condition) {
    uint32_t number = NO_WAITER;
    if (marker->waiters == NULL || !address_map_take(&marker->first_waiters, (uintptr_t)condition, &number)) return;
    for (; number != NO_WAITER; number = marker->waiters[number - 1].next) {
        mark(marker, marker->waiters[number - 1].target);
    }
}

static void follow_edge(const HeapEdge *edge, void *context) {
    Marker *marker = context;
    if (edge->condition != NULL ? heap_cell_is_live(edge->condition) : !edge->is_weak) {
        mark(marker, edge->target);
    } else if (edge->condition != NULL && !heap_cell_is_live(edge->target)) {
        wait_for(marker, edge->condition, edge->target);
    }
}

ALWAYS_INLINE void mark_values(Marker *marker, const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (value_is_object(&values[index])) mark(marker, values[index].as.object);
    }
}

// Most of a heap is tables like this, and naming their edges would take several times as long as following them.
ALWAYS_INLINE void scan_strong_table(Marker *marker, const Table *table) {
    mark(marker, &table->shape->header);
    if (table->metatable != NULL) mark(marker, &table->metatable->header);
    mark_values(marker, table->array, table->array_capacity);
    mark_values(marker, table->fields, table->shape->count);
    for (size_t index = table_node_count(marker->L->vm, table); index-- > 0;) {
        const Node *node = &table->nodes[index];
        if (value_is_nil(&node->value)) continue;
        if (tag_is_object(node->value.key_tag)) mark(marker, node->key.object);
        mark_values(marker, &node->value, 1);
    }
}

ALWAYS_INLINE void scan(Marker *marker, const HeapCell *cell) {
    const Table *table = (const Table *)cell;
    bool may_own_blocks = true;
    if (cell->tag == TAG_TABLE && metatable_find(marker->L->vm, table->metatable, META_MODE) == NULL) {
        scan_strong_table(marker, table);
        may_own_blocks = table_may_own_blocks(table);
    } else {
        heap_walk_edges(marker->L, cell, follow_edge, marker);
    }
    if (marker->visit_sample == NULL) return;
    if (may_own_blocks) heap_walk_blocks(marker->L, cell, report_if_sampled, marker);
    const ExternalSize *external = external_find(&marker->L->vm->heap, cell);
    if (external != NULL) report_if_sampled(&external->header, 0, marker);
}

static bool mark_all(lua_State *L, SampleVisitor visit_sample, void *sample_context, Tally *tally) {
    Marker marker = {.L = L, .visit_sample = visit_sample, .sample_context = sample_context, .tally = tally};
    heap_walk_roots(L, follow_edge, &marker);
    heap_walk_internal_roots(L, follow_edge, &marker);
    heap_walk_blocks(L, NULL, report_if_sampled, &marker);
    while (marker.pending_count > 0 && !marker.is_out_of_memory) {
        const HeapCell *cell = marker.pending[--marker.pending_count];
        if (UNLIKELY(marker.first_waiters.count > 0)) release_waiters(&marker, cell);
        scan(&marker, cell);
    }
    free((void *)marker.pending);
    free(marker.waiters);
    address_map_clear(&marker.first_waiters);
    if (marker.is_out_of_memory) heap_walk_end(L);
    return !marker.is_out_of_memory;
}

bool heap_walk_begin(lua_State *L) {
    return mark_all(L, NULL, NULL, NULL);
}

bool observe_visit_live_samples(lua_State *L, SampleVisitor visit, void *context) {
    if (!mark_all(L, visit, context, NULL)) return false;
    heap_walk_end(L);
    return true;
}

bool observe_measure_live_heap(lua_State *L, SampleVisitor visit, void *context, LiveHeap *out) {
    enum { HEAP_BYTES_PER_LISTED_OBJECT = 512 };
    Tally tally = {.live.bytes = sizeof(Vm) - sizeof(Thread),
                   .max_count = heap_used_bytes(&L->vm->heap) / HEAP_BYTES_PER_LISTED_OBJECT};
    bool succeeded = mark_all(L, visit, context, &tally);
    if (succeeded && tally.max_count == 0) heap_walk_end(L);
    for (uint32_t index = 0; tally.max_count > 0 && index < tally.count; index++)
        ((Object *)tally.objects[index])->flags &= (uint8_t)~FLAG_VISITED;
    free((void *)tally.objects);
    *out = tally.live;
    return succeeded;
}

// The interpreter sets the top only for what can collect. Every slot of a stack is safe to read, since the collector
// clears those that it does not mark.
bool observe_measure_live_heap_in_poll(lua_State *L, SampleVisitor visit, void *context, LiveHeap *out) {
    Value *top = L->top;
    if (L->base[-1].tag == TAG_LUA_CLOSURE) L->top = frame_end(L->base);
    bool succeeded = observe_measure_live_heap(L, visit, context, out);
    L->top = top;
    return succeeded;
}

typedef struct LiveWalk {
    CellVisitor visit;
    void *context;
} LiveWalk;

static void visit_if_live(Object *object, size_t bytes, void *context) {
    const LiveWalk *walk = context;
    if (heap_cell_is_live(object)) walk->visit(object, bytes, walk->context);
}

void heap_walk_objects(lua_State *L, CellVisitor visit, void *context) {
    // The main thread is part of the VM's own allocation, so it stands for all of that.
    visit(&L->vm->main_thread.header, sizeof(Vm), context);
    heap_for_each_object(L->vm, visit_if_live, &(LiveWalk){visit, context});
}

static void unmark(Object *object, size_t bytes, void *context) {
    (void)bytes, (void)context;
    object->flags &= (uint8_t)~FLAG_VISITED;
}

void heap_walk_end(lua_State *L) {
    unmark(&L->vm->main_thread.header, 0, NULL);
    heap_for_each_object(L->vm, unmark, NULL);
}

bool heap_cell_is_live(const HeapCell *cell) {
    return (cell->flags & FLAG_VISITED) != 0;
}
