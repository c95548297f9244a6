// Nanoseconds to and from the system's form of a time.
#ifndef TYCHO_BASE_POSIX_TIMESPEC_H
#define TYCHO_BASE_POSIX_TIMESPEC_H

#include "base/clock.h"

#include <inttypes.h>
#include <time.h>

static inline int64_t from_timespec(struct timespec time) {
    return (int64_t)time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

// A file may claim any date, and nanoseconds reach only from 1678 to 2262.
static inline int64_t from_file_timespec(struct timespec time) {
    return imaxabs(time.tv_sec) < INT64_MAX / NANOSECONDS_PER_SECOND ? from_timespec(time) : 0;
}

static inline struct timespec to_timespec(int64_t nanoseconds) {
    return (struct timespec){nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND};
}

// 0 if there is no such clock.
static inline int64_t read_clock(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? from_timespec(now) : 0;
}

#endif
