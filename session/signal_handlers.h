// The signal handlers of a process with sessions. They only take note, and the signal thread does the work.
//
// An ending signal is SIGINT, SIGTERM, SIGHUP or SIGPIPE. A watched signal is one that a flag names. On
// Windows the ending ones are Ctrl-C, Ctrl-Break and the closing of the console, and none can be watched.
//
// Thread: any. The first three functions need the signal thread's lock.
// Invariants:
//   - An ending signal is caught only where it would have killed the process, and it still does in the end.
//   - A handler that the host had for a watched signal is still called.
#ifndef TYCHO_SESSION_SIGNAL_HANDLERS_H
#define TYCHO_SESSION_SIGNAL_HANDLERS_H

#include <stdbool.h>

// Catches the ending signals that have their default action. The handlers call `notify` once they have taken note.
void signal_handlers_install(void (*notify)(void));

void signal_handlers_watch(int signal_number);

// Catches again the signals that have been given their default action since. libuv does that when the last handle for
// a signal closes, and the system does not tell us.
void signal_handlers_reinstall(void);

// From now until the next signal_handlers_install, ending signals kill at once.
void signal_handlers_stop_deferring(void);

// Whether an ending signal has arrived, and has yet to kill the process.
bool signal_handlers_is_ending(void);

// If so, kills the process with it. The first process of a container survives that.
void signal_handlers_deliver_ending(void);

// Whether a watched signal is waiting to be taken.
bool signal_handlers_have_arrivals(void);

// Takes one arrival of a watched signal. Returns its number, or 0.
int signal_handlers_take_arrival(void);

// Whether the calling thread may be inside a signal handler, going by its signal mask. It errs towards true, unless the
// handler has unblocked its own signal. Safe in a handler.
bool signal_handlers_may_be_running(void);

// Returns the number of a signal such as "SIGUSR2", or 0 unless a program can catch it and keep running.
int signal_handlers_read_name(const char *text);

// Forgets the parent's signals, and stops deferring.
void signal_handlers_reset_in_child(void);

#endif
