// What the VM tells the layers above it about a state's life. Each product links one definition of these, from
// cli/entry/, so the VM needs no global registry of callbacks.
#ifndef TYCHO_VM_EVENTS_LIFECYCLE_H
#define TYCHO_VM_EVENTS_LIFECYCLE_H

#include "lua.h"

#include <stdint.h>

// lua_newstate is about to hash its first string. Returns the seed that the user has asked for, or 0 for a random one.
uint64_t lifecycle_choose_hash_seed(void);

// lua_newstate is about to return `L`. This must not raise.
void lifecycle_state_created(lua_State *L);

// luaL_openlibs has opened the standard libraries. This may raise, as that may.
void lifecycle_libraries_opened(lua_State *L);

// lua_close has been called on the main thread `L`, and has not yet closed or finalized anything. This must not raise.
void lifecycle_state_closing(lua_State *L);

// The last finalizer has run, and the heap is about to be freed. This must not allocate from the state.
void lifecycle_state_closed(lua_State *L);

#endif
