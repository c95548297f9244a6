// Checks a parsed file of DevTools', and adds its stacks to the sum. See reading.h.
#include "cli/report/readers/devtools_file.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { NODE_UNSEEN, NODE_ON_PATH, NODE_PUSHED } NodeProgress;

typedef struct NodeState {
    NodeProgress progress;
    SumFrame frame;
    SumStack stack;
    int64_t ticks;
    int64_t nanoseconds;
} NodeState;

typedef struct DevtoolsReader {
    Reading *reading;
    DevtoolsFile file;
    AddressMap indexes; // of a CPU profile's nodes, by key
    NodeState *states;
    uint32_t *path; // room for every node
} DevtoolsReader;

static bool fail(DevtoolsReader *reader, const char *cause) {
    return input_fail(reader->reading->input, "damaged: %s", cause);
}

static bool link_nodes(DevtoolsReader *reader) {
    DevtoolsFile *file = &reader->file;
    for (uint32_t i = 0; i < file->nodes.count; i++) {
        NodeKey key = file->nodes.items[i].key;
        if (address_map_find(&reader->indexes, key) != NULL) return fail(reader, "two nodes have the same id");
        if (!address_map_put(&reader->indexes, key, i)) return input_fail_no_memory(reader->reading->input);
    }
    for (uint32_t i = 0; i < file->links.count; i++) {
        const uint32_t *parent = address_map_find(&reader->indexes, file->links.items[i].parent);
        const uint32_t *child = address_map_find(&reader->indexes, file->links.items[i].child);
        if (parent == NULL || child == NULL) return fail(reader, "a node refers to one that the file lacks");
        FileNode *node = &file->nodes.items[*child];
        if (node->parent != NO_INDEX && node->parent != *parent) return fail(reader, "a node has two parents");
        node->parent = *parent;
    }
    return true;
}

static bool complete_frame(DevtoolsReader *reader, FileFrame *function) {
    TychoFrame *frame = &function->frame;
    if (frame->name == NULL) return fail(reader, "a node has no callFrame");
    if (frame->name[0] == '\0') frame->name = "(anonymous)";
    if (!function->has_kind) frame->kind = frame->url[0] != '\0' ? TYCHO_FRAME_LUA : reading_kind_of_name(frame->name);
    if (frame->url[0] == '\0') frame->line = frame->column = 0;
    if (function->library == NO_INDEX) return true;
    if (function->library >= reader->file.libraries.count) return fail(reader, "it refers to a library that it lacks");
    frame->library = &reader->file.libraries.items[function->library];
    return true;
}

// The reading keeps one copy of each text, so its address stands for it.
static uintptr_t hash_place(const TychoFrame *frame) {
    uint64_t hash = hash_mix((uintptr_t)frame->name ^ HASH_MULTIPLIER, HASH_MULTIPLIER);
    hash = hash_mix(hash ^ (uintptr_t)frame->url, HASH_MULTIPLIER);
    return hash_mix(hash ^ (uint32_t)frame->line, HASH_MULTIPLIER) | 1;
}

// Only Tycho's own files say which functions need their column to be told apart.
static bool mark_shared_lines(DevtoolsReader *reader) {
    enum { SEVERAL_COLUMNS = INT32_MAX };
    FileNode *nodes = reader->file.nodes.items;
    AddressMap columns = {0};
    bool has_memory = true;
    for (uint32_t i = 0; i < reader->file.nodes.count && has_memory; i++) {
        const TychoFrame *frame = &nodes[i].function.frame;
        const uint32_t *known = address_map_find(&columns, hash_place(frame));
        uint32_t column =
            known == NULL || *known == (uint32_t)frame->column ? (uint32_t)frame->column : SEVERAL_COLUMNS;
        has_memory = address_map_put(&columns, hash_place(frame), column);
    }
    for (uint32_t i = 0; i < reader->file.nodes.count; i++) {
        const uint32_t *column = address_map_find(&columns, hash_place(&nodes[i].function.frame));
        if (column != NULL && *column == SEVERAL_COLUMNS) nodes[i].function.frame.shares_line = true;
    }
    address_map_clear(&columns);
    return has_memory || input_fail_no_memory(reader->reading->input);
}

