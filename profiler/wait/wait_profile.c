// See wait_profile.h.
#include "profiler/wait/wait_profile.h"

#include "profiler/stacks/stack_capture.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// ---- Totals ----

WaitCounts *wait_totals_make_room(WaitTotals *totals, StackId stack) {
    if (stack < FIXED_STACK_COUNT) return &totals->dropped;
    uint32_t capacity = 2 * stack + 16;
    int host_error = errno;
    WaitCounts *grown = realloc(totals->by_stack, capacity * sizeof *grown);
    errno = host_error;
    if (grown == NULL) return &totals->dropped;
    memset(grown + totals->capacity, 0, (capacity - totals->capacity) * sizeof *grown);
    totals->by_stack = grown;
    totals->capacity = capacity;
    return &grown[stack];
}

static bool is_empty(WaitCounts counts) {
    return counts.nanoseconds == 0 && counts.waits == 0;
}

void wait_totals_add_all(WaitTotals *totals, const WaitTotals *more) {
    for (StackId stack = more->capacity; stack-- > 0;) {
        if (!is_empty(more->by_stack[stack])) wait_totals_add(totals, stack, more->by_stack[stack]);
    }
    wait_totals_add(totals, STACK_DROPPED, more->dropped);
}

void wait_totals_clear(WaitTotals *totals) {
    free(totals->by_stack);
    *totals = (WaitTotals){0};
}

// ---- Stacks ----

void yield_stack_read(YieldStack *stack, const Profiler *profiler, lua_State *coroutine) {
    int host_error = errno;
    stack->depth = stack->count = stack_capture(
        profiler->code_map, coroutine, (StackRequest){.max_depth = WAIT_MAX_DEPTH}, stack->frames, stack->lines);
    if (stack->count > WAIT_MAX_DEPTH) {
        FrameWalk walk = observe_walk_frames(coroutine);
        stack->depth = observe_skip_frames(&walk, SIZE_MAX);
    } else if (stack->count == 0) {
        // The coroutine's own function is a C function without a name.
        stack->frames[0] = FRAME_UNNAMED_NATIVE;
        stack->lines[0] = 0;
        stack->count = 1;
    }
    errno = host_error;
}

// ---- Profiles ----

static WaitCounts find_counts(const WaitTotals *totals, StackId stack) {
    if (stack == STACK_DROPPED) return totals->dropped;
    return stack < totals->capacity ? totals->by_stack[stack] : (WaitCounts){0};
}

static int compare_longest_first(const void *left, const void *right) {
    const TychoWaitSite *a = left, *b = right;
    if (a->waited_nanoseconds != b->waited_nanoseconds) return a->waited_nanoseconds > b->waited_nanoseconds ? -1 : 1;
    if (a->wait_count != b->wait_count) return a->wait_count > b->wait_count ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

static void fill(TychoWaitProfile *profile, const WaitTotals *totals, const StackTable *stacks, double scale) {
    TychoWaitSummary *summary = &profile->summary;
    for (StackId id = STACK_DROPPED; id < profile->stack_count; id++) {
        StackEntry entry = stack_table_get(stacks, id);
        profile->stacks[id] = (TychoStack){frame_table_get(profile->frames, entry.frame), entry.line,
                                           entry.caller != STACK_EMPTY ? &profile->stacks[entry.caller] : NULL};
        WaitCounts counts = find_counts(totals, id);
        if (is_empty(counts)) continue;
        TychoWaitSite site = {&profile->stacks[id], (int64_t)(counts.nanoseconds * scale), counts.waits,
                              counts.unfinished};
        profile->sites[summary->site_count++] = site;
        summary->waited_nanoseconds += site.waited_nanoseconds;
        summary->wait_count += site.wait_count;
        summary->unfinished_count += site.unfinished_count;
    }
    summary->dropped_count = totals->dropped.waits;
    qsort(profile->sites, summary->site_count, sizeof *profile->sites, compare_longest_first);
}

TychoWaitProfile *wait_profile_create(TychoWaitSummary summary, const WaitTotals *totals, const StackTable *stacks,
                                      FrameTable *frames) {
    TychoWaitProfile *profile = calloc(1, sizeof *profile);
    if (profile == NULL) return NULL;
    profile->reference_count = 1;
    profile->frames = frame_table_retain(frames);
    profile->stack_count = stack_table_count_entries(stacks);
    size_t site_count = 0;
    double nanoseconds = 0;
    for (StackId id = STACK_DROPPED; id < profile->stack_count; id++) {
        site_count += !is_empty(find_counts(totals, id));
        nanoseconds += find_counts(totals, id).nanoseconds;
    }
    profile->title = strdup(summary.title != NULL ? summary.title : "");
    profile->stacks = calloc((size_t)profile->stack_count + 1, sizeof *profile->stacks);
    profile->sites = calloc(site_count + 1, sizeof *profile->sites);
    if (profile->title == NULL || profile->stacks == NULL || profile->sites == NULL) {
        Tycho_DeleteWaitProfile(profile);
        return NULL;
    }
    profile->summary = summary;
    profile->summary.title = profile->title;
    profile->is_scaled = nanoseconds > WAIT_MAX_NANOSECONDS;
    fill(profile, totals, stacks, profile->is_scaled ? WAIT_MAX_NANOSECONDS / nanoseconds : 1);
    return profile;
}

TychoWaitProfile *wait_profile_retain(TychoWaitProfile *profile) {
    atomic_fetch_add(&profile->reference_count, 1);
    return profile;
}

void Tycho_DeleteWaitProfile(TychoWaitProfile *profile) {
    if (profile == NULL || atomic_fetch_sub(&profile->reference_count, 1) > 1) return;
    if (profile->owner != NULL) {
        mutex_lock(&profile->owner->lock);
        *profile->link = profile->next;
        if (profile->next != NULL) profile->next->link = profile->link;
        mutex_unlock(&profile->owner->lock);
    }
    frame_table_release(profile->frames);
    free(profile->title);
    free(profile->stacks);
    free(profile->sites);
    free(profile);
}

const TychoWaitSummary *Tycho_GetWaitSummary(const TychoWaitProfile *profile) {
    return profile != NULL ? &profile->summary : NULL;
}

const TychoWaitSite *Tycho_GetWaitSite(const TychoWaitProfile *profile, size_t index) {
    return profile != NULL && index < profile->summary.site_count ? &profile->sites[index] : NULL;
}
