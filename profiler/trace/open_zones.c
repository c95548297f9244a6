// Keeps an open frame's zones nested with its calls, as those return, yield and resume. See open_frame.h.
#include "profiler/trace/open_frame_state.h"
#include "vm/observe/frame_depth.h"

#include <errno.h>
#include <string.h>

// ---- Beginning ----

// Nothing has an entry inside a zone that has none.
static bool has_reserved_entry(const OpenFrame *frame) {
    return frame->entry_count < spare_entry(frame) &&
           (frame->depth == 0 || frame->calls[frame->depth - 1].entry != spare_entry(frame));
}

// `flags` is 0 or CONTINUED.
static void open_zone(OpenFrame *frame, const lua_State *thread, uint32_t height, Zone zone, FrameId flags,
                      bool may_use_reserve) {
    frame->has_zones = true;
    if ((may_use_reserve && has_reserved_entry(frame)) || claim_entry(frame)) {
        open_entry(frame, thread, height, zone.name | flags);
        frame->calls[frame->depth - 1].zone = zone;
    } else if (frame->depth < spare_entry(frame) + MAX_UNFIT_ZONES) {
        frame->calls[frame->depth++] = (OpenCall){thread, height, spare_entry(frame), zone};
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
    if (frame->depth > 0) {
        const OpenCall *top = &frame->calls[frame->depth - 1];
        if (top->thread == L && top->height > height) height = top->height; // a hook has kept its entry
    }
    open_zone(frame, L, height, zone, 0, !is_for_caller);
}

void open_frame_leave_call(OpenFrame *frame, lua_State *L, bool is_tail_call) {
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
        bool was_reserved = call.entry >= frame->entry_capacity && call.entry != spare_entry(frame);
        open_zone(frame, L, height, call.zone, CONTINUED, was_reserved);
        frame->entries[frame->calls[frame->depth - 1].entry].start = returned;
    }
}

// ---- Pausing ----

void open_frame_suspend(OpenFrame *frame, lua_State *L) {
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

// Merges from the inside out, so that the calls move in place.
static void reopen_zones(OpenFrame *frame, lua_State *L, uint32_t first) {
    uint32_t count = observe_was_traced(L) ? count_paused_zones(frame, L, first) : 0;
    if (count == 0) return;
    if (count > count_free_entries(frame)) {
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

void open_frame_resume_zones(OpenFrame *frame, lua_State *L, uint32_t first) {
    if (frame->paused_zones.innermost.count == 0) return;
    reopen_zones(frame, L, first);
    paused_zones_forget(&frame->paused_zones, L);
}

// ---- Ending ----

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
    if (count <= count_free_entries(frame)) {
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
