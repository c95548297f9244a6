// The sessions of the process, the latest first.
//
// Thread: any. The lock inside is held only to change or search the list, and across fork().
#ifndef TYCHO_SESSION_SESSION_LIST_H
#define TYCHO_SESSION_SESSION_LIST_H

#include "session/session.h"

// Also gives the session its number.
void session_list_add(Session *session);
void session_list_remove(Session *session);

// Releases `previous`, and returns the session after it with a reference, or NULL. Pass NULL to get the first. The list
// may change between calls.
Session *session_list_next(Session *previous);

// Calls `visit` for each session, without the lock. It is safe in a signal handler if `visit` is, which must not block.
void session_list_visit_unlocked(void (*visit)(Session *session));

// For fork(). These lock each session too.
void session_list_lock(void);
void session_list_reset_in_child(void);
void session_list_unlock(void);

#endif
