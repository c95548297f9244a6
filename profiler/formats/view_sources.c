// Makes views of CPU and heap profiles. See view.h.
#include "base/c_library.h"
#include "base/clock.h"
#include "profiler/formats/view.h"

#include "profiler/cpu/cpu_profile.h"
#include "profiler/heap/heap_profile.h"
#include "profiler/output/source_location.h"

#include <stdlib.h>
#include <time.h>

static uint32_t index_of(uint32_t node_id) {
    return node_id == 0 ? 0 : node_id - 1;
}

static void add_ticks(View *view, ViewCost cost, TychoLineTicks ticks) {
    cost.values[VALUE_TICKS] = (int64_t)ticks.ticks;
    cost.values[VALUE_CPU_NANOSECONDS] = ticks.cpu_microseconds * 1000;
    cost.values[VALUE_WALL_NANOSECONDS] = ticks.microseconds * 1000;
    view_add_cost(view, cost);
}

static void add_cpu_costs(View *view, const TychoCpuNode *node) {
    TychoLineTicks rest = {0, node->self_ticks, node->self_microseconds, node->self_cpu_microseconds};
    for (uint32_t i = 0; i < node->line_count + node->caller_line_count; i++) {
        bool is_own = i < node->line_count;
        TychoLineTicks ticks = is_own ? node->lines[i] : node->caller_lines[i - node->line_count];
        add_ticks(view, is_own ? (ViewCost){.line = ticks.line} : (ViewCost){.caller_line = ticks.line}, ticks);
        rest.ticks -= ticks.ticks;
        rest.microseconds -= ticks.microseconds;
        rest.cpu_microseconds -= ticks.cpu_microseconds;
    }
    add_ticks(view, (ViewCost){0}, rest);
}

// Returns the index of the first machine ticks that belong to a later node.
static size_t add_machine_costs(View *view, const TychoCpuProfile *profile, uint32_t node_id, size_t index) {
    for (; index < profile->machine_tick_count && profile->machine_ticks[index].node_id == node_id; index++) {
        const MachineTicks *own = &profile->machine_ticks[index];
        add_ticks(view, (ViewCost){.line = own->ticks.line, .caller_line = own->caller_line}, own->ticks);
    }
    return index;
}

bool view_of_cpu_profile(View *view, const TychoCpuProfile *profile) {
    const TychoCpuSummary *summary = &profile->summary;
    *view = (View){
        .kind = VIEW_CPU,
        .title = summary->title,
        .interval = (int64_t)summary->interval_microseconds * 1000,
        .start_unix_nanoseconds = profile->start_unix_microseconds * 1000,
        .duration_nanoseconds = (summary->end_microseconds - summary->start_microseconds) * 1000,
        .sample_count = summary->tick_count,
        .dropped_count = summary->dropped_tick_count,
        .frames = profile->frames,
        .cpu_profile = profile,
        .cache_sites = profile->cache_sites,
        .cache_site_count = summary->cache_site_count,
        .dropped_event_count = summary->dropped_event_count,
    };
    if (view->frames != NULL) view->state = frame_table_state_title(view->frames);
    const TychoCpuNode *end = profile->nodes + summary->node_count;
    size_t cost_count = profile->machine_tick_count, next_machine_ticks = 0;
    uint32_t highest_frame_id = 0;
    for (const TychoCpuNode *node = profile->nodes; node < end; node++) {
        cost_count += node->line_count + node->caller_line_count + 1;
        if (node->frame->id > highest_frame_id) highest_frame_id = node->frame->id;
    }
    if (!view_reserve(view, summary->node_count, cost_count, highest_frame_id)) return false;

    for (const TychoCpuNode *node = profile->nodes; node < end; node++) {
        ViewNode added = {.id = node->id, .parent = index_of(node->parent_id), .calling_line = node->calling_line};
        view_add_node(view, added, node->frame);
        next_machine_ticks = add_machine_costs(view, profile, node->id, next_machine_ticks);
        if (node->frame->kind != TYCHO_FRAME_MACHINE) add_cpu_costs(view, node);
    }
    return view_finish(view);
}

static int64_t find_unix_nanoseconds(int64_t monotonic_microseconds) {
    return clock_unix_nanoseconds() - (clock_now_microseconds() - monotonic_microseconds) * 1000;
}

