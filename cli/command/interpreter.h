// Carries out an invocation that runs Lua code, from creating the state to closing it.
//
// Thread: the main thread.
#ifndef TYCHO_CLI_COMMAND_INTERPRETER_H
#define TYCHO_CLI_COMMAND_INTERPRETER_H

#include "cli/command/invocation.h"

// Returns the process's exit status.
int interpreter_run(const Invocation *invocation);

#endif
