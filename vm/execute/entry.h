// Entering the interpreter from C, and following steps until Lua code can run.
//
// An entry sets up a catcher only when it first meets a pcall or a resume, so a plain callback pays for no setjmp.
#ifndef TYCHO_VM_EXECUTE_ENTRY_H
#define TYCHO_VM_EXECUTE_ENTRY_H

#include "vm/execute/call.h"

// Follows steps until one is STEP_RUN or STEP_EXIT, or is STEP_CONTROL and this entry has no catcher yet.
Step entry_follow_steps(Vm *vm, Step step);

// Does the work of lua_resume on a coroutine that can be resumed. Returns its status.
int entry_resume(lua_State *L, const lua_State *from, int count);

// These can collect, raise and move the stack.

// Calls from C, and waits. `wanted` results, or all if that is LUA_MULTRET, replace the function and its arguments.
// A yield cannot cross this call.
void call_from_c(lua_State *L, Value *slot, int wanted);

// Likewise, but returns the status of any error, as lua_pcall does. `handler` is a stack offset, or 0.
int call_protected(lua_State *L, Value *slot, int wanted, uint32_t handler);

// Like those, for a running coroutine that may yield, with `continuation` for when this C frame does not survive.
void call_continuable(lua_State *L, Value *slot, Continuation continuation, bool protects);

// Calls `function` on two values, or three, and pushes its first result.
void call_metamethod_from_c(lua_State *L, const Value *function, const Value *first, const Value *second,
                            const Value *third);

#endif
