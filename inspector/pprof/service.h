// What the pprof routes keep and do for one target.
//
// Thread: as each function says.
#ifndef TYCHO_INSPECTOR_PPROF_SERVICE_H
#define TYCHO_INSPECTOR_PPROF_SERVICE_H

#include "inspector/pprof/heap_reader.h"
#include "inspector/pprof/wait_reader.h"

// On the VM thread, without the lock, before the target joins any server: starts the heap recording that the routes
// read, unless it runs, and has luv's loop wake for either server. Returns false if there is no memory.
bool pprof_prepare(Target *target, lua_State *L);

// For a target that has been prepared.
HeapReader *pprof_heap_of(const Target *target);
WaitReader *pprof_waits_of(const Target *target);

#endif
