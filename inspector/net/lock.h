// The one lock of all servers, targets and clients in the process. In inspector/, "the lock" means this one.
//
// Thread: any. docs/architecture.md gives the order of all locks.
// Invariant: it is not held while Lua code or the host's code runs, while the heap is walked, or during a system call
// that can block. It is held across fork().
#ifndef TYCHO_INSPECTOR_NET_LOCK_H
#define TYCHO_INSPECTOR_NET_LOCK_H

#include "inspector/net/deadline.h"

void inspector_lock(void);
void inspector_unlock(void);

// Returns false, without the lock, once the deadline has passed.
bool inspector_lock_until(int64_t deadline);

// Lets go of the lock until inspector_announce_progress or the deadline. Returns false once that has passed.
bool inspector_await_progress(int64_t deadline);
void inspector_announce_progress(void);

// In a forked child, which does not have the threads that were waiting.
void inspector_forget_waiters(void);

#endif