static bool is_root(const FileNode *node) {
    return node->parent == NO_INDEX && strcmp(node->function.frame.name, "(root)") == 0;
}

static SumStack find_caller_stack(const DevtoolsReader *reader, uint32_t index) {
    uint32_t parent = reader->file.nodes.items[index].parent;
    return parent == NO_INDEX ? SUM_EMPTY_STACK : reader->states[parent].stack;
}

static SumStack push_node(const DevtoolsReader *reader, SumStack caller, uint32_t index, int32_t line) {
    const FileNode *node = &reader->file.nodes.items[index];
    if (is_root(node)) return SUM_EMPTY_STACK;
    return view_sum_push(reader->reading->sum, caller,
                         (SumCall){reader->states[index].frame, line, node->calling_line});
}

// A node may come before its parent.
static bool push_nodes(DevtoolsReader *reader) {
    const FileNode *nodes = reader->file.nodes.items;
    NodeState *states = reader->states;
    for (uint32_t first = 0; first < reader->file.nodes.count; first++) {
        uint32_t depth = 0, node = first;
        for (; node != NO_INDEX && states[node].progress == NODE_UNSEEN; node = nodes[node].parent) {
            states[node].progress = NODE_ON_PATH;
            reader->path[depth++] = node;
        }
        if (node != NO_INDEX && states[node].progress == NODE_ON_PATH) return fail(reader, "its nodes form a circle");
        while (depth-- > 0) {
            node = reader->path[depth];
            states[node].progress = NODE_PUSHED;
            states[node].frame = view_sum_add_frame(reader->reading->sum, &nodes[node].function.frame);
            states[node].stack = push_node(reader, find_caller_stack(reader, node), node, 0);
        }
    }
    return true;
}

static SumStack push_with_caller_lines(DevtoolsReader *reader, uint32_t index, const FileCost *cost) {
    const DevtoolsFile *file = &reader->file;
    uint32_t depth = 0, line_count = cost->caller_lines.end - cost->caller_lines.first;
    for (uint32_t node = index; node != NO_INDEX && depth <= line_count; node = file->nodes.items[node].parent) {
        reader->path[depth++] = node;
    }
    SumStack stack = find_caller_stack(reader, reader->path[depth - 1]);
    while (depth-- > 0) {
        int32_t line = depth == 0 ? cost->cost.line : file->caller_lines.items[cost->caller_lines.first + depth - 1];
        stack = push_node(reader, stack, reader->path[depth], line);
    }
    return stack;
}

static void add_own_costs(DevtoolsReader *reader) {
    const DevtoolsFile *file = &reader->file;
    for (uint32_t node = 0; node < file->nodes.count; node++) {
        for (uint32_t i = file->nodes.items[node].costs.first; i < file->nodes.items[node].costs.end; i++) {
            const FileCost *cost = &file->costs.items[i];
            view_sum_add_cost(reader->reading->sum, push_with_caller_lines(reader, node, cost), &cost->cost);
        }
    }
    SavedProfile *profile = reader->reading->profile;
    // A file of live memory lacks the stacks that have none, so it cannot show all that was allocated.
    if (profile->view.kind == VIEW_ALLOCATED_HEAP)
        profile->view.kind = reading_choose_kind(reader->reading, VIEW_ALLOCATED_HEAP);
    profile->sample_weight = profile->view.kind == VIEW_SAMPLES;
}

// The file does not say whether its bytes are live. DevTools takes them to be.
static void add_heap_costs(DevtoolsReader *reader) {
    SavedProfile *profile = reader->reading->profile;
    profile->view.kind = reading_choose_kind(reader->reading, VIEW_LIVE_HEAP);
    if (reading_choose_kind(reader->reading, VIEW_ALLOCATED_HEAP) != profile->view.kind)
        profile->doubt = "taken as live, though the file does not say";
    int64_t smallest_bytes = 0;
    for (uint32_t node = 0; node < reader->file.nodes.count; node++) {
        ViewCost cost = {0};
        int64_t bytes = cost.values[view_kinds[profile->view.kind].weight] = reader->file.nodes.items[node].self_bytes;
        view_sum_add_cost(reader->reading->sum, reader->states[node].stack, &cost);
        if (bytes > 0 && (smallest_bytes == 0 || bytes < smallest_bytes)) smallest_bytes = bytes;
    }
    // A sample stands for at least an interval's bytes, and that of a small object for little more.
    profile->sample_weight =
        reader->file.smallest_sample_bytes > 0 ? reader->file.smallest_sample_bytes : smallest_bytes;
}

