// Gives the terminal its usual modes back when a signal ends or stops the command at a prompt. libedit has handlers for
// that, but they send the signal on to the whole process group.
//
// Thread: the main thread.
// Invariant: each signal still has the effect that it would have without the guard.
#ifndef TYCHO_CLI_COMMAND_POSIX_TERMINAL_GUARD_H
#define TYCHO_CLI_COMMAND_POSIX_TERMINAL_GUARD_H

// Call these around the reading of each line, while stdin is a terminal in its usual modes.
void terminal_guard_begin(void);
void terminal_guard_end(void);

#endif
