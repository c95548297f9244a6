// Long lists of objects. See chunked_list.h.
#include "vm/heap/chunked_list.h"

#include "vm/heap/allocate.h"

#include <string.h>

enum { FIRST_CAPACITY = 16 };

static bool grow_directory(Heap *heap, ChunkedList *list) {
    size_t capacity = list->chunk_capacity == 0 ? 1 : 2 * list->chunk_capacity;
    Object ***chunks =
        heap_host_resize(heap, list->chunks, list->chunk_capacity * sizeof *chunks, capacity * sizeof *chunks);
    if (chunks == NULL) return false;
    list->chunks = chunks;
    list->chunk_capacity = capacity;
    return true;
}

bool chunked_list_grow(Heap *heap, ChunkedList *list) {
    size_t index = list->capacity / CHUNK_ITEMS;
    if (index == list->chunk_capacity && !grow_directory(heap, list)) return false;
    size_t old_items = list->capacity % CHUNK_ITEMS;
    size_t items = index > 0 ? CHUNK_ITEMS : old_items > 0 ? 2 * old_items : FIRST_CAPACITY;
    Object **chunk = heap_host_resize(heap, old_items > 0 ? list->chunks[index] : NULL, old_items * sizeof(Object *),
                                      items * sizeof(Object *));
    if (chunk == NULL) return false;
    list->chunks[index] = chunk;
    list->capacity += items - old_items;
    return true;
}

static void free_last_chunk(Heap *heap, ChunkedList *list) {
    size_t items = list->capacity < CHUNK_ITEMS ? list->capacity : CHUNK_ITEMS;
    list->capacity -= items;
    heap_host_resize(heap, list->chunks[list->capacity / CHUNK_ITEMS], items * sizeof(Object *), 0);
}

bool chunked_list_shrink(Heap *heap, ChunkedList *list, size_t needed) {
    if (list->capacity < 2 * (needed + CHUNK_ITEMS)) return false;
    free_last_chunk(heap, list);
    return true;
}

size_t chunked_list_drop_front(Heap *heap, ChunkedList *list, size_t count) {
    size_t chunk_count = count / CHUNK_ITEMS;
    if (chunk_count == 0) return 0;
    for (size_t index = 0; index < chunk_count; index++)
        heap_host_resize(heap, list->chunks[index], CHUNK_ITEMS * sizeof(Object *), 0);
    list->count -= chunk_count * CHUNK_ITEMS;
    list->capacity -= chunk_count * CHUNK_ITEMS;
    memmove(list->chunks, list->chunks + chunk_count, list->capacity / CHUNK_ITEMS * sizeof *list->chunks);
    return chunk_count * CHUNK_ITEMS;
}

void chunked_list_destroy(Heap *heap, ChunkedList *list) {
    while (list->capacity > 0) free_last_chunk(heap, list);
    if (list->chunks != NULL) heap_host_resize(heap, list->chunks, list->chunk_capacity * sizeof *list->chunks, 0);
    *list = (ChunkedList){0};
}
