// The servers' times, which are milliseconds on the monotonic clock.
//
// Thread: any.
#ifndef TYCHO_INSPECTOR_NET_DEADLINE_H
#define TYCHO_INSPECTOR_NET_DEADLINE_H

#include "base/clock.h"

#define NEVER INT64_MAX

static inline int64_t deadline_after(int64_t milliseconds) {
    return clock_now_nanoseconds() / NANOSECONDS_PER_MILLISECOND + milliseconds;
}

static inline bool deadline_has_passed(int64_t deadline) {
    return deadline_after(0) >= deadline;
}

static inline int64_t deadline_earlier(int64_t left, int64_t right) {
    return left < right ? left : right;
}

#endif
