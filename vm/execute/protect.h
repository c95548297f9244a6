// Catching errors in C code.
#ifndef TYCHO_VM_EXECUTE_PROTECT_H
#define TYCHO_VM_EXECUTE_PROTECT_H

#include "vm/execute/error.h"

// Runs `function` and returns its status. After an error, the frames are as they were, what was open from the stack
// offset `level` up is closed, and the error object is at `level`, on top. `handler` is a stack offset, or 0.
int protect_run(lua_State *L, GuardedFunction function, void *context, uint32_t level, uint32_t handler);

// Closes what is open from the stack offset `level` up, passing on the error on top of the stack, or the nil that is
// there if `status` is LUA_OK. A __close that fails replaces both. Leaves the error at `level`, and returns the status.
int protect_close_variables(lua_State *L, uint32_t level, int status, uint32_t handler);

#endif
