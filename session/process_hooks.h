// Connects sessions to what happens to the whole process: signals, exit() and fork().
//
// Thread: the VM thread.
#ifndef TYCHO_SESSION_PROCESS_HOOKS_H
#define TYCHO_SESSION_PROCESS_HOOKS_H

#include "session/session.h"

// Installs the hooks, unless they are there. On failure, says why.
TychoStatus process_hooks_install(void);

// From the first to the second, the hooks act on the session.
void process_hooks_add_session(Session *session);
void process_hooks_remove_session(Session *session);

#endif
