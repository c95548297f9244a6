// Says which state of which process a report is about.
//
// Thread: any.
#ifndef TYCHO_PROFILER_STACKS_STATE_TITLE_H
#define TYCHO_PROFILER_STACKS_STATE_TITLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct StateIdentity {
    uint32_t number;       // among the process's profiled states, from 0
    pid_t first_process;   // a forked child has another id
    atomic_bool has_flags; // which other processes may have as well
} StateIdentity;

// Gives a new state the next number.
void state_identity_begin(StateIdentity *identity);

typedef struct StateTitle {
    char text[128];
} StateTitle;

// "app.lua, process 4711, state 0", where `first_file` is a path, or NULL for the program's own name. It is empty if
// nothing suggests that there are reports from others.
StateTitle state_title(const StateIdentity *identity, const char *first_file);

#endif
