// The interactive prompt. Thread: the main thread.
#ifndef TYCHO_CLI_COMMAND_REPL_H
#define TYCHO_CLI_COMMAND_REPL_H

#include "lua.h"

// Reads, runs and prints entries until the input ends. Raises only if a prompt's __tostring does, or when
// memory runs out between entries.
void repl_run(lua_State *L);

#endif
