// The frames that a tracer keeps: the latest few, and the slowest few of all.
//
// Thread: one at a time.
// Invariant: `frames` is in order of number, and holds each frame once, even one that is kept for both reasons.
#ifndef TYCHO_PROFILER_TRACE_HISTORY_H
#define TYCHO_PROFILER_TRACE_HISTORY_H

#include "tycho.h"

typedef struct KeptFrame {
    TychoTracedFrame *frame;
    bool is_slow;
} KeptFrame;

typedef struct History {
    KeptFrame *frames;
    uint32_t count;
    uint32_t recent_limit; // at least 1
    uint32_t recent_count; // they are the last of `frames`
    uint32_t slow_limit;
    uint32_t slow_count;
    int64_t slow_nanoseconds; // what a frame must exceed to be slow, once `slow_count` is at its limit
} History;

// Returns false if there is no memory. Either way, call history_release.
bool history_init(History *history, uint32_t recent_limit, uint32_t slow_limit);
void history_release(History *history);
void history_clear(History *history);

// Takes a frame from malloc, and frees those that it pushes out.
void history_add(History *history, TychoTracedFrame *frame);

#endif
