// Starts sessions: from Tycho_ApplyOptions, or for every new state from the process's default options.
//
// Thread: the default options are set before any state exists, and only read afterwards.
#ifndef TYCHO_SESSION_STARTUP_H
#define TYCHO_SESSION_STARTUP_H

#include "lua.h"
#include "session/options.h"

// Reads TYCHO_OPTIONS into empty options. After a mistake, says so in one line on stderr, and leaves them empty.
void startup_read_environment(Options *options);

// Prepares the options' folders, and takes the options over. On failure, says why.
bool startup_set_default_options(Options *options);

const Options *startup_default_options(void);

// If this fails, it says why, and the state runs on.
void startup_apply_default_options(lua_State *L);

#endif
