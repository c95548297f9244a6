// Each thread's stack of continuations, from lua_callk, lua_pcallk and lua_yieldk.
#ifndef TYCHO_VM_EXECUTE_CONTINUATION_H
#define TYCHO_VM_EXECUTE_CONTINUATION_H

#include "vm/execute/call.h"

// Notes `continuation` for the top frame. Can collect and raise.
void continuation_push(lua_State *L, Continuation continuation);

// Notes that a jump has taken away the C frames of the continuations above the stack offset `boundary`.
void continuations_detach(lua_State *L, uint32_t boundary);

// Runs the latest continuation in place of the rest of the top frame's C function.
Step continuation_run(lua_State *L, int status);

#endif
