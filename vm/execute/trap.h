// Where the VM thread serves requests: at the trap between two instructions, and at safe points in C code.
#ifndef TYCHO_VM_EXECUTE_TRAP_H
#define TYCHO_VM_EXECUTE_TRAP_H

#include "vm/object/requests.h"

// Serves the one-off requests. Everything in use must be below `L->top`. Can run Lua code and move the stack.
void vm_serve_requests(lua_State *L);

// A safe point, for C code that has just made an object. Can run finalizers and move the stack.
ALWAYS_INLINE void vm_safe_point(lua_State *L) {
    if (UNLIKELY(vm_requests(L->vm) & REQUEST_CLEANUP)) vm_serve_requests(L);
}

// Serves requests, hooks and marks before the instruction at `L->pc`. Returns false if a hook has yielded.
bool trap_run(lua_State *L);

// The leaf of the samples that the trap takes between two instructions, which tells them from those of machine code.
// It has no function, and only its address is used.
extern const Builtin trap_sample_leaf;

#endif