// A sample counts for the time since the one before. V8's may be out of order, and then count for none.
static bool time_samples(DevtoolsReader *reader) {
    const DevtoolsFile *file = &reader->file;
    double *behind = calloc((size_t)file->recording_count + 1, sizeof *behind), total = 0;
    if (behind == NULL) return input_fail_no_memory(reader->reading->input);
    const char *damage = NULL;
    for (uint32_t i = 0; i < file->samples.count; i++) {
        const uint32_t *node = address_map_find(&reader->indexes, file->samples.items[i]);
        double *lag = &behind[file->samples.items[i] >> 32], microseconds = file->time_deltas.items[i] - *lag;
        *lag = fmax(0, -microseconds);
        total += fmax(0, microseconds);
        if (node == NULL || total > (double)LARGEST_MICROSECONDS) {
            damage = node == NULL ? "a sample refers to a node that the file lacks" : "its times are too large";
            break;
        }
        NodeState *state = &reader->states[*node];
        const TychoFrame *frame = &file->nodes.items[*node].function.frame;
        ViewCost cost = reading_cost_of_time(frame, 1, llround(1000 * fmax(0, microseconds)));
        if (i < file->sample_lines.count && frame->kind == TYCHO_FRAME_LUA) cost.line = file->sample_lines.items[i];
        if (cost.line > 0) {
            view_sum_add_cost(reader->reading->sum, state->stack, &cost);
        } else {
            state->ticks++;
            state->nanoseconds += cost.values[VALUE_WALL_NANOSECONDS];
        }
    }
    free(behind);
    return damage == NULL || fail(reader, damage);
}

static bool time_hits(DevtoolsReader *reader, double hit_count) {
    const DevtoolsFile *file = &reader->file;
    double microseconds = file->end_microseconds - file->start_microseconds;
    if (microseconds <= 0 || microseconds > (double)LARGEST_MICROSECONDS) {
        return fail(reader, "its startTime and endTime are missing or wrong");
    }
    for (uint32_t i = 0; i < file->nodes.count; i++) {
        reader->states[i].ticks = file->nodes.items[i].hit_count;
        reader->states[i].nanoseconds = llround(1000 * microseconds * (double)reader->states[i].ticks / hit_count);
    }
    return true;
}

// Moves the lines' share of what is left of a node's time to them. `*hits_left` is how many hits that time stands for.
static void add_line_costs(DevtoolsReader *reader, uint32_t index, bool is_caller, int64_t *hits_left) {
    const FileNode *node = &reader->file.nodes.items[index];
    NodeState *state = &reader->states[index];
    Span span = is_caller ? node->caller_lines : node->lines;
    for (uint32_t i = span.first; i<span.end && * hits_left> 0; i++) {
        FileLineTicks line = reader->file.line_ticks.items[i];
        int64_t hits = line.ticks < *hits_left ? line.ticks : *hits_left;
        double share = (double)hits / (double)*hits_left;
        int64_t ticks = llround(share * (double)state->ticks), time = llround(share * (double)state->nanoseconds);
        ViewCost cost = reading_cost_of_time(&node->function.frame, ticks < state->ticks ? ticks : state->ticks,
                                             time < state->nanoseconds ? time : state->nanoseconds);
        if (is_caller) cost.caller_line = line.line;
        if (!is_caller && node->function.frame.url[0] != '\0') cost.line = line.line;
        view_sum_add_cost(reader->reading->sum, state->stack, &cost);
        *hits_left -= hits;
        state->ticks -= cost.values[VALUE_TICKS];
        state->nanoseconds -= cost.values[VALUE_WALL_NANOSECONDS];
    }
}

