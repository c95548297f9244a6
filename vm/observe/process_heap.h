// The heap of malloc, which all states share with their host.
#ifndef TYCHO_VM_OBSERVE_PROCESS_HEAP_H
#define TYCHO_VM_OBSERVE_PROCESS_HEAP_H

#include "vm/events/allocator_watcher.h"

// For a program that owns the whole process and ends when it has closed the state, as the command does and a library
// never can. malloc then keeps a little free memory, but gives all of it back to the system whenever the state's heap
// falls far below its peak. lua_close leaves the objects' memory to the system, unless a leak checker is watching.
void process_heap_take_charge(lua_State *L);

// Sets the process's one watcher, which is in static memory, or takes it away with NULL. Any thread may call this.
void process_heap_watch_allocators(const AllocatorWatcher *watcher);

#endif
