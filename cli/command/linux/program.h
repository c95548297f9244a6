// Finds and executes the program that `--exec` names.
//
// Thread: the main thread, in a process that has started no other.
#ifndef TYCHO_CLI_COMMAND_LINUX_PROGRAM_H
#define TYCHO_CLI_COMMAND_LINUX_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

// Finds `name` as a shell would. On failure errno says why.
bool program_find(const char *name, char path[PATH_MAX]);

// Replaces this process by the program at `path`. Where that is Lua itself, or a script that names Lua after "#!",
// `interpreter` runs instead, since PATH cannot redirect a full path. Returns only on failure, with errno set.
void program_execute(char *path, char **words, char *interpreter);

#endif
