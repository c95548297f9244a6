// Watching the process's file descriptors. See descriptors.h.
#include "vm/heap/descriptors.h"

#include "base/c_library.h"

#include <errno.h>

enum {
    SAMPLE_COUNT = 64, // evenly spaced, up to the highest descriptor of a range
    FIRST_MARK = SAMPLE_COUNT / 2,
    FIRST_COUNTDOWN = 8,
    MAX_COUNTDOWN = 128,
    LOOKS_PER_HEADROOM = 8,
};

void descriptors_start_watch(DescriptorWatch *watch) {
    *watch = (DescriptorWatch){.countdown = FIRST_COUNTDOWN, .of_limit.mark = FIRST_MARK, .of_select.mark = FIRST_MARK};
}

void descriptors_note_cycle(DescriptorWatch *watch) {
    watch->has_tried_minor = false;
    watch->of_limit.needs_new_mark = true;
    watch->of_select.needs_new_mark = true;
}

// Samples count from 1.
static bool sample_is_open(uint64_t range, uint32_t sample) {
    return file_number_is_open((int)((range - 1) * sample / SAMPLE_COUNT));
}

static uint32_t count_open_samples(uint64_t range) {
    uint32_t count = 0;
    for (uint32_t sample = 1; sample <= SAMPLE_COUNT; sample++) count += sample_is_open(range, sample);
    return count;
}

// If that many descriptors have been opened, lowest first, the one at the mark is among them.
static bool gauge_is_at_mark(DescriptorGauge *gauge, uint64_t range) {
    bool may_be_at_mark = gauge->mark <= SAMPLE_COUNT && sample_is_open(range, gauge->mark);
    if (!gauge->needs_new_mark) return may_be_at_mark && count_open_samples(range) >= gauge->mark;
    gauge->needs_new_mark = false;
    if (gauge->mark == FIRST_MARK && !may_be_at_mark) return false;
    uint32_t open = count_open_samples(range);
    gauge->mark = (uint8_t)(open < SAMPLE_COUNT ? open + (SAMPLE_COUNT - open + 1) / 2 : SAMPLE_COUNT + 1);
    return false;
}

// A minor collection makes the newest files old, and those have the highest descriptors. They pile up above the mark.
static bool gauge_is_filling_from_above(const DescriptorGauge *gauge, uint64_t range) {
    uint32_t open = 0;
    for (uint32_t sample = gauge->mark + 1U; sample <= SAMPLE_COUNT; sample++) open += sample_is_open(range, sample);
    return open > 0 && 2 * open >= SAMPLE_COUNT - (uint32_t)gauge->mark;
}

DescriptorLevel descriptors_look(DescriptorWatch *watch) {
    int saved_errno = errno;
    FileLimits limits = file_limits_read();
    uint64_t range = limits.open_count;
    DescriptorLevel level = DESCRIPTORS_PLENTIFUL;
    if (gauge_is_at_mark(&watch->of_limit, range) ||
        (watch->has_tried_minor && gauge_is_filling_from_above(&watch->of_limit, range))) {
        level = DESCRIPTORS_SCARCE;
    } else if (range > limits.select_count && gauge_is_at_mark(&watch->of_select, limits.select_count)) {
        level = DESCRIPTORS_MANY;
    }
    if (level == DESCRIPTORS_PLENTIFUL) watch->has_tried_minor = false;
    // After a collection, the next look is soon, to see what it has achieved.
    uint32_t samples_left = level == DESCRIPTORS_SCARCE ? 1 : SAMPLE_COUNT + 1U - watch->of_limit.mark;
    uint64_t countdown = range * samples_left / SAMPLE_COUNT / LOOKS_PER_HEADROOM + 1;
    watch->countdown = countdown < MAX_COUNTDOWN ? (uint32_t)countdown : MAX_COUNTDOWN;
    errno = saved_errno;
    return level;
}
