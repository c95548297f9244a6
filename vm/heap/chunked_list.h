// Lists of objects that may reach millions while the program runs. They grow from the host's allocator a chunk at a
// time. A short list has one chunk, which doubles until it has the full size.
#ifndef TYCHO_VM_HEAP_CHUNKED_LIST_H
#define TYCHO_VM_HEAP_CHUNKED_LIST_H

#include "vm/heap/heap.h"

enum { CHUNK_ITEMS = 1024 };

ALWAYS_INLINE Object **chunked_list_at(const ChunkedList *list, size_t index) {
    return &list->chunks[index / CHUNK_ITEMS][index % CHUNK_ITEMS];
}

// Adds to the capacity. Fails if the host has no memory.
bool chunked_list_grow(Heap *heap, ChunkedList *list);

ALWAYS_INLINE bool chunked_list_reserve(Heap *heap, ChunkedList *list, size_t capacity) {
    while (UNLIKELY(list->capacity < capacity)) {
        if (!chunked_list_grow(heap, list)) return false;
    }
    return true;
}

// Frees the last chunk if the list is far larger than `needed`, which is at least its count. Returns whether it did.
bool chunked_list_shrink(Heap *heap, ChunkedList *list, size_t needed);

// Frees the chunks that hold none but the first `count` items. Returns how many items have gone.
size_t chunked_list_drop_front(Heap *heap, ChunkedList *list, size_t count);

void chunked_list_destroy(Heap *heap, ChunkedList *list);

#endif
