// Reports the end of one call, so that a script's locals can be counted before they go.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_WATCHED_CALL_H
#define TYCHO_VM_OBSERVE_WATCHED_CALL_H

#include "vm/observe/observation.h"

typedef void (*ReturnCallback)(void *context, lua_State *L);

// When the function that C next calls with lua_call or lua_pcall returns, `callback` runs while that function's locals
// are still on the stack. It does not run if the function fails. If the function's last act was to run another chunk,
// the locals of that are still reachable too. `L` is being observed. This can collect, but does not raise.
void observe_watch_next_call(lua_State *L, ReturnCallback callback, void *context);

// If one of those made a tail call, its locals are gone. While `callback` runs, those of their values that have not
// been collected count as live. It must not allocate from the state.
void observe_with_dropped_locals(lua_State *L, ReturnCallback callback, void *context);

#endif