static bool add_cpu_costs(DevtoolsReader *reader) {
    // A long recording keeps only some of its samples, while the nodes count them all.
    static const double nearly_all = 0.9;
    const DevtoolsFile *file = &reader->file;
    double hit_count = 0;
    for (uint32_t i = 0; i < file->nodes.count; i++) hit_count += (double)file->nodes.items[i].hit_count;
    if (file->samples.count != file->time_deltas.count)
        return fail(reader, "it has unequal numbers of samples and times");
    if (!time_samples(reader)) return false;
    if (!file->is_trace && file->samples.count < nearly_all * hit_count && !time_hits(reader, hit_count)) return false;

    for (uint32_t i = 0; i < file->nodes.count; i++) {
        const FileNode *node = &file->nodes.items[i];
        const NodeState *state = &reader->states[i];
        int64_t hits_left = node->hit_count > 0 ? node->hit_count : state->ticks;
        add_line_costs(reader, i, false, &hits_left);
        add_line_costs(reader, i, true, &hits_left);
        ViewCost rest = reading_cost_of_time(&node->function.frame, state->ticks, state->nanoseconds);
        view_sum_add_cost(reader->reading->sum, state->stack, &rest);
    }
    View *view = &reader->reading->profile->view;
    view->kind = VIEW_CPU;
    reader->reading->profile->lacks_cpu_time = true;
    double microseconds = file->end_microseconds - file->start_microseconds;
    if (microseconds > 0 && microseconds <= (double)LARGEST_MICROSECONDS) {
        view->duration_nanoseconds = llround(1000 * microseconds);
    }
    return true;
}

// Tycho's own files have their costs elsewhere, so there a sample may refer to any id.
static bool keep_timeline(DevtoolsReader *reader) {
    const DevtoolsFile *file = &reader->file;
    SavedProfile *profile = reader->reading->profile;
    if (file->samples.count == 0) return true;
    profile->timeline = calloc(file->samples.count, sizeof *profile->timeline);
    if (profile->timeline == NULL) return input_fail_no_memory(reader->reading->input);
    for (uint32_t i = 0; i < file->samples.count; i++) {
        const uint32_t *node = address_map_find(&reader->indexes, file->samples.items[i]);
        if (node != NULL)
            profile->timeline[profile->timeline_count++] =
                view_sum_find_node(profile->sum, reader->states[*node].stack);
    }
    return true;
}

static bool add_cache_sites(DevtoolsReader *reader) {
    ViewSum *sum = reader->reading->sum;
    for (uint32_t i = 0; i < reader->file.cache_sites.count; i++) {
        FileCacheSite *site = &reader->file.cache_sites.items[i];
        if (!complete_frame(reader, &site->function)) return false;
        view_sum_add_cache_site(sum, view_sum_add_frame(sum, &site->function.frame), &site->site);
    }
    return true;
}

static bool add_file(DevtoolsReader *reader) {
    DevtoolsFile *file = &reader->file;
    Reading *reading = reader->reading;
    if (file->is_trace && !file->has_nodes) return input_fail(reading->input, "the trace has no CPU samples");
    if (file->has_nodes == file->has_head) return reading_fail_unknown_format(reading);
    if (file->nodes.count == 0) return fail(reader, "it has no nodes");
    reader->states = calloc(file->nodes.count, sizeof *reader->states);
    reader->path = calloc(file->nodes.count, sizeof *reader->path);
    if (reader->states == NULL || reader->path == NULL) return input_fail_no_memory(reading->input);

    if (file->has_nodes && !link_nodes(reader)) return false;
    for (uint32_t i = 0; i < file->nodes.count; i++) {
        if (!complete_frame(reader, &file->nodes.items[i].function)) return false;
    }
    if (!mark_shared_lines(reader) || !push_nodes(reader) || !add_cache_sites(reader)) return false;
    if (file->has_own_costs) {
        add_own_costs(reader);
    } else if (file->has_head) {
        add_heap_costs(reader);
    } else if (!add_cpu_costs(reader)) {
        return false;
    }
    if (file->may_include_garbage && reading->profile->view.kind == VIEW_LIVE_HEAP) {
        reading->profile->doubt = "garbage not yet collected may count as live";
    }
    return !file->has_nodes || keep_timeline(reader);
}

bool devtools_read(Reading *reading) {
    DevtoolsReader reader = {.reading = reading};
    bool is_read = devtools_file_parse(&reader.file, reading) && add_file(&reader);
    devtools_file_release(&reader.file);
    address_map_clear(&reader.indexes);
    free(reader.states);
    free(reader.path);
    return is_read;
}
