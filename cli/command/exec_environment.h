// The surroundings in which `--exec` runs a program: a temporary folder with `lua` and `lua5.4` in it, and the
// environment variables that lead to that folder and to the stand-in library.
//
// Thread: the main thread, in a process that has started no other.
#ifndef TYCHO_CLI_COMMAND_EXEC_ENVIRONMENT_H
#define TYCHO_CLI_COMMAND_EXEC_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>

typedef struct {
    const char *speaker;
    char folder[PATH_MAX];      // empty until it exists
    char interpreter[PATH_MAX]; // the folder's `lua5.4`
    int witness;                // the reading end of the FIFO in session/exec_usage.h, or -1
} ExecStage;

// Changes this process's environment. On failure, says why after "speaker: ". Call exec_stage_remove either way.
bool exec_stage_set_up(ExecStage *stage, const char *speaker);

// Whether any process has made a state on Tycho since the set-up.
bool exec_stage_was_used(const ExecStage *stage);

void exec_stage_remove(ExecStage *stage);

#endif
