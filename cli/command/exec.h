// `tycho --exec PROGRAM`: runs any program with Tycho in place of lua5.4 and liblua5.4.
//
// Thread: the main thread, in a process that has started no other.
#ifndef TYCHO_CLI_COMMAND_EXEC_H
#define TYCHO_CLI_COMMAND_EXEC_H

#include "cli/command/invocation.h"

// If not, exec_run only says so.
extern const bool exec_is_available;

// Returns the program's exit status, or ends this process by the signal that ended the program.
int exec_run(const Invocation *invocation);

#endif
