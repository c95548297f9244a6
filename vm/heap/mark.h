// Marking: finding what is reachable. Nothing here collects, raises or runs Lua code.
#ifndef TYCHO_VM_HEAP_MARK_H
#define TYCHO_VM_HEAP_MARK_H

#include "vm/heap/barrier.h"
#include "vm/heap/object_list.h"
#include "vm/object/table.h"

// Makes `object` gray and lists it. If the list cannot grow, the end of marking searches the heap for it instead.
// Until that search it is not asked to grow again, since each refusal can take system calls.
ALWAYS_INLINE void mark_defer(Heap *heap, ObjectList *list, Object *object) {
    object->color = COLOR_GRAY;
    if (UNLIKELY(list->count == list->capacity) && heap->gray_overflowed) return;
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

// These two return the work done.
ALWAYS_INLINE size_t mark_values(Heap *heap, const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++) mark_value(heap, &values[index]);
    return count;
}

ALWAYS_INLINE size_t mark_nodes(Heap *heap, Node *nodes, size_t count) {
    for (Node *node = nodes, *end = node + count; node < end; node++) {
        if (value_is_nil(&node->value)) {
            node_forget_key(node);
            continue;
        }
        if (tag_is_object(node->value.key_tag)) mark_object(heap, node->key.object);
        mark_value(heap, &node->value);
    }
    return 2 * count;
}

// Marks in one go, settles weak tables and finalizers, and swaps the whites. In a minor collection, the black objects
// are the old ones; otherwise there are none.
void mark_all(Vm *vm, bool is_minor);

// The same in steps of about `work` slots, or a small multiple. The step that ends marking returns true.
void mark_begin(Vm *vm);
bool mark_step(Vm *vm, size_t work);

// The part of a step that never ends marking. Returns true if it has run out of things to do.
bool mark_in_slices(Vm *vm, size_t work);

// Forgets the cycle in progress, and the remembered set. The caller then makes every object white.
void mark_abandon(Vm *vm);

// For the atomic phase. The first scans gray objects for about `work` slots, and returns the work done. The second
// scans until no object is gray.
size_t mark_some(Vm *vm, size_t work);
void mark_drain(Vm *vm);

// These give back the room of the work lists: most of it between cycles, or all.
void mark_shrink_lists(Heap *heap);
void mark_destroy_lists(Heap *heap);

#endif
