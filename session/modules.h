// Offers the Lua modules `tycho.profiler` and `tycho.inspector` to a state's `require`.
//
// Thread: the VM thread.
// Invariant: nothing offers them unasked, since they let a script write files and open a server.
#ifndef TYCHO_SESSION_MODULES_H
#define TYCHO_SESSION_MODULES_H

#include "lua.h"

// Puts them in package.preload. Can raise, unlike Tycho_PreloadModules.
void modules_preload(lua_State *L);

#endif
