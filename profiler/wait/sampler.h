// Decides which waits get their stacks read, so that reading takes a few percent of the time however often coroutines
// switch.
//
// While there is time to spare, every stack is read at its yield. Otherwise the decision waits for the resume, when the
// length of the wait is known. A long wait is then read and counted as it is. The short ones are laid end to end,
// twice: by their time, and by their number. Each line is cut at random gaps, and a wait with a cut in it is credited
// with the whole gap before that cut. So the totals are exact, and each stack's share of them is right on average.
//
// Thread: the VM thread. Times are nanoseconds on the monotonic clock.
#ifndef TYCHO_PROFILER_WAIT_SAMPLER_H
#define TYCHO_PROFILER_WAIT_SAMPLER_H

#include "profiler/stacks/stack_table.h"

enum {
    SHORT_WAIT_NANOSECONDS = 50000,
    // How far ahead reading at yields may get: enough for 100,000 coroutines that all start at once. Those whose last
    // wait was short get only half, so that a busy generator leaves some for the rest.
    READING_BURST_NANOSECONDS = 2000000000,
};

// One of the two lines.
typedef struct WaitLine {
    int64_t passed; // since the last cut
    int64_t gap;    // from the last cut to the next
    int64_t mean_gap;
    int64_t least_mean_gap;
    StackId last_stack; // of the last cut
    int64_t period_start;
    int64_t period_cost; // of the reading since then
} WaitLine;

typedef struct WaitSampler {
    int64_t paid_until; // the reading at yields so far is worth this much of the program's time
    WaitLine time;
    WaitLine number;
    uint64_t random;
} WaitSampler;

void wait_sampler_start(WaitSampler *sampler, int64_t now);

static inline bool wait_sampler_reads_at_yield(const WaitSampler *sampler, int64_t now, bool last_wait_was_short) {
    return sampler->paid_until < now - (last_wait_was_short ? READING_BURST_NANOSECONDS / 2 : 0);
}

void wait_sampler_pay_at_yield(WaitSampler *sampler, int64_t now, size_t depth);

static inline bool wait_sampler_is_long(const WaitSampler *sampler, int64_t nanoseconds) {
    return nanoseconds >= sampler->time.mean_gap;
}

// Adds a wait to the line, and returns whether it has a cut in it.
static inline bool wait_line_extend(WaitLine *line, int64_t amount) {
    return (line->passed += amount) >= line->gap;
}

// Returns what such a wait is credited with.
int64_t wait_sampler_cut(WaitSampler *sampler, WaitLine *line, StackId stack);

// Notes that a stack was read on the line's account, and widens or narrows its gaps to suit.
void wait_line_pay(WaitLine *line, int64_t now, size_t depth);

#endif
