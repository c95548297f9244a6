// The tracer's clock, which is read twice for every call, and so is the processor's own counter where that is steady.
//
// Thread: any.
// Invariant: its unit is unknown. A frame also reads the monotonic clock at both its ends, and scales by that.
#ifndef TYCHO_PROFILER_TRACE_TRACE_CLOCK_H
#define TYCHO_PROFILER_TRACE_TRACE_CLOCK_H

#include "base/clock.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

typedef struct TraceClock {
    bool uses_counter;
} TraceClock;

static inline TraceClock trace_clock_choose(void) {
#ifdef __x86_64__
    enum { INVARIANT_COUNTER_BIT = 1 << 8 };
    const unsigned power_management_leaf = 0x80000007;
    unsigned eax, ebx, ecx, edx;
    return (TraceClock){__get_cpuid(power_management_leaf, &eax, &ebx, &ecx, &edx) && (edx & INVARIANT_COUNTER_BIT)};
#else
    return (TraceClock){false};
#endif
}

// After a move to another processor, a reading may be a little behind the one before.
static inline int64_t trace_clock_read(TraceClock clock) {
#ifdef __x86_64__
    if (clock.uses_counter) return (int64_t)__builtin_ia32_rdtsc();
#endif
    (void)clock;
    return clock_now_nanoseconds();
}

#endif
