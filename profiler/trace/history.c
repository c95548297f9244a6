// Decides which frames are kept. See history.h.
#include "profiler/trace/history.h"

#include <stdlib.h>
#include <string.h>

bool history_init(History *history, uint32_t recent_limit, uint32_t slow_limit) {
    *history = (History){.recent_limit = recent_limit, .slow_limit = slow_limit};
    history->frames = malloc(((size_t)recent_limit + slow_limit + 1) * sizeof *history->frames);
    return history->frames != NULL;
}

void history_clear(History *history) {
    for (uint32_t i = 0; i < history->count; i++) free(history->frames[i].frame);
    history->count = history->recent_count = history->slow_count = 0;
}

void history_release(History *history) {
    history_clear(history);
    free(history->frames);
}

static void drop_unless_kept(History *history, uint32_t index) {
    KeptFrame *kept = &history->frames[index];
    if (kept->is_slow || index >= history->count - history->recent_count) return;
    free(kept->frame);
    memmove(kept, kept + 1, (--history->count - index) * sizeof *kept);
}

// There must be a slow frame.
static uint32_t find_fastest_slow_frame(const History *history) {
    uint32_t found = 0;
    int64_t shortest = INT64_MAX;
    for (uint32_t i = 0; i < history->count; i++) {
        const KeptFrame *kept = &history->frames[i];
        if (!kept->is_slow || kept->frame->duration_nanoseconds > shortest) continue;
        shortest = kept->frame->duration_nanoseconds;
        found = i;
    }
    return found;
}

void history_add(History *history, TychoTracedFrame *frame) {
    bool has_room = history->slow_count < history->slow_limit;
    bool is_slow = has_room || (history->slow_limit > 0 && frame->duration_nanoseconds > history->slow_nanoseconds);
    history->frames[history->count++] = (KeptFrame){frame, is_slow};
    if (history->recent_count < history->recent_limit) {
        history->recent_count++;
    } else {
        drop_unless_kept(history, history->count - history->recent_count - 1);
    }
    if (!is_slow) return;

    if (has_room) {
        if (++history->slow_count < history->slow_limit) return;
    } else {
        uint32_t index = find_fastest_slow_frame(history);
        history->frames[index].is_slow = false;
        drop_unless_kept(history, index);
    }
    history->slow_nanoseconds = history->frames[find_fastest_slow_frame(history)].frame->duration_nanoseconds;
}
