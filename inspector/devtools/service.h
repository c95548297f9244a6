// Gives a target its DevTools state, and feeds that with what the program does.
//
// Thread: the VM thread, without the lock.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_SERVICE_H
#define TYCHO_INSPECTOR_DEVTOOLS_SERVICE_H

#include "inspector/devtools/client.h"

// Before the target joins a DevTools server. With `waits`, the program is to be held until a client lets it run.
// Returns false if there is no memory.
bool devtools_prepare(Target *target, bool waits);

// Once it has joined. This returns when the program may run.
void devtools_start(Target *target, lua_State *L);

// After that, if it has waited. The first has the next instruction pause, if a client is debugging. The second gives
// such a client a moment to set its breakpoints.
void devtools_pause_at_start(Target *target);
void devtools_await_breakpoints(Target *target, lua_State *L);

// If the program waited for a client which is still recording, serves until all clients have left.
void devtools_await_clients(Target *target, lua_State *L);

#endif
