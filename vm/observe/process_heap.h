// For a program that owns the whole process, as the command does and a library never can.
#ifndef TYCHO_VM_OBSERVE_PROCESS_HEAP_H
#define TYCHO_VM_OBSERVE_PROCESS_HEAP_H

#include "lua.h"

// Has malloc give all its free memory back to the system whenever the state's heap falls far below its peak.
void process_heap_trim_after_peaks(lua_State *L);

#endif
