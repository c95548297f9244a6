// When ticks are due, by a made-up clock.
#include "profiler/cpu/cadence.h"

#include <criterion/criterion.h>

enum { INTERVAL = 1000, TICKS = 200000 };

Test(cpu_cadence, ticks_keep_their_interval_on_average_and_cover_a_loops_period_evenly) {
    enum { PERIOD = 20000, PARTS = 200 };
    Cadence *list = NULL, *cadence = cadence_join(&list, INTERVAL, false, 0);
    int counts[PARTS] = {0};
    for (int tick = 0; tick < TICKS; tick++) {
        cadence_advance(cadence, cadence->due_microseconds, 0);
        counts[cadence->latest_microseconds % PERIOD * PARTS / PERIOD]++;
    }
    cr_expect_float_eq((double)cadence->latest_microseconds / TICKS, INTERVAL, 5);
    for (int part = 0; part < PARTS; part++) cr_expect_float_eq(counts[part], TICKS / PARTS, 150, "part %d", part);
    cadence_leave(&list, cadence);
}

Test(cpu_cadence, a_short_recording_has_its_chance_of_a_tick) {
    int count = 0;
    for (int64_t start = 0; start < 10000; start++) {
        Cadence *list = NULL, *cadence = cadence_join(&list, INTERVAL, false, start);
        count += cadence->due_microseconds <= start + INTERVAL / 4;
        cadence_leave(&list, cadence);
    }
    cr_expect_float_eq(count, 2500, 200);
}

Test(cpu_cadence, lateness_moves_no_tick) {
    Cadence *lists[2] = {0};
    Cadence *punctual = cadence_join(&lists[0], INTERVAL, false, 7),
            *late = cadence_join(&lists[1], INTERVAL, false, 7);
    for (int round = 0; round < 100; round++) {
        int64_t now = late->due_microseconds + round * 50, before = late->latest_microseconds;
        cadence_advance(late, now, 0);
        while (punctual->due_microseconds <= now) cadence_advance(punctual, punctual->due_microseconds, 0);
        cr_assert(late->is_ticking && late->previous_microseconds == before);
        cr_assert_eq(late->latest_microseconds, punctual->latest_microseconds);
        cr_assert_eq(late->due_microseconds, punctual->due_microseconds);
    }
    cadence_leave(&lists[0], punctual);
    cadence_leave(&lists[1], late);
}

Test(cpu_cadence, equal_intervals_share_one_and_a_precise_one_is_regular) {
    Cadence *list = NULL, *first = cadence_join(&list, INTERVAL, false, 0);
    cr_expect_eq(cadence_join(&list, INTERVAL, false, 5), first);
    Cadence *precise = cadence_join(&list, 10, true, 0);
    cr_expect_eq(cadence_find_next(list), precise);
    cadence_advance(precise, 95, 0);
    cr_expect(precise->latest_microseconds == 90 && precise->due_microseconds == 100);
    cadence_leave(&list, first);
    cadence_leave(&list, precise);
    cr_expect_eq(list, first);
    cadence_leave(&list, first);
    cr_expect_null(list);
}
