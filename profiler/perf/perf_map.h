// Names a state's machine code for Linux's `perf`, in /tmp/perf-PID.map. All the states of a process share that file.
//
// Thread: the VM thread.
// Invariants:
//   - The file is open only while a line is written, so the host may close any descriptor.
//   - Anyone may make files in /tmp, so only a regular file of this user's, with no other name, is written to.
#ifndef TYCHO_PROFILER_PERF_PERF_MAP_H
#define TYCHO_PROFILER_PERF_PERF_MAP_H

#include "tycho.h"

// It goes on until the state closes, and in forked children. The file is made with the first code; if it cannot be
// written, the process says so once on stderr. Returns TYCHO_OK or TYCHO_ERROR_OUT_OF_MEMORY.
TychoStatus perf_map_start(lua_State *L);

#endif
