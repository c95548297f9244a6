// All of the command's calls to the profiler, so that the rest compiles with or without one.
//
// Thread: the main thread.
#ifndef TYCHO_CLI_COMMAND_PROFILING_H
#define TYCHO_CLI_COMMAND_PROFILING_H

#include <stdio.h>

#include "lua.h"

#include "cli/command/invocation.h"

// Returns how many words the flag takes up: 1, or 2 with `next_word`, which may be NULL. If it is no profiler flag,
// or its value is wrong, says so in one line on stderr and returns 0.
int profiling_check_flag(const char *command_name, const char *word, const char *next_word);

// Arranges that the states of this process record what the invocation asks for. On failure, says why.
bool profiling_prepare(const Invocation *invocation);

typedef bool (*VariableSetter)(const char *name, const char *value);

// Adds the invocation's profiler flags and --preload-modules to TYCHO_OPTIONS, for child processes. On failure, says
// why.
bool profiling_export(const Invocation *invocation, VariableSetter set_variable);

// The next call is the program's last, so a heap profile shows what is live when it returns.
void profiling_watch_last_call(lua_State *L);

// Whether a flag has made Ctrl-C start or write a recording.
bool profiling_uses_ctrl_c(void);

// For a signal handler: if the profiler has caught a signal that ends the process, waits for that end.
void profiling_await_ending(void);

// For the message handler.
void profiling_note_failure(lua_State *L);

void profiling_print_help(FILE *output);

#endif
