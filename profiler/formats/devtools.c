// Writes the two profile formats that Chrome DevTools loads: .cpuprofile and .heapprofile. DevTools ignores the members
// that are Tycho's own. Of those, a file's "tycho" and its nodes' "costs" hold what is needed to read it back.
//
// Thread: any.
// Invariant: lines count from 0 in a call frame, and from 1 everywhere else, as DevTools has it.
#include "base/hash.h"
#include "profiler/cpu/cpu_profile.h"
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// A timeline that is made up has about this many samples at most, and at least one for each node with a cost.
enum { MOST_MADE_UP_SAMPLES = 100000 };

// DevTools reckons in floating-point milliseconds. Where rounding makes a call seem to end after the next has begun, it
// puts the one inside the other, and its Bottom-up tab can give a function over 100% of the time. Eighths of a
// millisecond are exact, so a timeline has only those, unless it is too short or too finely sampled for that.
enum { EXACT_MICROSECONDS = 125, FEWEST_EXACT_STEPS = 100 };

typedef struct LineTicks {
    int32_t line;
    int64_t ticks;
} LineTicks;

typedef struct Writer {
    Json *json;
    const View *view;
    bool is_file;
    double ticks_per_weight; // for a view that has no ticks of its own
    size_t *first_costs;     // by node, with one more for the end
    LineTicks *lines;        // has room for any node's costs
    const TychoLibrary **libraries;
    AddressMap library_indexes;
} Writer;

// ---- What both formats have ----

static void write_hexadecimal(Json *json, uint64_t number) {
    char text[20];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    json_string(json, text);
}

// DevTools tells functions apart by their script's id, and not by its url. No chunk's id is this high.
static uint32_t find_script_id(const TychoFrame *frame) {
    enum { FIRST_MACHINE_SCRIPT = 1000000000 };
    if (frame->kind != TYCHO_FRAME_MACHINE) return frame->script_id;
    return FIRST_MACHINE_SCRIPT + (uint32_t)(hash_fnv(1, frame->url, strlen(frame->url)) % FIRST_MACHINE_SCRIPT);
}

static void write_frame(Writer *writer, const TychoFrame *frame) {
    Json *json = writer->json;
    char script_id[12];
    snprintf(script_id, sizeof script_id, "%" PRIu32, find_script_id(frame));
    json_begin_object(json_key(json, "callFrame"));
    json_string(json_key(json, "functionName"), frame->name);
    json_string(json_key(json, "scriptId"), script_id);
    json_string(json_key(json, "url"), frame->url);
    json_integer(json_key(json, "lineNumber"), frame_has_source(frame) ? (int64_t)frame->line - 1 : -1);
    json_integer(json_key(json, "columnNumber"), frame_has_source(frame) ? frame->column : -1);
    json_end_object(json);
    if (frame->kind == TYCHO_FRAME_MACHINE || (writer->is_file && frame->kind == TYCHO_FRAME_NATIVE))
        json_string(json_key(json, "frameKind"), view_frame_kind_names[frame->kind]);
    if (!writer->is_file) return;

    if (frame->qualifier != NULL) json_string(json_key(json, "qualifier"), frame->qualifier);
    if (frame->shares_line) json_boolean(json_key(json, "sharesLine"), true);
    const uint32_t *library =
        frame->library != NULL ? address_map_find(&writer->library_indexes, (uintptr_t)frame->library) : NULL;
    if (library == NULL) return;
    json_unsigned(json_key(json, "library"), *library);
    write_hexadecimal(json_key(json, "libraryOffset"), frame->library_offset);
}

// Writes them only if the stack knows more than the nodes and the cost's `caller_line` do.
static void write_caller_lines(Json *json, const View *view, const ViewCost *cost) {
    ViewPlace place = view_place_of_cost(cost), plain = place;
    plain.stack = NULL;
    while (place.stack != NULL && place.line == plain.line && view_move_to_caller(view, &place))
        view_move_to_caller(view, &plain);
    if (place.line == plain.line) return;
    json_begin_array(json_key(json, "callerLines"));
    for (place = view_place_of_cost(cost); view_move_to_caller(view, &place);) json_integer(json, place.line);
    json_end_array(json);
}

