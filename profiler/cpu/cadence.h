// When ticks are due. All the recordings of a process that have the same interval share one cadence.
//
// Each gap is drawn at random, from half the interval to one and a half, so ticks cannot keep step with a program's
// loop. With `precise_timing` the gaps are equal.
//
// A tick has the time at which it was due, however late the sampler is, and lateness moves no later tick. Where the two
// share a processor, the program tends to run just after the sampler has, so it would otherwise be missed.
//
// Thread: any that holds the sampler's lock.
#ifndef TYCHO_PROFILER_CPU_CADENCE_H
#define TYCHO_PROFILER_CPU_CADENCE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Cadence Cadence;
struct Cadence {
    Cadence *next;
    uint32_t user_count;
    uint32_t interval_microseconds;
    bool is_precise;
    bool is_ticking;               // in the present round
    int64_t previous_microseconds; // the tick before the latest
    int64_t latest_microseconds;
    int64_t due_microseconds;
    int64_t tick_count; // with those that would have fallen in the time that was left out
    uint64_t random_state;
};

// Finds or adds one, and counts a user. A new one is at a random point of its interval.
// Returns NULL if there is no memory.
Cadence *cadence_join(Cadence **list, uint32_t interval_microseconds, bool is_precise, int64_t now_microseconds);
void cadence_leave(Cadence **list, Cadence *cadence);

// Begins a round: ticks if it is due by `now`, and plans the next tick as if the interval were at least
// `shortest_interval`. Several that are overdue become one.
void cadence_advance(Cadence *cadence, int64_t now_microseconds, int64_t shortest_interval_microseconds);

// Passes over the ticks that were due by `now`, whose time is then no later tick's.
void cadence_skip(Cadence *cadence, int64_t now_microseconds);

// Returns the one that is due first, or NULL if the list is empty.
const Cadence *cadence_find_next(const Cadence *list);

#endif
