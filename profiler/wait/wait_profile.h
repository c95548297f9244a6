// Totals by stack, and the finished profile that is made of them. A count of coroutines is such a profile too: its
// waits are all unfinished, and have no time.
//
// Thread: a profile is read-only, so any.
// Invariant: a profile keeps its frames, so one that is in no list may outlive its state.
#ifndef TYCHO_PROFILER_WAIT_WAIT_PROFILE_H
#define TYCHO_PROFILER_WAIT_WAIT_PROFILE_H

#include "profiler/stacks/stack_table.h"
#include "profiler/state/profiler.h"

enum { WAIT_MAX_DEPTH = 256, WAIT_STACK_TABLE_SIZE = 1 << 18 };

// About 126 years, which 100,000 coroutines wait in half a day. A profile with more is scaled down to this.
#define WAIT_MAX_NANOSECONDS 4e18

typedef struct WaitCounts {
    double nanoseconds;
    uint64_t waits;
    uint64_t unfinished;
} WaitCounts;

// An empty one is all zeros.
typedef struct WaitTotals {
    WaitCounts *by_stack;
    uint32_t capacity;
    WaitCounts dropped; // also what there was no memory for
} WaitTotals;

// Returns where to count a stack that has no place in `by_stack`.
WaitCounts *wait_totals_make_room(WaitTotals *totals, StackId stack);

static inline void wait_totals_add(WaitTotals *totals, StackId stack, WaitCounts counts) {
    bool has_place = stack >= FIXED_STACK_COUNT && stack < totals->capacity;
    WaitCounts *sum = has_place ? &totals->by_stack[stack] : wait_totals_make_room(totals, stack);
    sum->nanoseconds += counts.nanoseconds;
    sum->waits += counts.waits;
    sum->unfinished += counts.unfinished;
}

void wait_totals_add_all(WaitTotals *totals, const WaitTotals *more);
void wait_totals_clear(WaitTotals *totals);

// The stack of a suspended coroutine, outermost first.
typedef struct YieldStack {
    uint32_t count;
    size_t depth; // before truncation
    FrameId frames[WAIT_MAX_DEPTH + 1];
    int32_t lines[WAIT_MAX_DEPTH + 1];
} YieldStack;

// On the VM thread, without the profiler's lock. It leaves errno alone.
void yield_stack_read(YieldStack *stack, const Profiler *profiler, lua_State *coroutine);

struct TychoWaitProfile {
    TychoWaitSummary summary;
    TychoWaitSite *sites;
    TychoStack *stacks; // by StackId, so a caller comes before its callees
    uint32_t stack_count;
    bool is_scaled;  // to WAIT_MAX_NANOSECONDS
    bool is_partial; // the reading from outside was cut short
    char *title;
    FrameTable *frames;
    atomic_uint reference_count;

    // The list of the profiles that lua_close deletes, under the owner's lock. `owner` is NULL if it is in none.
    Profiler *owner;
    TychoWaitProfile *next;
    TychoWaitProfile **link; // what points at it
};

// `summary` has its title, which may be NULL, its times and its flags. Returns NULL if there is no memory.
TychoWaitProfile *wait_profile_create(TychoWaitSummary summary, const WaitTotals *totals, const StackTable *stacks,
                                      FrameTable *frames);

// Adds a reference, which Tycho_DeleteWaitProfile takes away.
TychoWaitProfile *wait_profile_retain(TychoWaitProfile *profile);

#endif
