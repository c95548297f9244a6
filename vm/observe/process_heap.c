// See process_heap.h.
#include "vm/observe/process_heap.h"

#include "base/os.h"
#include "vm/heap/allocate.h"

void process_heap_trim_after_peaks(lua_State *L) {
    L->vm->heap.return_free_memory = os_return_free_memory;
}

void process_heap_watch_allocators(const AllocatorWatcher *watcher) {
    heap_allocator_watcher = watcher;
}
