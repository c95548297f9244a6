// See fork.h.
#include "base/fork.h"

#include "base/os.h"
#include "base/thread.h"

#include <stdatomic.h>
#include <stddef.h>

// Held across fork(), so that no party joins between the locking and the unlocking.
static Mutex joining;
static _Atomic(const ForkHandlers *) parties[FORK_PARTY_COUNT];

static void lock_all(void) {
    mutex_lock(&joining);
    for (int party = 0; party < FORK_PARTY_COUNT; party++) {
        const ForkHandlers *handlers = parties[party];
        if (handlers != NULL) handlers->lock();
    }
}

static void unlock_all(bool is_child) {
    for (int party = FORK_PARTY_COUNT - 1; party >= 0; party--) {
        const ForkHandlers *handlers = parties[party];
        if (handlers == NULL) continue;
        if (is_child && handlers->reset_in_child != NULL) handlers->reset_in_child();
        handlers->unlock();
    }
    mutex_unlock(&joining);
}

static void unlock_in_parent(void) {
    unlock_all(false);
}

static void unlock_in_child(void) {
    unlock_all(true);
}

static void install(void) {
    os_watch_forks(lock_all, unlock_in_parent, unlock_in_child);
}

void fork_join(ForkParty party, const ForkHandlers *handlers) {
    static Once once;
    if (parties[party] != NULL) return;
    once_run(&once, install);
    mutex_lock(&joining);
    parties[party] = handlers;
    mutex_unlock(&joining);
}
