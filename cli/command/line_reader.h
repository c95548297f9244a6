// Reads the REPL's lines: through libedit on a terminal, and from plain stdin otherwise.
//
// Thread: the main thread. There is one reader per process, as there is one stdin.
#ifndef TYCHO_CLI_COMMAND_LINE_READER_H
#define TYCHO_CLI_COMMAND_LINE_READER_H

#include <stdbool.h>

#include "lua.h"

// Shows `prompt` and pushes the next line without its newline. At the end of input, returns false and
// pushes nothing. May raise a memory error.
bool line_reader_push_line(lua_State *L, const char *prompt);

// Adds a whole entry, which may span lines, to the history.
void line_reader_remember(const char *entry);

#endif
