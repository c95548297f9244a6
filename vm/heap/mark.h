// Marking: finding what is reachable. Nothing here collects, raises or runs Lua code.
#ifndef TYCHO_VM_HEAP_MARK_H
#define TYCHO_VM_HEAP_MARK_H

#include "vm/heap/barrier.h"
#include "vm/heap/object_list.h"

// Makes `object` gray and lists it. If the list cannot grow, the end of marking searches the heap for it instead.
ALWAYS_INLINE void mark_defer(Heap *heap, ObjectList *list, Object *object) {
    object->color = COLOR_GRAY;
    if (UNLIKELY(!object_list_push(heap, list, object))) heap->gray_overflowed = true;
}

ALWAYS_INLINE void mark_object(Heap *heap, Object *object) {
    if (!object_is_white(object)) return;
    if (object->tag <= TAG_LONG_STRING) {
        object->color = COLOR_BLACK;
        heap->marked_bytes += sizeof(String) + ((String *)object)->length;
    } else {
        mark_defer(heap, &heap->gray, object);
    }
}

ALWAYS_INLINE void mark_value(Heap *heap, const Value *value) {
    if (value_is_object(value)) mark_object(heap, value->as.object);
}

// Begins a cycle.
void mark_roots(Vm *vm);

// Scans gray objects for about `work` slots. Returns true if none is left.
bool mark_some(Vm *vm, size_t work);

// Scans until no object is gray.
void mark_drain(Vm *vm);

// Ends marking in one go: rescans what may have changed, settles weak tables and finalizers, and swaps the whites.
// In a minor collection, the black objects are the old ones.
void mark_finish(Vm *vm, bool is_minor);

#endif
