// Calls Lua code that the user gave: with a traceback on failure, and stoppable by Ctrl-C.
//
// Thread: the main thread. Calls do not nest.
#ifndef TYCHO_CLI_COMMAND_EVALUATE_H
#define TYCHO_CLI_COMMAND_EVALUATE_H

#include <stdbool.h>

#include "lua.h"

// Like lua_pcall. On failure returns false and leaves a printable message in place of the results.
bool evaluate_call(lua_State *L, int argument_count, int result_count);

// Pops the error on top of the stack and prints it on stderr, after `command_name` unless that is NULL.
void evaluate_print_error(lua_State *L, const char *command_name);

#endif
