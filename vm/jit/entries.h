// Coming into generated code, and what happens when it takes an exit.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_JIT_ENTRIES_H
#define TYCHO_VM_JIT_ENTRIES_H

#include "vm/jit/functions.h"

// Whether a request waits that the present code cannot run under. A sample can wait for its next poll.
ALWAYS_INLINE bool entries_are_blocked(const Vm *vm) {
    uint32_t requests = atomic_load_explicit(&vm->requests, memory_order_relaxed);
    return UNLIKELY(requests != 0) && (requests & vm->jit->blocking_requests) != 0;
}

// Returns code for the top frame, a Lua one, at its pc; or NULL if the interpreter is to go on. It counts towards the
// function's heat, and may compile, or discard all code.
const uint8_t *entries_find(lua_State *L);

// The usual case of that, where the code is there. Otherwise it does nothing, and returns 0.
ALWAYS_INLINE CodeOffset entries_find_ready(const Vm *vm, const lua_State *L) {
    const Prototype *prototype = L->base[-1].as.lua_closure->prototype;
    const JitFunction *function = function_of(prototype);
    if (function == NULL || vm->requests != 0 || vm->wants_line_polls != (vm->jit->mode & MODE_POLLS_LINES)) return 0;
    if (L->pc == prototype->code) return prototype->jit_entry;
    return function->entries != NULL ? function->entries[L->pc - prototype->code] : 0;
}

// Upcalls. The first goes on from the top frame's pc, for as long as there is code. The second is then followed by the
// interpreter.
Step entries_run(lua_State *L);
Step entries_run_lua(lua_State *L);

#endif
