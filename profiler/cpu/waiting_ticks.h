// The kinds of tick, and a count of those that wait for their stack.
#ifndef TYCHO_PROFILER_CPU_WAITING_TICKS_H
#define TYCHO_PROFILER_CPU_WAITING_TICKS_H

#include <stdint.h>

// What a thread was doing at a tick. One that is not running may be blocked, or may only be waiting for a processor;
// where the sampler cannot tell which, the stack's `has_slept` decides.
typedef enum {
    TICK_BUSY,
    TICK_STOPPED_AFTER_WORK, // not running, but it has used about a tick of CPU time
    TICK_JUST_SLEPT,         // it has run and is now asleep; under Lua code, it fell asleep only after answering
    TICK_STOPPED,            // not running, and it has used less
    TICK_RUNNABLE,           // likewise, and it is known to be waiting for a processor
    TICK_IDLE,               // from Tycho_SetIdle, or the process was suspended

    // These make up the gaps in which the state had no ticks, and need no stack.
    TICK_OTHER_STATES, // its thread was working for another state
    TICK_AT_REST,      // its thread slept, or it had none
    TICK_NO_SAMPLER,   // the system had no thread to give
    TICK_KIND_COUNT,
    FIRST_GAP_KIND = TICK_OTHER_STATES
} TickKind;

typedef struct WaitingTicks {
    uint64_t count;
    int64_t microseconds;
    uint32_t node; // these two say where they went, while their samples are brought up to date
    int32_t line;
} WaitingTicks;

#endif
