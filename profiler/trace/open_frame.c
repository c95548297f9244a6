// Records one frame's entries and annotations. See open_frame.h.
#include "profiler/trace/open_frame.h"

#include "base/clock.h"
#include "base/portable.h"
#include "profiler/stacks/code_map.h"
#include "profiler/trace/open_frame_state.h"
#include "vm/observe/frame_depth.h"
#include "vm/observe/trace_events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

OpenFrame *open_frame_create(Profiler *profiler, const TychoTracerOptions *options) {
    OpenFrame *frame = malloc(sizeof *frame);
    if (frame == NULL) return NULL;
    *frame = (OpenFrame){
        .profiler = profiler,
        .clock = trace_clock_choose(),
        .entries = malloc((options->entries + RESERVED_ENTRIES + 1) * sizeof(Entry)),
        .calls = malloc((options->entries + RESERVED_ENTRIES + MAX_UNFIT_ZONES) * sizeof(OpenCall)),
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

void open_frame_begin(OpenFrame *frame) {
    frame->entry_count = frame->depth = frame->annotation_count = frame->text_length = 0;
    frame->dropped_entry_count = frame->dropped_annotation_count = frame->unfollowed_zone_count = 0;
    frame->has_zones = false;
    frame->pause_start_nanoseconds = 0;
    frame->start_nanoseconds = clock_now_nanoseconds();
    frame->start = frame->latest = trace_clock_read(frame->clock);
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
    uint32_t room = count_free_entries(frame);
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

static void resume(OpenFrame *frame, lua_State *L) {
    uint32_t first = frame->depth;
    reopen_calls(frame, L);
    open_frame_resume_zones(frame, L, first);
}

static NEVER_INLINE void record_any_event(OpenFrame *frame, lua_State *L, ObservedEvent event) {
    switch (event) {
    case OBSERVED_CALL: open_call(frame, L); break;
    case OBSERVED_RETURN: open_frame_leave_call(frame, L, false); break;
    case OBSERVED_TAIL_CALL:
        open_frame_leave_call(frame, L, true);
        open_call(frame, L);
        break;
    case OBSERVED_UNWIND: close_calls(frame, L, observe_frame_depth(L) + 1); break;
    case OBSERVED_RESUME: resume(frame, L); break;
    case OBSERVED_SUSPEND: open_frame_suspend(frame, L); break;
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
    while (depth > 0 && frame->calls[depth - 1].entry == spare_entry(frame)) depth--;
    uint32_t owner = depth == 0 ? 0 : frame->calls[depth - 1].entry + 1;
    frame->annotations[frame->annotation_count++] = (Annotation){owner, frame->text_length};
    memcpy(frame->text + frame->text_length, text, bytes);
    frame->text_length += (uint32_t)bytes;
}

// What came before the pause moves up to its end, and what ran during it takes no time.
static int64_t move_past_pause(const OpenFrame *frame, int64_t time) {
    return frame->latest - (time < frame->pause_start ? frame->pause_start - time : 0);
}

void open_frame_set_paused(OpenFrame *frame, bool is_paused) {
    int64_t now = read_clock(frame), now_nanoseconds = clock_now_nanoseconds();
    if (is_paused) {
        frame->pause_start = now;
        frame->pause_start_nanoseconds = now_nanoseconds;
    } else if (frame->pause_start_nanoseconds != 0) {
        for (Entry *entry = frame->entries; entry < frame->entries + frame->entry_count; entry++) {
            entry->start = move_past_pause(frame, entry->start);
            entry->end = move_past_pause(frame, entry->end);
        }
        frame->start = move_past_pause(frame, frame->start);
        frame->start_nanoseconds += now_nanoseconds - frame->pause_start_nanoseconds;
    }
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