void view_write_unmarked_note(Sink *sink, const TychoHeapSummary *summary) {
    time_t seconds = (time_t)(find_unix_nanoseconds(summary->collected_microseconds) / NANOSECONDS_PER_SECOND);
    struct tm date;
    if (summary->collected_microseconds == 0 || !date_split(seconds, true, &date)) {
        sink_text(sink, "garbage not yet collected counts as live");
        return;
    }
    sink_format(sink, "as of the last completed collection, %sat %04d-%02d-%02d %02d:%02d:%02d UTC, %s earlier",
                summary->collection_was_minor ? "a minor one " : "", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday,
                date.tm_hour, date.tm_min, date.tm_sec,
                text_duration(1000.0 * (double)(summary->end_microseconds - summary->collected_microseconds)).text);
    if (summary->uncollected_bytes > 0)
        sink_format(sink, ", without %s allocated since", text_bytes((double)summary->uncollected_bytes).text);
}

static void add_site(View *view, const TychoAllocationSite *site) {
    ViewCost cost = {.line = site->stack->line, .memory = site->memory, .stack = site->stack, .tag = site->tag};
    const TychoStack *caller = site->stack;
    while (caller != NULL && frame_is_c(caller->frame)) caller = caller->caller;
    if (caller != NULL && caller != site->stack && caller->frame->kind == TYCHO_FRAME_LUA)
        cost.caller_line = caller->line;
    cost.values[VALUE_ALLOCATED_OBJECTS] = (int64_t)site->counts.allocations;
    cost.values[VALUE_ALLOCATED_BYTES] = (int64_t)site->counts.allocated_bytes;
    cost.values[VALUE_LIVE_OBJECTS] = (int64_t)(site->counts.allocations - site->counts.frees);
    cost.values[VALUE_LIVE_BYTES] = (int64_t)site->counts.live_bytes;
    view_add_cost(view, cost);
}

bool view_of_heap_profile(View *view, const TychoHeapProfile *profile) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    *view = (View){
        .kind = summary->shows_allocated ? VIEW_ALLOCATED_HEAP
                : summary->shows_peak    ? VIEW_PEAK_HEAP
                                         : VIEW_LIVE_HEAP,
        .title = summary->title,
        .interval = (int64_t)summary->interval_bytes,
        .start_unix_nanoseconds = find_unix_nanoseconds(summary->start_microseconds),
        .duration_nanoseconds = (summary->end_microseconds - summary->start_microseconds) * 1000,
        .dropped_count = summary->dropped_stack_count,
        .lost_count = summary->lost_sample_count,
        .unmarked = summary->may_include_garbage && !summary->shows_allocated && !summary->shows_peak ? summary : NULL,
        .frames = profile->owner != NULL ? profile->owner->frames : NULL,
        .heap_profile = profile,
    };
    if (view->frames != NULL) view->state = frame_table_state_title(view->frames);
    uint32_t highest_frame_id = 0;
    for (uint32_t id = 1; id <= summary->node_count; id++) {
        const TychoFrame *frame = Tycho_GetHeapNode(profile, id)->frame;
        if (frame->id > highest_frame_id) highest_frame_id = frame->id;
    }
    if (!view_reserve(view, summary->node_count, summary->site_count, highest_frame_id)) return false;

    // Chains each node's sites together, by their index plus one.
    size_t *first_sites = calloc(summary->node_count + summary->site_count, sizeof *first_sites);
    if (first_sites == NULL) return false;
    size_t *next_sites = first_sites + summary->node_count;
    for (size_t i = summary->site_count; i-- > 0;) {
        size_t *first = &first_sites[index_of(Tycho_GetAllocationSite(profile, i)->node_id)];
        next_sites[i] = *first;
        *first = i + 1;
    }
    for (uint32_t id = 1; id <= summary->node_count; id++) {
        const TychoHeapNode *node = Tycho_GetHeapNode(profile, id);
        view_add_node(view, (ViewNode){.id = id, .parent = index_of(node->parent_id)}, node->frame);
        for (size_t link = first_sites[id - 1]; link != 0; link = next_sites[link - 1]) {
            add_site(view, Tycho_GetAllocationSite(profile, link - 1));
        }
    }
    free(first_sites);
    return view_finish(view);
}
