// Runs the conditions and logpoints of breakpoints.
//
// Thread: the VM thread, at a stop whose innermost frame has been read. It lets go of the lock meanwhile.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_CONDITIONS_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_CONDITIONS_H

#include "inspector/devtools/debugger/debugging.h"

// Returns whether the breakpoint is to pause. What it logs, or its error, goes to the client's console.
bool conditions_run(Client *client, const Breakpoint *breakpoint, lua_State *L);

#endif