static void write_costs(const Writer *writer, uint32_t node) {
    Json *json = writer->json;
    const View *view = writer->view;
    if (!writer->is_file || writer->first_costs[node] == writer->first_costs[node + 1]) return;
    json_begin_array(json_key(json, "costs"));
    for (size_t i = writer->first_costs[node]; i < writer->first_costs[node + 1]; i++) {
        const ViewCost *cost = &view->costs[i];
        json_begin_object(json);
        json_begin_array(json_key(json, "values"));
        for (int value = 0; value < view_kinds[view->kind].value_count; value++)
            json_integer(json, cost->values[value]);
        json_end_array(json);
        if (cost->line > 0) json_integer(json_key(json, "line"), cost->line);
        if (cost->caller_line > 0) json_integer(json_key(json, "callerLine"), cost->caller_line);
        if (cost->tag != NULL && cost->tag[0] != '\0') json_string(json_key(json, "tag"), cost->tag);
        if (cost->memory != TYCHO_MEMORY_LUA) json_string(json_key(json, "memory"), view_memory_names[cost->memory]);
        write_caller_lines(json, view, cost);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_library(Json *json, const TychoLibrary *library) {
    json_begin_object(json);
    json_string(json_key(json, "path"), library->path);
    json_string(json_key(json, "buildId"), library->build_id);
    write_hexadecimal(json_key(json, "loadAddress"), library->load_address);
    write_hexadecimal(json_key(json, "codeStart"), library->code_start);
    write_hexadecimal(json_key(json, "codeEnd"), library->code_end);
    write_hexadecimal(json_key(json, "codeFileOffset"), library->code_file_offset);
    json_end_object(json);
}

static void write_description(const Writer *writer) {
    Json *json = writer->json;
    const View *view = writer->view;
    json_begin_object(json_key(json, "tycho"));
    json_string(json_key(json, "kind"), view_kinds[view->kind].name);
    json_string(json_key(json, "title"), view->title);
    if (view->state.text[0] != '\0') json_string(json_key(json, "state"), view->state.text);
    json_integer(json_key(json, "interval"), view->interval);
    json_unsigned(json_key(json, "sampleCount"), view->sample_count);
    json_integer(json_key(json, "startUnixMicroseconds"), view->start_unix_nanoseconds / 1000);
    json_integer(json_key(json, "durationMicroseconds"), view->duration_nanoseconds / 1000);
    json_begin_array(json_key(json, "libraries"));
    for (size_t i = 0; i < writer->library_indexes.count; i++) write_library(json, writer->libraries[i]);
    json_end_array(json);
    json_end_object(json);
}

// ---- .cpuprofile ----

// DevTools takes a node's time from its ticks, so those of any other kind of view are in proportion to its weight.
static int64_t count_ticks(const Writer *writer, const ViewCost *cost) {
    if (writer->view->kind == VIEW_CPU) return cost->values[VALUE_TICKS];
    return llround((double)view_weight(writer->view, cost) * writer->ticks_per_weight);
}

static int64_t count_node_ticks(const Writer *writer, uint32_t node) {
    int64_t ticks = 0;
    for (size_t i = writer->first_costs[node]; i < writer->first_costs[node + 1]; i++)
        ticks += count_ticks(writer, &writer->view->costs[i]);
    return ticks;
}

static int compare_lines(const void *left, const void *right) {
    int32_t left_line = ((const LineTicks *)left)->line, right_line = ((const LineTicks *)right)->line;
    return (left_line > right_line) - (left_line < right_line);
}

static void write_line_ticks(const Writer *writer, uint32_t node, bool of_caller) {
    Json *json = writer->json;
    LineTicks *lines = writer->lines;
    size_t count = 0;
    for (size_t i = writer->first_costs[node]; i < writer->first_costs[node + 1]; i++) {
        const ViewCost *cost = &writer->view->costs[i];
        LineTicks line = {of_caller ? cost->caller_line : cost->line, count_ticks(writer, cost)};
        if (line.line > 0 && line.ticks > 0) lines[count++] = line;
    }
    if (count == 0) return;
    qsort(lines, count, sizeof *lines, compare_lines);
    json_begin_array(json_key(json, of_caller ? "callerTicks" : "positionTicks"));
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && lines[i + 1].line == lines[i].line) {
            lines[i + 1].ticks += lines[i].ticks;
            continue;
        }
        json_begin_object(json);
        json_integer(json_key(json, "line"), lines[i].line);
        json_integer(json_key(json, "ticks"), lines[i].ticks);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_cpu_node(Writer *writer, uint32_t index) {
    Json *json = writer->json;
    const View *view = writer->view;
    const ViewNode *node = &view->nodes[index];
    json_begin_object(json);
    json_unsigned(json_key(json, "id"), index + 1);
    write_frame(writer, view_frame(view, index));
    json_integer(json_key(json, "hitCount"), count_node_ticks(writer, index));
    if (node->first_child != 0 || index == 0) {
        json_begin_array(json_key(json, "children"));
        for (uint32_t child = node->first_child; child != 0; child = view->nodes[child].next_sibling)
            json_unsigned(json, child + 1);
        json_end_array(json);
    }
    write_line_ticks(writer, index, false);
    write_line_ticks(writer, index, true);
    const char *reason = view->cpu_profile != NULL ? view->cpu_profile->nodes[index].deoptimize_reason : NULL;
    if (reason != NULL) json_string(json_key(json, "deoptReason"), reason);
    if (node->calling_line > 0) json_integer(json_key(json, "callingLine"), node->calling_line);
    write_costs(writer, index);
    json_end_object(json);
}

static int64_t round_up(int64_t microseconds, int64_t step) {
    return (microseconds + step - 1) / step * step;
}

static void write_recorded_timeline(Json *json, const TychoCpuProfile *profile) {
    const TychoCpuSummary *summary = &profile->summary;
    int64_t step = summary->interval_microseconds >= EXACT_MICROSECONDS ? EXACT_MICROSECONDS : 1;
    int64_t previous = round_up(summary->start_microseconds, step);
    json_integer(json_key(json, "startTime"), previous);
    json_integer(json_key(json, "endTime"), round_up(summary->end_microseconds, step));
    json_begin_array(json_key(json, "samples"));
    for (size_t i = 0; i < summary->sample_count; i++) json_unsigned(json, profile->samples[i].node_id);
    json_end_array(json);
    json_begin_array(json_key(json, "timeDeltas"));
    for (size_t i = 0; i < summary->sample_count; i++) {
        int64_t time = round_up(profile->samples[i].microseconds, step);
        json_integer(json, time - previous);
        previous = time;
    }
    json_end_array(json);
}

// What is counted and not timed shows as a millisecond each.
static double to_microseconds(const View *view, int64_t weight) {
    return view_kinds[view->kind].unit == UNIT_NANOSECONDS ? (double)weight / 1000 : (double)weight * 1000;
}

static double round_made_up_time(const View *view, double microseconds) {
    bool is_long = to_microseconds(view, view->nodes[0].total) >= FEWEST_EXACT_STEPS * EXACT_MICROSECONDS;
    return is_long ? EXACT_MICROSECONDS * round(microseconds / EXACT_MICROSECONDS) : round(microseconds);
}

// Gives each node one stretch of time, in the order of the tree, so that the timeline reads as a flame graph. A sample
// lasts until the next, and the last one until the end.
static void write_made_up_samples(const Writer *writer, bool writes_times) {
    const View *view = writer->view;
    int64_t ticks = view->kind == VIEW_CPU ? view_total_value(view, VALUE_TICKS) : 0, weight_before = 0;
    double share = ticks > MOST_MADE_UP_SAMPLES ? MOST_MADE_UP_SAMPLES / (double)ticks : 1, previous = 0;
    json_begin_array(json_key(writer->json, writes_times ? "timeDeltas" : "samples"));
    ViewWalk walk = {0};
    do {
        int64_t weight = view->nodes[walk.node].self;
        if (weight == 0) continue;
        int64_t count = llround(fmax(1, (double)count_node_ticks(writer, walk.node) * share));
        for (int64_t i = 0; i < count; i++) {
            double into = to_microseconds(view, weight) * (double)i / (double)count;
            double time = round_made_up_time(view, to_microseconds(view, weight_before) + into);
            json_decimal(writer->json, writes_times ? fmax(0, time - previous) : walk.node + 1.0, 0);
            previous = time;
        }
        weight_before += weight;
    } while (view_walk_next(view, &walk, true));
    json_end_array(writer->json);
}

static void write_made_up_timeline(const Writer *writer) {
    // DevTools takes a start of 0 for none.
    enum { START_MICROSECONDS = 1000000 };
    double length = round_made_up_time(writer->view, to_microseconds(writer->view, writer->view->nodes[0].total));
    json_integer(json_key(writer->json, "startTime"), START_MICROSECONDS);
    json_decimal(json_key(writer->json, "endTime"), START_MICROSECONDS + length, 0);
    write_made_up_samples(writer, false);
    write_made_up_samples(writer, true);
}

static void write_cache_sites(Writer *writer) {
    Json *json = writer->json;
    if (writer->view->cache_site_count == 0) return;
    json_begin_array(json_key(json, "cacheSites"));
    for (size_t i = 0; i < writer->view->cache_site_count; i++) {
        const TychoCacheSite *site = &writer->view->cache_sites[i];
        json_begin_object(json);
        write_frame(writer, site->frame);
        json_integer(json_key(json, "line"), site->line);
        json_string(json_key(json, "reason"), site->reason);
        json_boolean(json_key(json, "gaveUp"), site->gave_up);
        json_unsigned(json_key(json, "count"), site->count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_cpu_profile(Writer *writer) {
    Json *json = writer->json;
    const View *view = writer->view;
    double most = view_kinds[view->kind].unit == UNIT_NANOSECONDS ? 0.001 : 1;
    writer->ticks_per_weight = fmin(most, MOST_MADE_UP_SAMPLES / fmax(1, (double)view->nodes[0].total));
    json_begin_array(json_key(json, "nodes"));
    for (uint32_t i = 0; i < view->node_count; i++) write_cpu_node(writer, i);
    json_end_array(json);
    if (view->cpu_profile != NULL) {
        write_recorded_timeline(json, view->cpu_profile);
    } else {
        write_made_up_timeline(writer);
    }
    if (view->dropped_count > 0) json_unsigned(json_key(json, "droppedTicks"), view->dropped_count);
    if (view->dropped_event_count > 0) json_unsigned(json_key(json, "droppedEvents"), view->dropped_event_count);
    write_cache_sites(writer);
}

// ---- .heapprofile ----

// Nodes without bytes are left out.
static void write_heap_node(void *context, uint32_t index, bool is_entering) {
    Writer *writer = context;
    Json *json = writer->json;
    const ViewNode *node = &writer->view->nodes[index];
    if (node->total == 0 && index != 0) return;
    if (!is_entering) {
        json_end_array(json);
        json_end_object(json);
        return;
    }
    const TychoFrame *frame = view_frame(writer->view, index);
    json_begin_object(json);
    write_frame(writer, frame);
    json_integer(json_key(json, "selfSize"), node->self);
    json_unsigned(json_key(json, "id"), index + 1);
    if (frame->kind == TYCHO_FRAME_NATIVE) json_boolean(json_key(json, "isBuiltin"), true);
    write_costs(writer, index);
    json_begin_array(json_key(json, "children"));
}

static void write_heap_sample(Json *json, uint64_t bytes, uint32_t node_id, uint64_t ordinal) {
    json_begin_object(json);
    json_unsigned(json_key(json, "size"), bytes);
    json_unsigned(json_key(json, "nodeId"), node_id);
    json_unsigned(json_key(json, "ordinal"), ordinal);
    json_end_object(json);
}

static void write_heap_samples(Json *json, const View *view) {
    json_begin_array(json_key(json, "samples"));
    if (view->heap_profile != NULL) {
        const TychoHeapSample *sample = NULL;
        for (size_t i = 0; (sample = Tycho_GetHeapSample(view->heap_profile, i)) != NULL; i++)
            write_heap_sample(json, sample->scaled_bytes, sample->node_id, sample->ordinal);
    } else {
        for (uint32_t i = 0; i < view->node_count; i++) {
            if (view->nodes[i].self > 0) write_heap_sample(json, (uint64_t)view->nodes[i].self, i + 1, i + 1);
        }
    }
    json_end_array(json);
}

static void write_heap_profile(Writer *writer) {
    Json *json = writer->json;
    const View *view = writer->view;
    json_key(json, "head");
    view_visit(view, write_heap_node, writer);
    write_heap_samples(json, view);
    if (view->dropped_count > 0) json_unsigned(json_key(json, "droppedStacks"), view->dropped_count);
    if (view->lost_count > 0) json_unsigned(json_key(json, "lostSamples"), view->lost_count);
    if (view->heap_profile == NULL) return;
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(view->heap_profile);
    if (summary->may_include_garbage) json_boolean(json_key(json, "mayIncludeGarbage"), true);
    if (summary->collected_microseconds != 0) {
        json_integer(json_key(json, "collectedMicrosecondsAgo"),
                     summary->end_microseconds - summary->collected_microseconds);
        json_unsigned(json_key(json, "uncollectedBytes"), summary->uncollected_bytes);
    }
}

// ---- Either ----

static bool prepare(Writer *writer) {
    const View *view = writer->view;
    writer->first_costs = calloc((size_t)view->node_count + 1, sizeof *writer->first_costs);
    writer->libraries = (const TychoLibrary **)calloc(view->function_count, sizeof *writer->libraries);
    if (writer->first_costs == NULL || writer->libraries == NULL) return false;
    size_t most_costs = 0, cost = 0;
    for (uint32_t node = 0; node < view->node_count; node++) {
        while (cost < view->cost_count && view->costs[cost].node == node) cost++;
        writer->first_costs[node + 1] = cost;
        if (cost - writer->first_costs[node] > most_costs) most_costs = cost - writer->first_costs[node];
    }
    for (uint32_t i = 0; i < view->function_count; i++) {
        const TychoLibrary *library = view->functions[i].frame->library;
        if (library == NULL || address_map_find(&writer->library_indexes, (uintptr_t)library) != NULL) continue;
        uint32_t index = (uint32_t)writer->library_indexes.count;
        writer->libraries[index] = library;
        if (!address_map_put(&writer->library_indexes, (uintptr_t)library, index)) return false;
    }
    writer->lines = calloc(most_costs + 1, sizeof *writer->lines);
    return writer->lines != NULL;
}

// A recording has siblings in the order in which they appeared, and not by weight. Returns NULL if there is no memory.
static ViewNode *copy_in_recorded_order(const View *view) {
    ViewNode *nodes = malloc(view->node_count * sizeof *nodes);
    if (nodes == NULL) return NULL;
    for (uint32_t i = 0; i < view->node_count; i++) {
        nodes[i] = view->nodes[i];
        nodes[i].first_child = 0;
    }
    for (uint32_t i = view->node_count - 1; i > 0; i--) {
        nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
        nodes[nodes[i].parent].first_child = i;
    }
    return nodes;
}

static void write_profile(Json *json, const View *view, bool is_file) {
    View ordered = *view;
    bool is_recorded = view->cpu_profile != NULL || view->heap_profile != NULL;
    if (is_recorded) ordered.nodes = copy_in_recorded_order(view);
    Writer writer = {.json = json, .view = &ordered, .is_file = is_file};
    if (ordered.nodes != NULL && prepare(&writer)) {
        json_begin_object(json);
        (view_is_heap(view) ? write_heap_profile : write_cpu_profile)(&writer);
        if (is_file) write_description(&writer);
        json_end_object(json);
    } else {
        sink_fail(json->sink, ENOMEM);
    }
    if (is_recorded) free(ordered.nodes);
    free(writer.first_costs);
    free(writer.lines);
    free((void *)writer.libraries);
    address_map_clear(&writer.library_indexes);
}

void devtools_write(Json *json, const View *view) {
    write_profile(json, view, true);
}

static void write_for_protocol(Json *json, View *view, bool is_made) {
    if (is_made) {
        write_profile(json, view, false);
    } else {
        sink_fail(json->sink, ENOMEM);
    }
    view_release(view);
}

void devtools_write_cpu_profile(Json *json, const TychoCpuProfile *profile) {
    View view;
    write_for_protocol(json, &view, view_of_cpu_profile(&view, profile));
}

void devtools_write_heap_profile(Json *json, const TychoHeapProfile *profile) {
    View view;
    write_for_protocol(json, &view, view_of_heap_profile(&view, profile));
}
