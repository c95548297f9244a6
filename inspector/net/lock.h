// The one lock of all servers, targets and clients in the process.
//
// Thread: any. It is taken before any lock of the profiler's, and never together with the sessions' lock.
// Invariant: it is not held while Lua code runs, while the heap is walked, or during a system call that can block on a
// client. It is held across fork().
#ifndef TYCHO_INSPECTOR_NET_LOCK_H
#define TYCHO_INSPECTOR_NET_LOCK_H

#include "base/clock.h"
#include "profiler/state/profiler.h"

#define NEVER INT64_MAX

void inspector_lock(void);
void inspector_unlock(void);

// Lets go of the lock until inspector_announce_progress or the deadline. Returns false once that has passed.
bool inspector_await_progress(int64_t deadline_milliseconds);
void inspector_announce_progress(void);

// In a forked child, which does not have the threads that were waiting.
void inspector_forget_waiters(void);

// All the inspector's times are milliseconds on this clock.
static inline int64_t inspector_now(void) {
    return clock_now_microseconds() / 1000;
}

static inline int64_t inspector_earlier(int64_t left, int64_t right) {
    return left < right ? left : right;
}

// Prints a line on stderr, as text_print_line does.
__attribute__((format(printf, 1, 2))) void inspector_print(const char *format, ...);

#endif
