// Objects with a __gc metamethod. The collector only queues them; vm/execute/cleanup.h calls them.
#ifndef TYCHO_VM_HEAP_FINALIZER_H
#define TYCHO_VM_HEAP_FINALIZER_H

#include "vm/object/state.h"

// Lists a rooted table or userdata that is being given `metatable`, if that has a __gc. Can collect and raise.
void finalizers_consider(lua_State *L, Object *object, const Table *metatable);

// Queues the listed objects that marking did not reach, latest first. Returns whether there were any.
bool finalizers_separate(Heap *heap, bool is_minor);

// Queues every listed object, as the state closes.
void finalizers_queue_all(Heap *heap);

// These mark the queued objects: all, or those that a finalizer listed.
void finalizers_mark_pending(Heap *heap);
void finalizers_mark_relisted(Heap *heap);

ALWAYS_INLINE bool finalizers_are_pending(const Heap *heap) {
    return heap->next_to_finalize < heap->to_finalize.count;
}

#endif
