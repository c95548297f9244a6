// Records one frame's entries and annotations. See open_frame.h.
#include "profiler/trace/open_frame.h"

#include "base/clock.h"
#include "base/portable.h"
#include "profiler/stacks/code_map.h"
#include "profiler/trace/trace_clock.h"
#include "vm/observe/frame_depth.h"
#include "vm/observe/trace_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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
};

_Static_assert((int)MAX_FRAMES <= (int)CONTINUED, "the flag must not be part of an id");

// A call, a zone or a collector step.
typedef struct OpenCall {
    const lua_State *thread; // only compared, since it may have been collected; NULL for a collector step
    uint32_t height;
    uint32_t entry; // for a zone that did not fit, the spare one at `entry_capacity`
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
    uint32_t entry_capacity;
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

    KnownFunction known[KNOWN_FUNCTIONS];
    // C functions that have discarded their calls. Those get no entry from then on, which saves naming them.
    lua_CFunction hidden[MAX_HIDDEN_FUNCTIONS];
    uint32_t hidden_count;
};

OpenFrame *open_frame_create(Profiler *profiler, const TychoTracerOptions *options) {
    OpenFrame *frame = malloc(sizeof *frame);
    if (frame == NULL) return NULL;
    *frame = (OpenFrame){
        .profiler = profiler,
        .clock = trace_clock_choose(),
        .entries = malloc((options->entries + 1) * sizeof(Entry)),
        .calls = malloc((options->entries + MAX_UNFIT_ZONES) * sizeof(OpenCall)),
        .entry_capacity = options->entries,
        .annotations = malloc(options->annotation_bytes * sizeof(Annotation)),
        .text = malloc(options->annotation_bytes),
        .text_capacity = options->annotation_bytes,
    };
    if (frame->entries != NULL && frame->calls != NULL && frame->annotations != NULL && frame->text != NULL) {
        return frame;
    }
    open_frame_destroy(frame);
    return NULL;
}

void open_frame_destroy(OpenFrame *frame) {
    if (frame == NULL) return;
    free(frame->entries);
    free(frame->calls);
    free(frame->annotations);
    free(frame->text);
    paused_zones_clear(&frame->paused_zones);
    free(frame);
}

static inline int64_t read_clock(OpenFrame *frame) {
    int64_t now = trace_clock_read(frame->clock);
    if (now > frame->latest) frame->latest = now;
    return frame->latest;
}

