// Carries sampled stacks and inline-cache reports, in the order in which they happened, away from the VM thread
// without making it wait for a lock.
//
// Thread: the VM thread pushes. Whoever holds the profiler's lock pops.
// Invariant: records hold frame ids and lines, never pcs, so they stay valid when code is moved or freed.
#ifndef TYCHO_PROFILER_CPU_TICK_RING_H
#define TYCHO_PROFILER_CPU_TICK_RING_H

#include "base/stack_position.h"
#include "profiler/state/profiler.h"

#include <stdatomic.h>

enum {
    MAX_SAMPLED_FRAMES = TYCHO_MAX_DEPTH + 2, // with (truncated), and a built-in function that has no frame
    TICK_RING_BYTES = 1 << 13,
};

typedef enum { RECORD_STACK, RECORD_CACHE_MISS } RecordKind;

typedef struct RecordHeader {
    RecordKind kind;
    uint32_t frame_count;       // 0 while the host runs; 1 for a cache miss
    const lua_State *coroutine; // that was running, or NULL if that is not known; only ever compared
    bool is_collecting;
    bool has_slept; // the thread has blocked since its last stack
    bool gave_up;
    bool has_positions;
    bool is_in_lua;              // the time went to the last frame's own instructions
    uint64_t machine_ring_count; // the C stacks from before this count go with this stack, or with an earlier one
    int64_t timer_microseconds;  // the ticks of a CPU timer that this stack answers
    const char *reason;          // of a cache miss; or, with `is_in_lua`, why it was not machine code, or NULL
} RecordHeader;

typedef struct Record {
    RecordHeader header;
    FrameId frames[MAX_SAMPLED_FRAMES]; // outermost first
    int32_t lines[MAX_SAMPLED_FRAMES];
    StackPosition positions[MAX_SAMPLED_FRAMES];
} Record;

// It is empty if both counters are 0. The counters have the bytes between them, so that they do not share a cache line.
typedef struct TickRing {
    _Atomic uint64_t pushed_bytes;
    char bytes[TICK_RING_BYTES];
    _Atomic uint64_t popped_bytes;
} TickRing;

// Returns false, having done nothing, if there is no room. A very deep stack never finds any.
bool tick_ring_push(TickRing *ring, const Record *record);

bool tick_ring_is_empty(const TickRing *ring);

// Returns false if the ring is empty.
bool tick_ring_pop(TickRing *ring, Record *out);

#endif
