// The system's clocks, all in nanoseconds. Each system defines these.
//
// Thread: any.
#ifndef TYCHO_BASE_CLOCK_H
#define TYCHO_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

enum { NANOSECONDS_PER_MILLISECOND = 1000000, NANOSECONDS_PER_SECOND = 1000000000 };

// The monotonic clock, for durations and deadlines.
int64_t clock_now_nanoseconds(void);

static inline int64_t clock_now_microseconds(void) {
    return clock_now_nanoseconds() / 1000;
}

// The calendar's clock, since 1970. It can jump.
int64_t clock_unix_nanoseconds(void);

// The processor time of one thread, which any thread may read.
typedef int64_t CpuClock;

CpuClock cpu_clock_of_current_thread(void);

// 0 once the thread has ended.
int64_t cpu_clock_read(CpuClock clock);

// False if that is not known. A process ends with its last thread, so a thread of Tycho's that serves one of the host's
// must not outlive it for long.
bool cpu_clock_thread_has_ended(CpuClock clock);

#endif
