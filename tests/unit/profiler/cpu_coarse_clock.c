// Telling work from sleep by a CPU clock that moves in steps of many ticks, as Wine's does.
#include "profiler/cpu/thread_usage.h"

#include <criterion/criterion.h>

enum { TICK = NANOSECONDS_PER_MILLISECOND, STEP = 10 * TICK };

typedef enum { IN_LUA, IN_C, ASLEEP } Activity;

static ThreadUsage usage = {.clock = INT32_MAX}; // no such clock exists, so it reads as 0
static int64_t now, unreported;

static int count_busy_ticks(Activity activity, int tick_count) {
    Watcher watcher = {.clock_step_nanoseconds = STEP};
    atomic_bool wants_stack = activity != IN_LUA;
    int busy_count = 0;
    for (int tick = 0; tick < tick_count; tick++) {
        now += TICK;
        if (activity != ASLEEP) unreported += TICK;
        usage.cpu_nanoseconds = -(unreported / STEP * STEP);
        unreported %= STEP;
        TickContext context = {.now_nanoseconds = now, .watcher = &watcher, .wants_stack = &wants_stack};
        busy_count += thread_usage_classify(&usage, &context) == TICK_BUSY;
    }
    return busy_count;
}

Test(coarse_clock, short_bursts_of_lua_are_busy_and_the_sleep_between_is_not) {
    for (int round = 0; round < 50; round++) {
        cr_assert_eq(count_busy_ticks(IN_LUA, 3), 3);
        cr_assert_eq(count_busy_ticks(ASLEEP, 4), 0);
    }
}

Test(coarse_clock, work_in_c_is_counted_whole_but_up_to_a_step_late) {
    int in_time = count_busy_ticks(IN_C, 200);
    cr_expect_geq(in_time, 200 - STEP / TICK);
    cr_expect_eq(in_time + count_busy_ticks(ASLEEP, 200), 200);
}
