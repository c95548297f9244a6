// Lets upper layers adapt to a module, such as luv, that the program loads.
//
// Thread: the VM thread.
#ifndef TYCHO_VM_OBSERVE_MODULES_H
#define TYCHO_VM_OBSERVE_MODULES_H

#include "vm/observe/interrupts.h"

// Set `name` and `on_loaded`, and leave the rest zeroed. It must not move while it is added.
typedef struct ModuleWatch ModuleWatch;
struct ModuleWatch {
    Interrupt interrupt;
    ModuleWatch *next;
    bool is_added;
    bool has_fired; // since the module was last loaded

    const char *name;
    // Called with the module's table each time it is loaded, in protected mode, before any more of the program runs.
    // Errors are dropped.
    lua_CFunction on_loaded;
};

// The module may be loaded already. Adding or removing a watch twice does nothing.
void observe_add_module_watch(Observation *observation, ModuleWatch *watch);
void observe_remove_module_watch(Observation *observation, ModuleWatch *watch);

// If the table at the absolute index `table` has a C function without upvalues at `name`, puts `wrapper` in its place.
// The top `count` values are popped, and become its upvalues from 2 on. Can raise.
void observe_wrap_function(lua_State *L, int table, const char *name, lua_CFunction wrapper, int count);

// For a wrapper: runs the original in the wrapper's own frame, so that its errors and tracebacks read as they did.
static inline int observe_call_wrapped(lua_State *L) {
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

#endif
