// An observation is the handle through which the layers above watch one VM. The other headers of vm/observe/ each add
// one subject, which costs nothing until it is used. A callback gets the `context` that was installed with it.
//
// Thread: the VM thread. `L` is any thread (coroutine) of the VM.
// Invariant: nothing here allocates from the VM, collects or raises. Its memory comes from malloc.
#ifndef TYCHO_VM_OBSERVE_OBSERVATION_H
#define TYCHO_VM_OBSERVE_OBSERVATION_H

#include "lua.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Stands for a VM on threads that may not touch a lua_State. It is valid until observe_release.
typedef struct Observation Observation;

// Returns the VM's observation, making it on first use, or NULL if there is no memory. Every function in vm/observe/
// that installs a callback needs this to have succeeded.
Observation *observe_open(lua_State *L);

// Removes every callback and frees the observation, if there is one. For lifecycle_state_closed.
void observe_release(lua_State *L);

// Keeps one pointer of the caller's with the VM.
void observe_attach(Observation *observation, void *data);

// Returns what was attached, or NULL.
void *observe_attached(lua_State *L);

lua_State *observe_main_thread(lua_State *L);

// The coroutine whose frames are innermost; the main thread when nothing runs.
lua_State *observe_running_thread(lua_State *L);

// For an exit handler. Returns the running coroutine if the VM is outside Lua, or inside a C function on the calling
// thread's stack. Returns NULL if it runs elsewhere, or if a signal handler has cut into it.
lua_State *observe_find_resting_thread(const Observation *observation);

// Whether the program has called os.exit.
bool observe_has_called_exit(const Observation *observation);

#endif
