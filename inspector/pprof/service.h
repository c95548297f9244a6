// What the pprof routes keep and do for one target.
//
// Thread: as each function says.
#ifndef TYCHO_INSPECTOR_PPROF_SERVICE_H
#define TYCHO_INSPECTOR_PPROF_SERVICE_H

#include "inspector/target/target.h"
#include "profiler/heap/recorder.h"

// On the VM thread, without the lock, before the target joins any server: starts the heap recording that the routes
// read, unless it runs. Returns false if there is no memory.
bool pprof_prepare(Target *target, lua_State *L);

// That recording, while the target is on a server.
HeapRecording *pprof_heap_of(const Target *target);

#endif
