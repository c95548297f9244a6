// How a profiler of malloc tells Lua's heaps from the rest, in every state of the process.
//
// Thread: any. Both functions may still be called just after the watcher has been taken away.
#ifndef TYCHO_VM_EVENTS_ALLOCATOR_WATCHER_H
#define TYCHO_VM_EVENTS_ALLOCATOR_WATCHER_H

#include "lua.h"

typedef struct AllocatorWatcher {
    // Makes each of the VM's own calls of a state's lua_Alloc.
    void *(*allocate_for_vm)(void *data, void *memory, size_t old_bytes, size_t new_bytes, lua_Alloc allocate);

    // Does the work of luaL_newstate's allocator, which modules call too.
    lua_Alloc allocate_by_default;
} AllocatorWatcher;

#endif
