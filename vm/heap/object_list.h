// The collector's work lists. They grow from the host's allocator, which may refuse.
#ifndef TYCHO_VM_HEAP_OBJECT_LIST_H
#define TYCHO_VM_HEAP_OBJECT_LIST_H

#include "vm/heap/heap.h"

bool object_list_reserve(Heap *heap, ObjectList *list, size_t capacity);

ALWAYS_INLINE bool object_list_push(Heap *heap, ObjectList *list, Object *object) {
    if (UNLIKELY(list->count == list->capacity) && !object_list_reserve(heap, list, list->count + 1)) return false;
    list->items[list->count++] = object;
    return true;
}

// Gives back the room of a list that is far larger than `needed`, which is at least its count.
void object_list_shrink(Heap *heap, ObjectList *list, size_t needed);

void object_list_destroy(Heap *heap, ObjectList *list);

#endif
