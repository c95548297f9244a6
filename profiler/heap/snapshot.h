// Streams the live heap as DevTools' .heapsnapshot.
//
// Thread: the VM thread, where the C API could be called. The sink must not use the state.
#ifndef TYCHO_PROFILER_HEAP_SNAPSHOT_H
#define TYCHO_PROFILER_HEAP_SNAPSHOT_H

#include "lua.h"

#include "profiler/output/sink.h"

// Writes ASCII, and does not flush. A lack of memory fails the sink with ENOMEM.
void snapshot_write(lua_State *L, Sink *sink);

#endif
