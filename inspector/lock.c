// See lock.h.
#include "inspector/lock.h"

#include "profiler/output/text.h"

#include <stdarg.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress;
static bool has_condition;

void inspector_lock(void) {
    pthread_mutex_lock(&lock);
}

void inspector_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool inspector_await_progress(int64_t deadline_milliseconds) {
    if (!has_condition) {
        pthread_condattr_t attributes;
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        pthread_cond_init(&progress, &attributes);
        pthread_condattr_destroy(&attributes);
        has_condition = true;
    }
    struct timespec deadline = {deadline_milliseconds / 1000, deadline_milliseconds % 1000 * 1000000};
    pthread_cond_timedwait(&progress, &lock, &deadline);
    return inspector_now() < deadline_milliseconds;
}

void inspector_announce_progress(void) {
    if (has_condition) pthread_cond_broadcast(&progress);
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
