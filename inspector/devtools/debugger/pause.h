// Decides whether a stop of the VM is a pause, and then serves the clients until one of them ends it.
//
// Thread: the VM thread, without the lock.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_PAUSE_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_PAUSE_H

#include "inspector/devtools/debugger/debugging.h"

// A StopCallback, whose context is the Debugging.
void pause_handle_stop(void *context, lua_State *L, Stop stop);

// As Tycho_Pause.
void pause_here(Target *target, lua_State *L);

#endif
