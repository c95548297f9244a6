// Which frames a tracer keeps, against a model that keeps them all.
#include "profiler/trace/history.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { FRAME_COUNT = 200 };

static bool should_keep(const int64_t *durations, uint32_t count, uint32_t index, const History *limits) {
    uint32_t slower_count = 0;
    for (uint32_t i = 0; i < count; i++) slower_count += durations[i] > durations[index];
    return count - index <= limits->recent_limit || slower_count < limits->slow_limit;
}

static void compare_with_model(uint32_t recent_limit, uint32_t slow_limit, unsigned seed) {
    History history;
    cr_assert(history_init(&history, recent_limit, slow_limit));
    int64_t durations[FRAME_COUNT];
    for (uint32_t count = 1; count <= FRAME_COUNT; count++) {
        durations[count - 1] = (int64_t)(rand_r(&seed) % 1000) * FRAME_COUNT + count; // no two are equal
        TychoTracedFrame *frame = malloc(sizeof *frame);
        *frame = (TychoTracedFrame){.number = count, .duration_nanoseconds = durations[count - 1]};
        history_add(&history, frame);

        uint32_t kept = 0;
        bool agrees = true;
        for (uint32_t i = 0; i < count && agrees; i++) {
            if (!should_keep(durations, count, i, &history)) continue;
            agrees = kept < history.count && history.frames[kept++].frame->number == i + 1;
        }
        cr_assert(agrees && kept == history.count, "%u recent, %u slow, frame %u", recent_limit, slow_limit, count);
    }
    history_release(&history);
}

Test(history, keeps_exactly_the_latest_and_the_slowest) {
    for (uint32_t recent = 1; recent <= 9; recent += 4) {
        for (uint32_t slow = 0; slow <= 12; slow += 3) compare_with_model(recent, slow, recent * 100 + slow);
        compare_with_model(recent, 1, recent);
    }
}
