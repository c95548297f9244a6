// The work that the collector leaves for a safe point, because it runs Lua code or moves a stack.
#ifndef TYCHO_VM_EXECUTE_CLEANUP_H
#define TYCHO_VM_EXECUTE_CLEANUP_H

#include "vm/object/state.h"

// Shrinks stacks and compacts code if a cycle has ended since the last call, and calls the finalizers that are due:
// as much of that as the collector's last steps allow. Errors in finalizers become warnings. Can move the stack.
void cleanup_run(lua_State *L);

// Calls every finalizer, as the state closes. Objects that get one meanwhile are not finalized.
void cleanup_finalize_all(lua_State *L);

#endif
