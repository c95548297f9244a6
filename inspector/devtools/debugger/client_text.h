// Rewrites the JavaScript that clients put around a breakpoint: its pattern for addresses, and its condition.
//
// Thread: any. Results come from malloc.
#ifndef TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_CLIENT_TEXT_H
#define TYCHO_INSPECTOR_DEVTOOLS_DEBUGGER_CLIENT_TEXT_H

#include <stdbool.h>
#include <stddef.h>

// Returns a regular expression in POSIX's extended form; or NULL, with the reason in static memory.
char *client_text_convert_pattern(const char *pattern, const char **out_fault);

// Returns the Lua that the user wrote: a condition, or with `*out_logs` a logpoint's list of values. Returns NULL if
// there is no memory.
char *client_text_convert_condition(const char *text, size_t length, bool *out_logs);

#endif
