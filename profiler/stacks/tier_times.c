// The time of each tier. See tier_times.h.
#include "profiler/stacks/tier_times.h"

#include "base/grow.h"

#include <stdlib.h>

enum { MAX_LINES = 1 << 16 };

void tier_times_add(TierTimes *times, InterpretedLine added) {
    if (added.reason == NULL) {
        times->machine_microseconds += added.microseconds;
        return;
    }
    times->interpreted_microseconds += added.microseconds;
    // Each further reason on the same line takes the next free key.
    uintptr_t key = (uintptr_t)added.frame->id << 40 | (uintptr_t)added.line << 8 | 1;
    for (const uint32_t *known; (known = address_map_find(&times->positions, key)) != NULL; key++) {
        if (times->lines[*known].reason != added.reason) continue;
        times->lines[*known].microseconds += added.microseconds;
        return;
    }
    if (times->line_count == MAX_LINES) return;
    InterpretedLine *lines = grow_array(times->lines, times->line_count, &times->line_capacity, sizeof *lines);
    if (lines == NULL) return;
    times->lines = lines;
    if (address_map_put(&times->positions, key, times->line_count)) lines[times->line_count++] = added;
}

void tier_times_clear(TierTimes *times) {
    address_map_clear(&times->positions);
    free(times->lines);
    *times = (TierTimes){0};
}
