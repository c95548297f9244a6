// See lock.h.
#include "inspector/net/lock.h"

#include "base/thread.h"

static Mutex lock;
static Condition progress;
static bool has_condition;

// The holder's own setting. A host's thread that was cancelled in one of our system calls would never unlock.
static bool was_cancellable;

void inspector_lock(void) {
    mutex_lock(&lock);
    was_cancellable = os_thread_set_cancellable(false);
}

void inspector_unlock(void) {
    bool is_cancellable = was_cancellable;
    mutex_unlock(&lock);
    os_thread_set_cancellable(is_cancellable);
}

bool inspector_lock_until(int64_t deadline) {
    if (!mutex_lock_until(&lock, deadline * NANOSECONDS_PER_MILLISECOND)) return false;
    was_cancellable = os_thread_set_cancellable(false);
    return true;
}

bool inspector_await_progress(int64_t deadline) {
    if (!has_condition) condition_init(&progress);
    has_condition = true;
    bool own_setting = was_cancellable, has_time = true;
    if (deadline == NEVER) {
        condition_wait(&progress, &lock);
    } else {
        has_time = condition_wait_until(&progress, &lock, deadline * NANOSECONDS_PER_MILLISECOND);
    }
    was_cancellable = own_setting;
    return has_time;
}

void inspector_announce_progress(void) {
    if (has_condition) condition_wake_all(&progress);
}

void inspector_forget_waiters(void) {
    has_condition = false;
}
