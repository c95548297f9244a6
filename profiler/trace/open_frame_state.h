// The inside of an open frame, which open_frame.c and open_zones.c share. See open_frame.h.
#ifndef TYCHO_PROFILER_TRACE_OPEN_FRAME_STATE_H
#define TYCHO_PROFILER_TRACE_OPEN_FRAME_STATE_H

#include "profiler/trace/open_frame.h"
#include "profiler/trace/trace_clock.h"

// Times are readings of the trace clock.
typedef struct Entry {
    int64_t start;
    int64_t end;
    FrameId function; // with CONTINUED for a later part of a zone
    uint32_t depth;
} Entry;

enum {
    CONTINUED = 1 << 30,
    NOT_A_ZONE = FRAME_ROOT,
    // Zones that find the frame full are still followed, so that their ends do not close those that are in it.
    MAX_UNFIT_ZONES = 256,
    // For the zones of C code. The frame that overflows is often the slow one, and must still show the engine's share.
    RESERVED_ENTRIES = 1024,
};

_Static_assert((int)MAX_FRAMES <= (int)CONTINUED, "the flag must not be part of an id");

// A call, a zone or a collector step.
typedef struct OpenCall {
    const lua_State *thread; // only compared, since it may have been collected; NULL for a collector step
    uint32_t height;
    uint32_t entry; // for a zone that did not fit, the one that spare_entry gives
    Zone zone;
} OpenCall;

typedef struct Annotation {
    uint32_t owner; // the entry's index plus one, or 0 for the frame
    uint32_t offset;
} Annotation;

// A cache in front of the code map. Keys are never reused, so it never goes stale.
enum { KNOWN_FUNCTIONS = 512, MAX_HIDDEN_FUNCTIONS = 8 };
typedef struct KnownFunction {
    uint64_t key;
    FrameId frame;
} KnownFunction;

struct OpenFrame {
    Profiler *profiler;
    TraceClock clock;
    int64_t latest; // no reading is earlier than the one before, so entries always nest

    Entry *entries;
    OpenCall *calls; // outermost first
    uint32_t entry_count;
    uint32_t entry_capacity; // without the reserved ones
    uint32_t depth;
    uint64_t dropped_entry_count;
    bool has_zones;                 // some have been opened in this frame
    uint64_t unfollowed_zone_count; // of the open ones past MAX_UNFIT_ZONES
    PausedZones paused_zones;

    Annotation *annotations;
    char *text;
    uint32_t annotation_count;
    uint32_t text_length;
    uint32_t text_capacity;
    uint64_t dropped_annotation_count;

    int64_t start;
    int64_t start_nanoseconds;
    int64_t duration_nanoseconds;
    int64_t pause_start;
    int64_t pause_start_nanoseconds; // 0 unless a pause has begun in this frame

    KnownFunction known[KNOWN_FUNCTIONS];
    // C functions that have discarded their calls. Those get no entry from then on, which saves naming them.
    lua_CFunction hidden[MAX_HIDDEN_FUNCTIONS];
    uint32_t hidden_count;
};

static inline int64_t read_clock(OpenFrame *frame) {
    int64_t now = trace_clock_read(frame->clock);
    if (now > frame->latest) frame->latest = now;
    return frame->latest;
}

static inline uint32_t spare_entry(const OpenFrame *frame) {
    return frame->entry_capacity + RESERVED_ENTRIES;
}

static inline uint32_t count_free_entries(const OpenFrame *frame) {
    return frame->entry_count < frame->entry_capacity ? frame->entry_capacity - frame->entry_count : 0;
}

static inline bool claim_entry(OpenFrame *frame) {
    if (frame->entry_count < frame->entry_capacity) return true;
    frame->dropped_entry_count++;
    return false;
}

static inline void open_entry(OpenFrame *frame, const lua_State *thread, uint32_t height, FrameId function) {
    frame->entries[frame->entry_count] = (Entry){read_clock(frame), 0, function, frame->depth};
    frame->calls[frame->depth++] = (OpenCall){thread, height, frame->entry_count++, {NOT_A_ZONE, 0}};
}

static inline void close_down_to(OpenFrame *frame, uint32_t depth) {
    if (depth == frame->depth) return;
    int64_t now = read_clock(frame);
    while (frame->depth > depth) frame->entries[frame->calls[--frame->depth].entry].end = now;
}

// Returns the depth that is left without the calls of `thread` at `height` and above, and whatever is open inside them.
static inline uint32_t find_depth_below(const OpenFrame *frame, const lua_State *thread, uint32_t height) {
    uint32_t depth = frame->depth;
    // The top call belongs to another coroutine only if an error has unwound the calls of both.
    while (depth > 0 && frame->calls[depth - 1].thread != thread) depth--;
    uint32_t own_top = depth;
    while (depth > 0 && frame->calls[depth - 1].thread == thread && frame->calls[depth - 1].height >= height) depth--;
    return depth < own_top ? depth : frame->depth;
}

static inline void close_calls(OpenFrame *frame, const lua_State *thread, uint32_t height) {
    close_down_to(frame, find_depth_below(frame, thread, height));
}

static inline bool is_zone(const OpenCall *call) {
    return call->zone.name != NOT_A_ZONE;
}

// ---- open_zones.c ----

// Closes the top call of `L`. The zones that it leaves open go on in its caller, unless their coroutine is ending.
void open_frame_leave_call(OpenFrame *frame, lua_State *L, bool is_tail_call);

// Closes the calls of `L`. Its zones are paused, unless it has no call left to go on with.
void open_frame_suspend(OpenFrame *frame, lua_State *L);

// Opens them again, among its calls from the depth `first`, which have just been given the last entries.
void open_frame_resume_zones(OpenFrame *frame, lua_State *L, uint32_t first);

#endif
