// Objects with a __gc metamethod. The collector only queues them; vm/execute/cleanup.h calls them.
//
// Once marking has found all that is reachable, a cycle queues the rest in three passes, each a slice at a time:
//   - QUEUE_SEPARATE moves the unreached objects from the list to the queue. None is marked yet, as it may hold
//   another.
//   - QUEUE_REVERSE puts the latest first, and marks those that a finalizer listed, which may live for ever.
//   - QUEUE_MARK marks the others.
#ifndef TYCHO_VM_HEAP_FINALIZER_H
#define TYCHO_VM_HEAP_FINALIZER_H

#include "vm/object/state.h"

// Lists a rooted table or userdata that is being given `metatable`, if that has a __gc. Can collect and raise.
void finalizers_consider(lua_State *L, Object *object, const Table *metatable);

// These mark what earlier cycles have queued, a slice at a time.
void finalizers_begin_marking(Heap *heap);
void finalizers_mark_slice(Heap *heap);

// The caller scans what each slice has marked before it asks for the next.
void finalizers_begin_queuing(Heap *heap, bool is_minor);
void finalizers_queue_slice(Heap *heap);

// Does any slices that are left, and lets the queued objects be called.
void finalizers_end_queuing(Heap *heap);

// Queues every listed object, as the state closes.
void finalizers_queue_all(Heap *heap);

// Takes the next pending object off the queue.
Object *finalizers_take_next(Heap *heap);

// Gives back some of the lists' spare room. Returns false if there is none.
bool finalizers_shrink(Heap *heap);

void finalizers_destroy(Heap *heap);

ALWAYS_INLINE bool finalizers_wait_for_marking(const Heap *heap) {
    return heap->finalizers.next_to_mark < heap->finalizers.ready_count;
}
ALWAYS_INLINE bool finalizers_are_being_queued(const Heap *heap) {
    return heap->finalizers.stage != QUEUE_NOT_STARTED && heap->finalizers.stage != QUEUE_DONE;
}
ALWAYS_INLINE bool finalizers_have_queued(const Heap *heap) {
    return heap->finalizers.ready_count < heap->finalizers.queue.count;
}
ALWAYS_INLINE bool finalizers_are_pending(const Heap *heap) {
    return heap->finalizers.next_to_call < heap->finalizers.ready_count;
}

#endif
