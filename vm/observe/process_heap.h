// The heap of malloc, which all states share with their host.
#ifndef TYCHO_VM_OBSERVE_PROCESS_HEAP_H
#define TYCHO_VM_OBSERVE_PROCESS_HEAP_H

#include "vm/events/allocator_watcher.h"

// Has malloc give all its free memory back to the system whenever the state's heap falls far below its peak. It is for
// a program that owns the whole process, as the command does and a library never can.
void process_heap_trim_after_peaks(lua_State *L);

// Sets the process's one watcher, which is in static memory, or takes it away with NULL. Any thread may call this.
void process_heap_watch_allocators(const AllocatorWatcher *watcher);

#endif
