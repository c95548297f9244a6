// Finds the moment at which the script ends, while its data can still be counted in a heap or wait profile.
//
// Thread: the VM thread. These do nothing for a state without a session.
#ifndef TYCHO_SESSION_SCRIPT_END_H
#define TYCHO_SESSION_SCRIPT_END_H

#include "lua.h"

// The next lua_call or lua_pcall is of the script, whose return ends the program.
void script_end_watch_next_call(lua_State *L);

// For message handlers: if the script is being watched, it has failed.
void script_end_note_failure(lua_State *L);

// The script ends now, unless it has already.
void script_end_now(lua_State *L);

#endif
