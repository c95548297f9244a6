// See lock.h.
#include "inspector/net/lock.h"

#include "base/thread.h"

static Mutex lock;
static Condition progress;
static bool has_condition;

void inspector_lock(void) {
    mutex_lock(&lock);
}

void inspector_unlock(void) {
    mutex_unlock(&lock);
}

bool inspector_lock_until(int64_t deadline) {
    return mutex_lock_until(&lock, deadline * NANOSECONDS_PER_MILLISECOND);
}

bool inspector_await_progress(int64_t deadline) {
    if (!has_condition) condition_init(&progress);
    has_condition = true;
    if (deadline == NEVER) {
        condition_wait(&progress, &lock);
        return true;
    }
    return condition_wait_until(&progress, &lock, deadline * NANOSECONDS_PER_MILLISECOND);
}

void inspector_announce_progress(void) {
    if (has_condition) condition_wake_all(&progress);
}

void inspector_forget_waiters(void) {
    has_condition = false;
}
