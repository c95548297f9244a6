// What the command and the flags ask of the system beyond C11 and POSIX. A port supplies these; each says what will do
// where the system has nothing better.
//
// Thread: any.
#ifndef TYCHO_SESSION_PLATFORM_H
#define TYCHO_SESSION_PLATFORM_H

#include <limits.h>
#include <stdbool.h>

// Every signal's number is below this.
enum { PLATFORM_SIGNAL_LIMIT = 129 };

// The file that hosts load Lua from, and the variable that lists where the dynamic linker looks for it first.
extern const char platform_stand_in_name[];
extern const char platform_library_path_variable[];

// What dlopen may know libedit by. The list ends in NULL, and may be empty.
extern const char *const platform_libedit_names[];

// getenv, but NULL in a program that has more privileges than whoever started it.
const char *platform_get_trusted_variable(const char *name);

// The running program's file, as an absolute path without links. On failure errno says why, and there is no --exec.
bool platform_find_own_program(char path[PATH_MAX]);

#endif
