// A target on its state's own thread: making it, serving it, and seeing it through fork() and lua_close.
//
// Thread: the VM thread, without the lock.
#ifndef TYCHO_INSPECTOR_TARGET_LIFE_H
#define TYCHO_INSPECTOR_TARGET_LIFE_H

#include "inspector/target/target.h"

// Returns NULL if the state has never been on a server.
Target *target_find(lua_State *L);

// Makes the target on first use. Returns NULL if there is no memory.
Target *target_open(lua_State *L);

// Does the work that waits for the VM thread. It may run Lua code, but does not raise.
void target_serve(Target *target, lua_State *L);

// Returns the descriptor that is readable while such work waits, opening it on first use; or -1.
int target_open_wakeup(Target *target);

#endif
