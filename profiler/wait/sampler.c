// See sampler.h.
#include "profiler/wait/sampler.h"

#include "base/clock.h"
#include "base/hash.h"

enum {
    // A read is charged thirty or more times what it takes. Timing it instead would charge for the system's
    // preemptions.
    CHARGE_PER_FRAME_NANOSECONDS = 1500,
    FRAMES_OF_OVERHEAD = 3,
    PERIOD_NANOSECONDS = NANOSECONDS_PER_MILLISECOND,
    LEAST_TIME_GAP_NANOSECONDS = 1000,
    LEAST_NUMBER_GAP = 4,
};

static int64_t find_charge(size_t depth) {
    return (int64_t)(depth + FRAMES_OF_OVERHEAD) * CHARGE_PER_FRAME_NANOSECONDS;
}

static WaitLine make_line(int64_t least_mean_gap, int64_t now) {
    return (WaitLine){.mean_gap = least_mean_gap, .least_mean_gap = least_mean_gap, .period_start = now};
}

void wait_sampler_start(WaitSampler *sampler, int64_t now) {
    *sampler = (WaitSampler){.paid_until = now - READING_BURST_NANOSECONDS,
                             .time = make_line(LEAST_TIME_GAP_NANOSECONDS, now),
                             .number = make_line(LEAST_NUMBER_GAP, now),
                             .random = (uint64_t)now};
}

void wait_sampler_pay_at_yield(WaitSampler *sampler, int64_t now, size_t depth) {
    if (sampler->paid_until < now - READING_BURST_NANOSECONDS) sampler->paid_until = now - READING_BURST_NANOSECONDS;
    sampler->paid_until += find_charge(depth);
}

// Equal gaps could keep step with a loop.
int64_t wait_sampler_cut(WaitSampler *sampler, WaitLine *line, StackId stack) {
    int64_t credit = 0;
    while (line->passed >= line->gap) {
        credit += line->gap;
        line->passed -= line->gap;
        sampler->random += HASH_MULTIPLIER;
        uint64_t random = hash_mix(sampler->random, sampler->random ^ HASH_MULTIPLIER >> 1);
        line->gap = line->mean_gap / 2 + (int64_t)(random % (uint64_t)(line->mean_gap + 1));
    }
    line->last_stack = stack;
    return credit;
}

// A line aims at being charged between an eighth and a half of the time.
void wait_line_pay(WaitLine *line, int64_t now, size_t depth) {
    line->period_cost += find_charge(depth);
    int64_t elapsed = now - line->period_start;
    if (line->period_cost < PERIOD_NANOSECONDS && elapsed < 8 * (int64_t)PERIOD_NANOSECONDS) return;
    if (elapsed < 2 * line->period_cost && line->mean_gap < INT64_MAX / 8) {
        line->mean_gap *= 2;
    } else if (elapsed > 8 * line->period_cost && line->mean_gap > line->least_mean_gap) {
        line->mean_gap /= 2;
    }
    line->period_start = now;
    line->period_cost = 0;
}
