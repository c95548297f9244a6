// Writes the two profile formats that Chrome DevTools loads: .cpuprofile and .heapprofile.
//
// Thread: any.
// Invariant: lines count from 0 in a call frame, and from 1 everywhere else, as DevTools has it.
#include "profiler/cpu/cpu_profile.h"
#include "profiler/formats/formats.h"

#include <inttypes.h>

static void write_call_frame(Json *json, const TychoFrame *frame) {
    bool has_source = frame->kind == TYCHO_FRAME_LUA;
    char script_id[12];
    snprintf(script_id, sizeof script_id, "%" PRIu32, frame->script_id);
    json_begin_object(json_key(json, "callFrame"));
    json_string(json_key(json, "functionName"), frame->name);
    json_string(json_key(json, "scriptId"), script_id);
    json_string(json_key(json, "url"), frame->url);
    json_integer(json_key(json, "lineNumber"), has_source ? frame->line - 1 : -1);
    json_integer(json_key(json, "columnNumber"), has_source ? frame->column : -1);
    json_end_object(json);
}

static void write_line_ticks(Json *json, const char *key, const TychoLineTicks *lines, uint32_t count) {
    if (count == 0) return;
    json_begin_array(json_key(json, key));
    for (uint32_t i = 0; i < count; i++) {
        json_begin_object(json);
        json_integer(json_key(json, "line"), lines[i].line);
        json_unsigned(json_key(json, "ticks"), lines[i].ticks);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_cpu_node(Json *json, const TychoCpuProfile *profile, const TychoCpuNode *node) {
    json_begin_object(json);
    json_unsigned(json_key(json, "id"), node->id);
    write_call_frame(json, node->frame);
    json_unsigned(json_key(json, "hitCount"), node->self_ticks);
    if (node->first_child_id != 0 || node->parent_id == 0) {
        json_begin_array(json_key(json, "children"));
        for (uint32_t id = node->first_child_id; id != 0; id = profile->nodes[id - 1].next_sibling_id) {
            json_unsigned(json, id);
        }
        json_end_array(json);
    }
    write_line_ticks(json, "positionTicks", node->lines, node->line_count);
    write_line_ticks(json, "callerTicks", node->caller_lines, node->caller_line_count);
    if (node->deoptimize_reason != NULL) json_string(json_key(json, "deoptReason"), node->deoptimize_reason);
    if (node->calling_line > 0) json_integer(json_key(json, "callingLine"), node->calling_line);
    json_end_object(json);
}

// DevTools ignores these members, which are Tycho's own.
static void write_cpu_extras(Json *json, const TychoCpuProfile *profile) {
    const TychoCpuSummary *summary = &profile->summary;
    if (summary->dropped_tick_count > 0) json_unsigned(json_key(json, "droppedTicks"), summary->dropped_tick_count);
    if (summary->dropped_event_count > 0) json_unsigned(json_key(json, "droppedEvents"), summary->dropped_event_count);
    if (summary->cache_site_count == 0) return;
    json_begin_array(json_key(json, "cacheSites"));
    for (size_t i = 0; i < summary->cache_site_count; i++) {
        const TychoCacheSite *site = &profile->cache_sites[i];
        json_begin_object(json);
        write_call_frame(json, site->frame);
        json_integer(json_key(json, "line"), site->line);
        json_string(json_key(json, "reason"), site->reason);
        json_boolean(json_key(json, "gaveUp"), site->gave_up);
        json_unsigned(json_key(json, "count"), site->count);
        json_end_object(json);
    }
    json_end_array(json);
}

void devtools_write_cpu_profile(Json *json, const TychoCpuProfile *profile) {
    const TychoCpuSummary *summary = &profile->summary;
    json_begin_object(json);
    json_begin_array(json_key(json, "nodes"));
    for (uint32_t i = 0; i < summary->node_count; i++) write_cpu_node(json, profile, &profile->nodes[i]);
    json_end_array(json);
    json_integer(json_key(json, "startTime"), summary->start_microseconds);
    json_integer(json_key(json, "endTime"), summary->end_microseconds);

    json_begin_array(json_key(json, "samples"));
    for (size_t i = 0; i < summary->sample_count; i++) json_unsigned(json, profile->samples[i].node_id);
    json_end_array(json);
    json_begin_array(json_key(json, "timeDeltas"));
    for (size_t i = 0; i < summary->sample_count; i++) {
        int64_t before = i == 0 ? summary->start_microseconds : profile->samples[i - 1].microseconds;
        json_integer(json, profile->samples[i].microseconds - before);
    }
    json_end_array(json);
    write_cpu_extras(json, profile);
    json_end_object(json);
}

// The first node that has bytes, from `id` on through its siblings, or NULL.
static const TychoHeapNode *find_heap_node(const TychoHeapProfile *profile, uint32_t id) {
    const TychoHeapNode *node = Tycho_GetHeapNode(profile, id);
    while (node != NULL && node->total_bytes == 0) node = Tycho_GetHeapNode(profile, node->next_sibling_id);
    return node;
}

// The tree nests, but this does not recurse: it may be thousands deep, and the thread's stack small.
static void write_heap_tree(Json *json, const TychoHeapProfile *profile) {
    const TychoHeapNode *node = Tycho_GetHeapNode(profile, 1);
    while (node != NULL) {
        json_begin_object(json);
        write_call_frame(json, node->frame);
        json_unsigned(json_key(json, "selfSize"), node->self_bytes);
        json_unsigned(json_key(json, "id"), node->id);
        if (node->is_builtin) json_boolean(json_key(json, "isBuiltin"), true);
        json_begin_array(json_key(json, "children"));
        const TychoHeapNode *next = find_heap_node(profile, node->first_child_id);
        for (; next == NULL && node != NULL; node = Tycho_GetHeapNode(profile, node->parent_id)) {
            json_end_array(json);
            json_end_object(json);
            next = find_heap_node(profile, node->next_sibling_id);
        }
        node = next;
    }
}

void devtools_write_heap_profile(Json *json, const TychoHeapProfile *profile) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    json_begin_object(json);
    write_heap_tree(json_key(json, "head"), profile);
    json_begin_array(json_key(json, "samples"));
    for (size_t i = 0; i < summary->sample_count; i++) {
        const TychoHeapSample *sample = Tycho_GetHeapSample(profile, i);
        json_begin_object(json);
        json_unsigned(json_key(json, "size"), sample->scaled_bytes);
        json_unsigned(json_key(json, "nodeId"), sample->node_id);
        json_unsigned(json_key(json, "ordinal"), sample->ordinal);
        json_end_object(json);
    }
    json_end_array(json);
    if (summary->dropped_stack_count > 0) json_unsigned(json_key(json, "droppedStacks"), summary->dropped_stack_count);
    if (summary->lost_sample_count > 0) json_unsigned(json_key(json, "lostSamples"), summary->lost_sample_count);
    if (summary->may_include_garbage) json_boolean(json_key(json, "mayIncludeGarbage"), true);
    if (summary->collected_microseconds != 0) {
        json_integer(json_key(json, "collectedMicrosecondsAgo"),
                     summary->end_microseconds - summary->collected_microseconds);
        json_unsigned(json_key(json, "uncollectedBytes"), summary->uncollected_bytes);
    }
    json_end_object(json);
}

void devtools_write(Json *json, const View *view) {
    if (view->cpu_profile != NULL) devtools_write_cpu_profile(json, view->cpu_profile);
    if (view->heap_profile != NULL) devtools_write_heap_profile(json, view->heap_profile);
}