void open_frame_begin(OpenFrame *frame) {
    frame->entry_count = frame->depth = frame->annotation_count = frame->text_length = 0;
    frame->dropped_entry_count = frame->dropped_annotation_count = frame->unfollowed_zone_count = 0;
    frame->has_zones = false;
    frame->start_nanoseconds = clock_now_nanoseconds();
    frame->start = frame->latest = trace_clock_read(frame->clock);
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

static FrameId find_function(const OpenFrame *frame, const ObservedFrame *call) {
    int host_error = errno;
    FrameId function = code_map_find_frame(frame->profiler->code_map, call);
    errno = host_error;
    return function;
}

static NEVER_INLINE FrameId look_up_top_function(OpenFrame *frame, lua_State *L, uint64_t key) {
    FrameWalk walk = observe_walk_frames(L);
    ObservedFrame call;
    if (!observe_next_frame(&walk, &call)) return FRAME_PROGRAM;
    FrameId function = find_function(frame, &call);
    if (key != 0 && function != FRAME_DROPPED) frame->known[key % KNOWN_FUNCTIONS] = (KnownFunction){key, function};
    return function;
}

static bool is_hidden(const OpenFrame *frame, lua_CFunction function) {
    for (uint32_t i = 0; i < frame->hidden_count; i++) {
        if (frame->hidden[i] == function) return true;
    }
    return false;
}

static inline void open_call(OpenFrame *frame, lua_State *L) {
    TopCall call = observe_top_call(L);
    if ((call.key == 0 && is_hidden(frame, observe_top_c_function(L))) || !claim_entry(frame)) return;
    const KnownFunction *known = &frame->known[call.key % KNOWN_FUNCTIONS];
    bool is_known = call.key != 0 && known->key == call.key;
    open_entry(frame, L, call.depth, is_known ? known->frame : look_up_top_function(frame, L, call.key));
}

// Nearly always, the call that returns is the innermost open one, or has no entry.
static inline bool close_innermost(OpenFrame *frame, lua_State *L) {
    if (frame->depth == 0) return true;
    const OpenCall *call = &frame->calls[frame->depth - 1];
    if (call->thread != L) return false;
    uint32_t height = observe_top_call(L).depth;
    if (call->height != height || is_zone(call)) return call->height < height;
    frame->entries[call->entry].end = read_clock(frame);
    frame->depth--;
    return true;
}

// Gives new entries to the calls that a coroutine was in when it yielded, outermost first.
static void reopen_calls(OpenFrame *frame, lua_State *L) {
    uint32_t count = 0;
    ObservedFrame call;
    for (FrameWalk walk = observe_walk_frames(L); observe_next_frame(&walk, &call) && call.position.thread == L;) {
        count++;
    }
    uint32_t room = frame->entry_capacity - frame->entry_count;
    uint32_t kept = count < room ? count : room;
    frame->dropped_entry_count += count - kept;
    if (kept == 0) return;

    FrameWalk walk = observe_walk_frames(L);
    observe_skip_frames(&walk, count - kept);
    int64_t now = read_clock(frame);
    for (uint32_t i = kept; i-- > 0 && observe_next_frame(&walk, &call);) {
        FrameId function = find_function(frame, &call);
        frame->entries[frame->entry_count + i] = (Entry){now, 0, function, frame->depth + i};
        frame->calls[frame->depth + i] =
            (OpenCall){L, observe_depth_of(&call), frame->entry_count + i, {NOT_A_ZONE, 0}};
    }
    frame->entry_count += kept;
    frame->depth += kept;
}

// ---- Zones ----

// `flags` is 0 or CONTINUED.
static void open_zone(OpenFrame *frame, const lua_State *thread, uint32_t height, Zone zone, FrameId flags) {
    frame->has_zones = true;
    if (claim_entry(frame)) {
        open_entry(frame, thread, height, zone.name | flags);
        frame->calls[frame->depth - 1].zone = zone;
    } else if (frame->depth < frame->entry_capacity + MAX_UNFIT_ZONES) {
        frame->calls[frame->depth++] = (OpenCall){thread, height, frame->entry_capacity, zone};
    } else {
        frame->unfollowed_zone_count++;
    }
}

// It is 0 if the top call of `L` is its first.
static uint32_t find_caller_height(lua_State *L) {
    FrameWalk walk = observe_walk_frames(L);
    observe_skip_frames(&walk, 1);
    ObservedFrame caller;
    return observe_next_frame(&walk, &caller) && caller.position.thread == L ? observe_depth_of(&caller) : 0;
}

void open_frame_begin_zone(OpenFrame *frame, lua_State *L, Zone zone, bool is_for_caller) {
    uint32_t height = is_for_caller ? find_caller_height(L) : observe_frame_depth(L);
    const OpenCall *top = frame->depth == 0 ? NULL : &frame->calls[frame->depth - 1];
    if (top != NULL && top->thread == L && top->height > height) height = top->height; // a hook has kept its entry
    open_zone(frame, L, height, zone, 0);
}

// Closes the top call of `L`. The zones that it leaves open go on in its caller, unless their coroutine is ending.
static void leave_call(OpenFrame *frame, lua_State *L, bool is_tail_call) {
    uint32_t end = frame->depth;
    uint32_t first = find_depth_below(frame, L, observe_frame_depth(L));
    uint32_t height = frame->has_zones && first < end ? find_caller_height(L) : 0;
    if (!frame->has_zones || (height == 0 && !is_tail_call && L != observe_main_thread(L))) {
        close_down_to(frame, first);
        return;
    }
    // A call that has no entry does not cut its zones.
    for (; first < end && frame->calls[first].thread == L && is_zone(&frame->calls[first]); first++)
        frame->calls[first].height = height;
    close_down_to(frame, first);
    int64_t returned = frame->latest;
    for (uint32_t i = first; i < end; i++) {
        OpenCall call = frame->calls[i];
        if (call.thread != L || !is_zone(&call)) continue;
        open_zone(frame, L, height, call.zone, CONTINUED);
        frame->entries[frame->calls[frame->depth - 1].entry].start = returned;
    }
}

// Pauses the zones of `L`, unless it has no call left to go on with.
static void suspend(OpenFrame *frame, lua_State *L) {
    uint32_t first = find_depth_below(frame, L, 0);
    open_frame_forget_zones(frame, L);
    if (frame->has_zones && (observe_frame_depth(L) > 0 || L == observe_main_thread(L))) {
        int host_error = errno;
        for (const OpenCall *call = frame->calls + first; call < frame->calls + frame->depth; call++) {
            if (call->thread != L || !is_zone(call)) continue;
            if (!paused_zones_add(&frame->paused_zones, L, call->zone, call->height)) break;
            observe_set_traced(L);
        }
        errno = host_error;
    }
    close_down_to(frame, first);
}

void open_frame_forget_zones(OpenFrame *frame, const lua_State *L) {
    if (frame->paused_zones.innermost.count > 0) paused_zones_forget(&frame->paused_zones, L);
}

// Returns how many zones `L` has paused, or 0 if it has since run unseen and left their calls. Its calls are the open
// ones from the depth `first`.
static uint32_t count_paused_zones(const OpenFrame *frame, lua_State *L, uint32_t first) {
    const PausedZones *paused = &frame->paused_zones;
    uint32_t count = 0, depth = frame->depth;
    for (const PausedZone *at = paused_zones_innermost(paused, L); at != NULL; at = paused_zones_outer(paused, at)) {
        while (depth > first && frame->calls[depth - 1].height > at->height) depth--;
        if (at->height != (depth > first ? frame->calls[depth - 1].height : 0)) return 0;
        count++;
    }
    return count;
}

// Puts the paused zones of `L` among its calls from the depth `first`, which have just been given the last entries.
static void reopen_zones(OpenFrame *frame, lua_State *L, uint32_t first) {
    uint32_t count = observe_was_traced(L) ? count_paused_zones(frame, L, first) : 0;
    if (count == 0) return;
    if (count > frame->entry_capacity - frame->entry_count) {
        frame->dropped_entry_count += count;
        return;
    }
    uint32_t depth = frame->depth, entry = frame->entry_count;
    int64_t start = depth > first ? frame->entries[entry - 1].start : read_clock(frame);
    frame->depth += count;
    frame->entry_count += count;
    frame->has_zones = true;
    for (const PausedZone *at = paused_zones_innermost(&frame->paused_zones, L); at != NULL;) {
        bool is_call = depth > first && frame->calls[depth - 1].height > at->height;
        OpenCall call = is_call ? frame->calls[depth - 1] : (OpenCall){L, at->height, 0, at->zone};
        FrameId function = is_call ? frame->entries[entry - 1].function : at->zone.name;
        call.entry = entry + count - 1;
        frame->calls[depth + count - 1] = call;
        frame->entries[call.entry] = (Entry){start, 0, function, depth + count - 1};
        if (is_call) {
            depth--;
            entry--;
        } else {
            count--;
            at = paused_zones_outer(&frame->paused_zones, at);
        }
    }
}

static void resume(OpenFrame *frame, lua_State *L) {
    uint32_t first = frame->depth;
    reopen_calls(frame, L);
    if (frame->paused_zones.innermost.count == 0) return;
    reopen_zones(frame, L, first);
    paused_zones_forget(&frame->paused_zones, L);
}

// Makes room for one entry after each of `calls`. The annotations made since the first of those began are the last.
static void renumber_annotations(OpenFrame *frame, const OpenCall *calls, uint32_t count) {
    for (uint32_t i = frame->annotation_count; i > 0 && frame->annotations[i - 1].owner > calls[0].entry; i--) {
        uint32_t *owner = &frame->annotations[i - 1].owner;
        uint32_t shift = count;
        while (shift > 0 && calls[shift - 1].entry + 1 >= *owner) shift--;
        *owner += shift;
    }
}

// Moves the open `calls`, each inside the one before, out of a zone that is ending. Each gets a part of the zone inside
// it instead, for the time until the next began, and that takes over the calls that it made meanwhile.
static void move_zone_inside(OpenFrame *frame, FrameId name, OpenCall *calls, uint32_t count) {
    renumber_annotations(frame, calls, count);
    int64_t end = read_clock(frame);
    uint32_t moved_end = frame->entry_count;
    for (uint32_t i = count; i-- > 0;) {
        Entry *call = &frame->entries[calls[i].entry];
        memmove(call + i + 2, call + 1, (moved_end - calls[i].entry - 1) * sizeof *call);
        call[i + 1] = (Entry){call->start, end, name | CONTINUED, call->depth};
        call->depth--;
        end = call->start;
        moved_end = calls[i].entry + 1;
        calls[i].entry += i;
    }
    frame->entry_count += count;
}

// There are only calls inside the zone at `depth`.
static void close_zone(OpenFrame *frame, uint32_t depth) {
    OpenCall *zone = &frame->calls[depth];
    uint32_t count = frame->depth - depth - 1;
    if (count == 0) {
        close_down_to(frame, depth);
        return;
    }
    frame->entries[zone->entry].end = frame->entries[zone[1].entry].start;
    if (count <= frame->entry_capacity - frame->entry_count) {
        move_zone_inside(frame, zone->zone.name, zone + 1, count);
    } else {
        frame->dropped_entry_count += count;
        for (uint32_t i = zone[1].entry; i < frame->entry_count; i++) frame->entries[i].depth--;
    }
    memmove(zone, zone + 1, count * sizeof *zone);
    frame->depth--;
}

static bool zone_matches(const OpenCall *call, Zone wanted) {
    return is_zone(call) && (wanted.name == 0 || wanted.name == call->zone.name) &&
           (wanted.serial == 0 || wanted.serial == call->zone.serial);
}

bool open_frame_end_zone(OpenFrame *frame, const lua_State *L, Zone wanted) {
    if (!frame->has_zones) return false;
    if (frame->unfollowed_zone_count > 0) {
        frame->unfollowed_zone_count--;
        if (wanted.name == 0 && wanted.serial == 0) return true;
    }
    uint32_t found = frame->depth;
    do {
        if (found == 0 || frame->calls[--found].thread != L) return false;
    } while (!zone_matches(&frame->calls[found], wanted));
    for (uint32_t depth = frame->depth; depth-- > found;) {
        if (is_zone(&frame->calls[depth])) close_zone(frame, depth);
    }
    return true;
}

// ---- Events ----

static NEVER_INLINE void record_any_event(OpenFrame *frame, lua_State *L, ObservedEvent event) {
    switch (event) {
    case OBSERVED_CALL: open_call(frame, L); break;
    case OBSERVED_RETURN: leave_call(frame, L, false); break;
    case OBSERVED_TAIL_CALL:
        leave_call(frame, L, true);
        open_call(frame, L);
        break;
    case OBSERVED_UNWIND: close_calls(frame, L, observe_frame_depth(L) + 1); break;
    case OBSERVED_RESUME: resume(frame, L); break;
    case OBSERVED_SUSPEND: suspend(frame, L); break;
    case OBSERVED_COLLECTOR_BEGIN:
        if (claim_entry(frame)) open_entry(frame, NULL, 0, FRAME_COLLECTOR);
        break;
    case OBSERVED_COLLECTOR_END: close_calls(frame, NULL, 0); break;
    }
}

void open_frame_record(OpenFrame *frame, lua_State *L, ObservedEvent event) {
    if (event == OBSERVED_CALL) {
        open_call(frame, L);
    } else if (event != OBSERVED_RETURN || !close_innermost(frame, L)) {
        record_any_event(frame, L, event);
    }
}

void open_frame_discard_call(OpenFrame *frame, lua_State *L) {
    lua_CFunction function = observe_top_c_function(L);
    if (is_hidden(frame, function)) return;
    if (function != NULL && frame->hidden_count < MAX_HIDDEN_FUNCTIONS) frame->hidden[frame->hidden_count++] = function;
    const OpenCall *top = frame->depth == 0 ? NULL : &frame->calls[frame->depth - 1];
    if (top != NULL && top->thread == L && top->height == observe_frame_depth(L) && !is_zone(top)) {
        // A call hook may have made entries inside it, and then it stays.
        if (top->entry + 1 < frame->entry_count) return;
        frame->depth--;
        frame->entry_count--;
    } else if (frame->dropped_entry_count > 0) {
        frame->dropped_entry_count--;
    }
}

void open_frame_annotate(OpenFrame *frame, const char *text) {
    size_t bytes = strlen(text) + 1;
    if (bytes > frame->text_capacity - frame->text_length) {
        frame->dropped_annotation_count++;
        return;
    }
    uint32_t depth = frame->depth;
    while (depth > 0 && frame->calls[depth - 1].entry == frame->entry_capacity) depth--;
    uint32_t owner = depth == 0 ? 0 : frame->calls[depth - 1].entry + 1;
    frame->annotations[frame->annotation_count++] = (Annotation){owner, frame->text_length};
    memcpy(frame->text + frame->text_length, text, bytes);
    frame->text_length += (uint32_t)bytes;
}

int64_t open_frame_end(OpenFrame *frame) {
    close_down_to(frame, 0);
    read_clock(frame);
    frame->duration_nanoseconds = clock_now_nanoseconds() - frame->start_nanoseconds;
    return frame->duration_nanoseconds;
}

static void copy_entries(const OpenFrame *frame, TychoTraceEntry *out, bool *out_is_continued) {
    int64_t span = frame->latest - frame->start;
    double scale = span > 0 ? (double)frame->duration_nanoseconds / (double)span : 0;
    for (uint32_t i = 0; i < frame->entry_count; i++) {
        const Entry *entry = &frame->entries[i];
        int64_t start = (int64_t)((double)(entry->start - frame->start) * scale);
        int64_t end = (int64_t)((double)(entry->end - frame->start) * scale);
        const TychoFrame *function = frame_table_get(frame->profiler->frames, entry->function & ~(FrameId)CONTINUED);
        out_is_continued[i] = (entry->function & CONTINUED) != 0;
        out[i] = (TychoTraceEntry){function, start, end - start, entry->depth};
    }
}

static int compare_annotations(const void *left, const void *right) {
    const Annotation *a = left;
    const Annotation *b = right;
    if (a->owner != b->owner) return a->owner < b->owner ? -1 : 1;
    return a->offset < b->offset ? -1 : 1;
}

TychoTracedFrame *open_frame_copy(OpenFrame *frame, uint64_t number, const char *label) {
    size_t label_bytes = strlen(label) + 1;
    TychoTracedFrame *copy =
        malloc(sizeof *copy + frame->entry_count * (sizeof(TychoTraceEntry) + sizeof(bool)) +
               frame->annotation_count * sizeof(TychoTraceAnnotation) + frame->text_length + label_bytes);
    if (copy == NULL) return NULL;
    TychoTraceEntry *entries = (TychoTraceEntry *)(copy + 1);
    TychoTraceAnnotation *annotations = (TychoTraceAnnotation *)(entries + frame->entry_count);
    bool *is_continued = (bool *)(annotations + frame->annotation_count);
    char *text = memcpy(is_continued + frame->entry_count, frame->text, frame->text_length);

    copy_entries(frame, entries, is_continued);
    qsort(frame->annotations, frame->annotation_count, sizeof(Annotation), compare_annotations);
    for (uint32_t i = 0; i < frame->annotation_count; i++) {
        Annotation annotation = frame->annotations[i];
        annotations[i] = (TychoTraceAnnotation){annotation.owner == 0 ? NULL : &entries[annotation.owner - 1],
                                                text + annotation.offset};
    }
    *copy = (TychoTracedFrame){
        .number = number,
        .label = memcpy(text + frame->text_length, label, label_bytes),
        .start_nanoseconds = frame->start_nanoseconds,
        .duration_nanoseconds = frame->duration_nanoseconds,
        .entries = entries,
        .annotations = annotations,
        .entry_count = frame->entry_count,
        .annotation_count = frame->annotation_count,
        .dropped_entry_count = frame->dropped_entry_count,
        .dropped_annotation_count = frame->dropped_annotation_count,
        .is_continued = is_continued,
    };
    return copy;
}
