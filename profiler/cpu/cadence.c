// When ticks are due. See cadence.h.
#include "profiler/cpu/cadence.h"

#include "base/hash.h"

#include <stdlib.h>

enum { MAX_DRAWS = 16 }; // for missed ticks; those before them are taken to have been regular

// From 0 to `most`.
static int64_t draw(Cadence *cadence, int64_t most) {
    cadence->random_state += HASH_MULTIPLIER;
    return (int64_t)(hash_mix(cadence->random_state, cadence->random_state ^ 0xD1B54A32D192ED03U) %
                     (uint64_t)(most + 1));
}

static int64_t draw_gap(Cadence *cadence, int64_t interval) {
    return cadence->is_precise ? interval : interval - interval / 2 + draw(cadence, interval / 2 * 2);
}

Cadence *cadence_join(Cadence **list, uint32_t interval_microseconds, bool is_precise, int64_t now_microseconds) {
    Cadence *cadence = *list;
    for (; cadence != NULL; cadence = cadence->next) {
        if (cadence->interval_microseconds == interval_microseconds && cadence->is_precise == is_precise) break;
    }
    if (cadence == NULL) {
        if ((cadence = malloc(sizeof *cadence)) == NULL) return NULL;
        *cadence = (Cadence){.next = *list,
                             .interval_microseconds = interval_microseconds,
                             .is_precise = is_precise,
                             .random_state = (uint64_t)now_microseconds};
        cadence->latest_microseconds = now_microseconds - (is_precise ? 0 : draw(cadence, interval_microseconds - 1));
        cadence->due_microseconds = cadence->latest_microseconds + interval_microseconds;
        *list = cadence;
    }
    cadence->user_count++;
    return cadence;
}

void cadence_leave(Cadence **list, Cadence *cadence) {
    if (--cadence->user_count > 0) return;
    while (*list != cadence) list = &(*list)->next;
    *list = cadence->next;
    free(cadence);
}

void cadence_advance(Cadence *cadence, int64_t now_microseconds, int64_t shortest_interval_microseconds) {
    cadence->is_ticking = cadence->due_microseconds <= now_microseconds;
    if (!cadence->is_ticking) return;
    int64_t interval = cadence->interval_microseconds;
    if (interval < shortest_interval_microseconds) interval = shortest_interval_microseconds;
    int64_t missed_count = (now_microseconds - cadence->due_microseconds) / interval;
    if (missed_count > MAX_DRAWS) cadence->due_microseconds += (missed_count - MAX_DRAWS) * interval;
    cadence->tick_count++;
    cadence->previous_microseconds = cadence->latest_microseconds;
    do {
        cadence->latest_microseconds = cadence->due_microseconds;
        cadence->due_microseconds += draw_gap(cadence, interval);
    } while (cadence->due_microseconds <= now_microseconds);
}

void cadence_skip(Cadence *cadence, int64_t now_microseconds) {
    int64_t overdue = now_microseconds - cadence->due_microseconds;
    if (overdue > 0) cadence->tick_count += overdue / cadence->interval_microseconds;
    cadence_advance(cadence, now_microseconds, 0);
}

const Cadence *cadence_find_next(const Cadence *list) {
    const Cadence *next = list;
    for (const Cadence *cadence = list; cadence != NULL; cadence = cadence->next) {
        if (cadence->due_microseconds < next->due_microseconds) next = cadence;
    }
    return next;
}
