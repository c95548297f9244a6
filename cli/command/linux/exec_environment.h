// The environment in which `--exec` runs a program: a temporary folder with `lua` and `lua5.4` in it, and the
// environment variables that lead to that folder and to the stand-in library.
//
// Thread: the main thread, in a process that has started no other.
#ifndef TYCHO_CLI_COMMAND_LINUX_EXEC_ENVIRONMENT_H
#define TYCHO_CLI_COMMAND_LINUX_EXEC_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>

typedef struct {
    const char *command_name;
    char folder[PATH_MAX];      // empty until it exists
    char interpreter[PATH_MAX]; // the folder's `lua5.4`
    int usage_fifo;             // the reading end of the FIFO in session/exec_usage.h, or -1
} ExecEnvironment;

// Changes this process's environment. On failure, says why after the command's name. Call exec_environment_remove
// either way.
bool exec_environment_set_up(ExecEnvironment *environment, const char *command_name);

// Whether any process has made a state on Tycho since the set-up.
bool exec_environment_was_used(const ExecEnvironment *environment);

void exec_environment_remove(ExecEnvironment *environment);

#endif
