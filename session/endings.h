// Finishes the sessions when the process ends before their states have closed: by exit(), or by an ending signal.
//
// Thread: as each function says.
// Invariants:
//   - After a signal, and in an exit() that a signal handler may have called, all writing is done by tasks on threads
//     of our own. The process ends once they have ended or stalled.
//   - Files come before reports, since stderr is the likelier to block.
#ifndef TYCHO_SESSION_ENDINGS_H
#define TYCHO_SESSION_ENDINGS_H

#include "session/session.h"

// For atexit.
void endings_handle_exit(void);

// The three hooks of a SignalListener that end the process.
void endings_request_halt(void);
void endings_finish_for_signal(void);
void endings_finish_for_exit(OsThread exiting_thread);

// For a session's `halt` interrupt. The signal would have stopped the program, so no more of it runs while the files
// are written.
void endings_halt_state(Interrupt *interrupt, lua_State *L);

#endif
