// The interpreter loop. vm/execute/ reaches it through the upcalls.
#ifndef TYCHO_VM_INTERPRETER_INTERPRETER_H
#define TYCHO_VM_INTERPRETER_INTERPRETER_H

#include "vm/execute/call.h"

// Runs the running thread from its pc. Returns STEP_EXIT or STEP_CONTROL, as entry_follow_steps would.
Step interpreter_enter(lua_State *L);

// Adds to the heat of a function that is not hot yet. Returns whether it is hot now.
ALWAYS_INLINE bool interpreter_add_heat(const Vm *vm, Prototype *prototype, uint32_t heat) {
    return prototype->heat >= vm->jit_threshold || (prototype->heat += heat) >= vm->jit_threshold;
}

// With `counts_heat`, they count calls and turns of loops, and hand hot functions to `run_machine_code`.
const DispatchTables *interpreter_dispatch_tables(bool counts_heat);

#endif
