// Entering the interpreter from C, and following steps until Lua code can run.
//
// An entry sets up a catcher only when it first meets a pcall or a resume, so a plain callback pays for no setjmp.
#ifndef TYCHO_VM_EXECUTE_ENTRY_H
#define TYCHO_VM_EXECUTE_ENTRY_H

#include "vm/execute/call.h"

// Follows steps until one is STEP_RUN or STEP_EXIT, or is STEP_CONTROL and this entry has no catcher yet.
Step execute_settle(Vm *vm, Step step);

// Does the work of lua_resume on a coroutine that can be resumed. Returns its status.
int execute_resume(lua_State *L, const lua_State *from, int count);

// Runs the running thread from its pc. Returns STEP_EXIT or STEP_CONTROL, as execute_settle would.
Step interpreter_enter(lua_State *L);

const DispatchTables *interpreter_dispatch_tables(void);

#endif
