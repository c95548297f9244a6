// Editing the REPL's lines, on a system whose terminal does not do that itself.
//
// Thread: the main thread.
#ifndef TYCHO_CLI_COMMAND_LINE_EDITOR_H
#define TYCHO_CLI_COMMAND_LINE_EDITOR_H

#include <stdbool.h>

#include "lua.h"

// Whether the usual Lua of this system prints the lines that it reads from a pipe, as a transcript.
extern const bool line_editor_echoes_pipes;

// The first call looks for an editor.
bool line_editor_is_available(void);

// These do as line_reader.h says, once there is an editor.
bool line_editor_push_line(lua_State *L, const char *prompt);
void line_editor_remember(const char *entry);

#endif
