// See lock.h.
#include "inspector/net/lock.h"

#include "base/clock.h"
#include "base/thread.h"
#include "profiler/output/text.h"

#include <stdarg.h>

static Mutex lock;
static Condition progress;
static bool has_condition;

void inspector_lock(void) {
    mutex_lock(&lock);
}

void inspector_unlock(void) {
    mutex_unlock(&lock);
}

bool inspector_await_progress(int64_t deadline_milliseconds) {
    if (!has_condition) {
        condition_init(&progress);
        has_condition = true;
    }
    return condition_wait_until(&progress, &lock, deadline_milliseconds * NANOSECONDS_PER_MILLISECOND);
}

void inspector_announce_progress(void) {
    if (has_condition) condition_wake_all(&progress);
}

void inspector_forget_waiters(void) {
    has_condition = false;
}

void inspector_print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_line("", format, arguments);
    va_end(arguments);
}
