// Lets a program that sleeps in luv's loop be served, with no change to it.
//
// Thread: the VM thread, without the lock.
// Invariant: the handle that is added does not keep the loop running.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_LUV_WAKE_H
#define TYCHO_INSPECTOR_DEVTOOLS_LUV_WAKE_H

#include "lua.h"

// If the state has loaded luv, has its loop call Tycho_ServeInspector whenever `descriptor` is readable. It does so
// once for each state, and does not raise.
void luv_wake_install(lua_State *L, int descriptor);

#endif
