// When ticks are due. See cadence.h.
#include "profiler/cpu/cadence.h"

#include "base/hash.h"

#include <stdlib.h>

enum { MAX_DRAWS = 16 }; // for missed ticks; those before them are taken to have been regular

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
        cadence_restart(cadence, now_microseconds);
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

static int64_t draw_gap(Cadence *cadence, int64_t interval) {
    if (cadence->is_precise) return interval;
    cadence->random_state += 0x9E3779B97F4A7C15U;
    uint64_t random = hash_mix(cadence->random_state, cadence->random_state ^ 0xD1B54A32D192ED03U);
    int64_t spread = interval / 2;
    return interval - spread + (int64_t)(random % (uint64_t)(2 * spread + 1));
}

void cadence_restart(Cadence *cadence, int64_t now_microseconds) {
    cadence->latest_microseconds = now_microseconds;
    cadence->due_microseconds = now_microseconds + draw_gap(cadence, cadence->interval_microseconds);
}

void cadence_advance(Cadence *cadence, int64_t now_microseconds, int64_t shortest_interval_microseconds) {
    cadence->is_ticking = cadence->due_microseconds <= now_microseconds;
    if (!cadence->is_ticking) return;
    int64_t interval = cadence->interval_microseconds;
    if (interval < shortest_interval_microseconds) interval = shortest_interval_microseconds;
    int64_t missed_count = (now_microseconds - cadence->due_microseconds) / interval;
    if (missed_count > MAX_DRAWS) cadence->due_microseconds += (missed_count - MAX_DRAWS) * interval;
    cadence->previous_microseconds = cadence->latest_microseconds;
    do {
        cadence->latest_microseconds = cadence->due_microseconds;
        cadence->due_microseconds += draw_gap(cadence, interval);
    } while (cadence->due_microseconds <= now_microseconds);
}

const Cadence *cadence_find_next(const Cadence *list) {
    const Cadence *next = list;
    for (const Cadence *cadence = list; cadence != NULL; cadence = cadence->next) {
        if (cadence->due_microseconds < next->due_microseconds) next = cadence;
    }
    return next;
}
