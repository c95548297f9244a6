// Lists the suspended coroutines of a state that cannot be reached, abandoned or not, with their stacks.
//
// Thread: any, without the profiler's lock.
#ifndef TYCHO_PROFILER_WAIT_OUTSIDE_WAITS_H
#define TYCHO_PROFILER_WAIT_OUTSIDE_WAITS_H

#include "profiler/wait/wait_profile.h"

typedef struct OutsideWait {
    const lua_State *coroutine; // only to compare
    uint32_t number;            // see vm/observe/waits.h
    StackId stack;
} OutsideWait;

// An empty one is all zeros.
typedef struct OutsideWaits {
    OutsideWait *waits;
    uint32_t count;
    uint32_t capacity;
    StackTable *stacks;
    bool is_partial;
} OutsideWaits;

// Fills an empty list until the deadline. Returns false if memory ran out; the list then has what came before that.
bool outside_waits_read(OutsideWaits *list, const Profiler *profiler, int64_t deadline_nanoseconds);

void outside_waits_clear(OutsideWaits *list);

#endif
