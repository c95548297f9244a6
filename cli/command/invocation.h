// Reads the command line into a description of what the `tycho` command should do.
//
// Thread: the main thread, before any state exists.
// Invariant: every string points into argv, which outlives the invocation.
#ifndef TYCHO_CLI_COMMAND_INVOCATION_H
#define TYCHO_CLI_COMMAND_INVOCATION_H

#include <stdbool.h>

typedef enum { STEP_RUN_TEXT, STEP_REQUIRE, STEP_ENABLE_WARNINGS } StepKind;

// One of -e, -l and -W, which take effect in the order given.
typedef struct {
    StepKind kind;
    const char *operand;
} Step;

typedef struct {
    const char **items;
    int count;
} WordList;

typedef enum { SCRIPT_NONE, SCRIPT_FILE, SCRIPT_STANDARD_INPUT } ScriptKind;

typedef struct {
    char **arguments; // main's argv
    const char *command_name;
    // What goes into `arg`: the command line without Tycho's own flags, so that arg[-1] still names
    // the interpreter when a script is profiled.
    WordList lua_words;
    WordList profiler_words;
    Step *steps;
    int step_count;
    ScriptKind script_kind;
    int script_position; // in lua_words; 0 without a script
    char **exec_words;   // the NULL-terminated program and arguments after --exec, or NULL
    bool wants_help;
    bool wants_version;
    bool wants_repl;
    bool wants_bytecode;
    bool ignores_environment;
} Invocation;

// On a mistake, names it on stderr and returns false. Call invocation_release either way.
bool invocation_parse(Invocation *invocation, int argument_count, char **arguments);
void invocation_release(Invocation *invocation);

#endif
