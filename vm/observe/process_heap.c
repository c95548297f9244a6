// See process_heap.h.
#include "vm/observe/process_heap.h"

#include "base/os.h"
#include "vm/heap/allocate.h"

// glibc gives the end of its heap back once twice the largest block that it has unmapped is free there, or 128 KiB at
// first. A collection often frees more, which the program then has to fault in again. mallopt would raise that limit
// too, but would stop it from rising further.
static void raise_trim_threshold(Heap *heap) {
    enum { BLOCK_BYTES = 512 * 1024 };
    void *block = heap_host_resize(heap, NULL, 0, BLOCK_BYTES);
    if (block != NULL) heap_host_resize(heap, block, BLOCK_BYTES, 0);
}

void process_heap_take_charge(lua_State *L) {
    Heap *heap = &L->vm->heap;
    heap->return_free_memory = os_return_free_memory;
    heap->ends_with_process = !os_malloc_is_checked();
    raise_trim_threshold(heap);
}

void process_heap_watch_allocators(const AllocatorWatcher *watcher) {
    heap_allocator_watcher = watcher;
}
