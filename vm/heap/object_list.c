// The collector's work lists. See object_list.h.
#include "vm/heap/object_list.h"

#include "vm/heap/allocate.h"

enum { FIRST_CAPACITY = 16, KEPT_CAPACITY = 1024 };

static bool resize(Heap *heap, ObjectList *list, size_t capacity) {
    Object **items =
        heap_host_resize(heap, list->items, list->capacity * sizeof(Object *), capacity * sizeof(Object *));
    if (items == NULL) return false;
    list->items = items;
    list->capacity = capacity;
    return true;
}

bool object_list_reserve(Heap *heap, ObjectList *list, size_t capacity) {
    if (capacity <= list->capacity) return true;
    size_t doubled = list->capacity == 0 ? FIRST_CAPACITY : 2 * list->capacity;
    return resize(heap, list, capacity > doubled ? capacity : doubled);
}

void object_list_shrink(Heap *heap, ObjectList *list, size_t needed) {
    size_t capacity = 2 * needed > KEPT_CAPACITY ? 2 * needed : KEPT_CAPACITY;
    if (list->capacity > 2 * capacity) resize(heap, list, capacity);
}

void object_list_destroy(Heap *heap, ObjectList *list) {
    if (list->items != NULL) heap_host_resize(heap, list->items, list->capacity * sizeof(Object *), 0);
    *list = (ObjectList){0};
}
