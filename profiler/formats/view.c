// Links, sums and walks a view. See view.h.
#include "profiler/formats/view.h"

#include "profiler/output/source_location.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const ViewKindInfo view_kinds[VIEW_KIND_COUNT] = {
    [VIEW_CPU] = {"cpu", "CPU profile", UNIT_NANOSECONDS, VALUE_WALL_NANOSECONDS, 3},
    [VIEW_LIVE_HEAP] = {"live", "Heap profile", UNIT_BYTES, VALUE_LIVE_BYTES, 4},
    [VIEW_ALLOCATED_HEAP] = {"allocated", "Heap profile", UNIT_BYTES, VALUE_ALLOCATED_BYTES, 4},
    [VIEW_PEAK_HEAP] = {"peak", "Heap profile", UNIT_BYTES, VALUE_LIVE_BYTES, 4},
    [VIEW_WAIT] = {"wait", "Wait profile", UNIT_NANOSECONDS, VALUE_WAIT_NANOSECONDS, 2},
    [VIEW_COROUTINES] = {"coroutines", "Suspended coroutines", UNIT_COUNT, VALUE_COROUTINES, 1},
    [VIEW_SAMPLES] = {"samples", "Profile", UNIT_COUNT, VALUE_SAMPLES, 1},
};

const char *const view_memory_names[MEMORY_KIND_COUNT] = {"lua", "native", "external"};
const char *const view_frame_kind_names[TYCHO_FRAME_MACHINE + 1] = {"lua", "c", "special", "machine"};

// Until view_finish, `functions` is indexed by frame id, and has gaps.
bool view_reserve(View *view, uint32_t node_count, size_t cost_count, uint32_t highest_frame_id) {
    view->nodes = calloc(node_count, sizeof *view->nodes);
    view->costs = calloc(cost_count + 1, sizeof *view->costs);
    view->function_count = highest_frame_id + 1;
    view->functions = calloc(view->function_count, sizeof *view->functions);
    return view->nodes != NULL && view->costs != NULL && view->functions != NULL;
}

void view_release(View *view) {
    free(view->nodes);
    free(view->costs);
    free(view->functions);
}

void view_add_node(View *view, ViewNode node, const TychoFrame *frame) {
    node.function = frame->id;
    view->functions[frame->id].frame = frame;
    view->nodes[view->node_count++] = node;
}

bool view_frame_is_idle(const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_SPECIAL &&
           (strcmp(frame->name, "(idle)") == 0 || strcmp(frame->name, "(other states)") == 0);
}

bool view_frame_is_collector(const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_SPECIAL && strcmp(frame->name, "(garbage collector)") == 0;
}

uint32_t view_find_lua_caller(const View *view, uint32_t node) {
    while (node != 0 && frame_is_c(view_frame(view, node))) node = view->nodes[node].parent;
    return view_frame(view, node)->kind == TYCHO_FRAME_LUA ? node : 0;
}

int64_t view_weight(const View *view, const ViewCost *cost) {
    return cost->values[view_kinds[view->kind].weight];
}

void view_add_cost(View *view, ViewCost cost) {
    if ((cost.values[0] | cost.values[1] | cost.values[2] | cost.values[3]) == 0) return;
    cost.node = view->node_count - 1;
    view->nodes[cost.node].self += view_weight(view, &cost);
    view->memory_weights[cost.memory] += view_weight(view, &cost);
    view->costs[view->cost_count++] = cost;
}

// `scratch` has a number for each frame id.
static void close_function_gaps(View *view, uint32_t *scratch) {
    uint32_t count = 0;
    for (uint32_t id = 0; id < view->function_count; id++) {
        if (view->functions[id].frame == NULL) continue;
        scratch[id] = count;
        view->functions[count++] = view->functions[id];
    }
    view->function_count = count;
    for (uint32_t i = 0; i < view->node_count; i++) view->nodes[i].function = scratch[view->nodes[i].function];
}

typedef struct Ranked {
    int64_t total;
    uint32_t node;
} Ranked;

static int compare_lightest_first(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    if (a->total != b->total) return a->total < b->total ? -1 : 1;
    return a->node > b->node ? -1 : 1;
}

bool view_link_nodes(View *view) {
    for (uint32_t i = view->node_count; i-- > 0;) {
        view->nodes[i].total += view->nodes[i].self;
        if (i > 0) view->nodes[view->nodes[i].parent].total += view->nodes[i].total;
    }
    Ranked *order = calloc((size_t)view->node_count + 1, sizeof *order);
    if (order == NULL) return false;
    for (uint32_t i = 1; i < view->node_count; i++) order[i - 1] = (Ranked){view->nodes[i].total, i};
    qsort(order, view->node_count - 1, sizeof *order, compare_lightest_first);
    for (uint32_t i = 0; i + 1 < view->node_count; i++) {
        ViewNode *node = &view->nodes[order[i].node];
        node->next_sibling = view->nodes[node->parent].first_child;
        view->nodes[node->parent].first_child = order[i].node;
    }
    free(order);
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, true);) {
        if (walk.depth > view->max_depth) view->max_depth = walk.depth;
    }
    return true;
}

typedef struct FunctionSums {
    View *view;
    uint32_t *active; // how often each function is on the path to the present node
} FunctionSums;

static void add_to_function(void *context, uint32_t index, bool is_entering) {
    const FunctionSums *sums = context;
    const ViewNode *node = &sums->view->nodes[index];
    ViewFunction *function = &sums->view->functions[node->function];
    if (!is_entering) {
        sums->active[node->function]--;
        return;
    }
    function->self += node->self;
    if (sums->active[node->function]++ == 0) function->total += node->total;
}

bool view_finish(View *view) {
    if (!view_link_nodes(view)) return false;
    uint32_t *scratch = calloc(view->function_count, sizeof *scratch);
    if (scratch == NULL) return false;
    size_t scratch_bytes = view->function_count * sizeof *scratch;
    close_function_gaps(view, scratch);
    memset(scratch, 0, scratch_bytes);
    view_visit(view, add_to_function, &(FunctionSums){view, scratch});
    free(scratch);
    return true;
}

bool view_walk_next(const View *view, ViewWalk *walk, bool descends) {
    if (descends && view->nodes[walk->node].first_child != 0) {
        *walk = (ViewWalk){view->nodes[walk->node].first_child, walk->depth + 1};
        return true;
    }
    while (walk->node != 0 && view->nodes[walk->node].next_sibling == 0) {
        *walk = (ViewWalk){view->nodes[walk->node].parent, walk->depth - 1};
    }
    walk->node = view->nodes[walk->node].next_sibling;
    return walk->node != 0;
}

void view_visit(const View *view, ViewVisitor visit, void *context) {
    uint32_t open = 0;
    visit(context, 0, true);
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, true); open = walk.node) {
        for (; open != view->nodes[walk.node].parent; open = view->nodes[open].parent) visit(context, open, false);
        visit(context, walk.node, true);
    }
    for (; open != 0; open = view->nodes[open].parent) visit(context, open, false);
    visit(context, 0, false);
}

bool view_move_to_caller(const View *view, ViewPlace *place) {
    const ViewNode *callee = &view->nodes[place->node];
    if (callee->parent == 0) return false;
    place->node = callee->parent;
    if (place->stack != NULL) place->stack = place->stack->caller;
    place->line = place->stack != NULL && place->stack->line > 0 ? place->stack->line : callee->calling_line;
    const TychoFrame *frame = view_frame(view, place->node);
    if (frame->kind == TYCHO_FRAME_LUA && place->lua_line > 0) place->line = place->lua_line;
    if (!frame_is_c(frame)) place->lua_line = 0;
    return true;
}

bool view_has_machine_frames(const View *view) {
    for (uint32_t i = 0; i < view->function_count; i++) {
        if (view->functions[i].frame->kind == TYCHO_FRAME_MACHINE) return true;
    }
    return false;
}

Quantity view_format_weight(const View *view, int64_t weight) {
    ViewUnit unit = view_kinds[view->kind].unit;
    if (unit == UNIT_COUNT) return text_decimal((double)weight, 0);
    return unit == UNIT_BYTES ? text_bytes((double)weight) : text_duration((double)weight);
}

int64_t view_total_value(const View *view, int value) {
    int64_t sum = 0;
    for (size_t i = 0; i < view->cost_count; i++) sum += view->costs[i].values[value];
    return sum;
}

static void write_cpu_summary(Sink *sink, const View *view) {
    sink_format(sink, ", %" PRIu64 " sample%s", view->sample_count, view->sample_count == 1 ? "" : "s");
    if (view->interval <= 1) return;
    sink_format(sink, ", one every %s", view_format_weight(view, view->interval).text);
    // On a busy machine the sampler misses ticks, and each one that it gets stands for more time.
    double mean = view->sample_count == 0 ? 0 : (double)view->nodes[0].total / (double)view->sample_count;
    if (mean > 1.25 * (double)view->interval) sink_format(sink, " (in practice %s)", text_duration(mean).text);
}

static void write_heap_summary(Sink *sink, const View *view) {
    static const char *const memory_titles[MEMORY_KIND_COUNT] = {"Lua", "native", "external"};
    sink_text(sink, view->kind == VIEW_ALLOCATED_HEAP ? " allocated" : " live");
    if (view->kind == VIEW_PEAK_HEAP) sink_text(sink, " at the peak");
    if (view_has_other_memory(view)) {
        for (int memory = 0; memory < MEMORY_KIND_COUNT; memory++) {
            if (memory != TYCHO_MEMORY_LUA && view->memory_weights[memory] == 0) continue;
            sink_format(sink, "%s%s %s", memory == TYCHO_MEMORY_LUA ? " (" : ", ",
                        view_format_weight(view, view->memory_weights[memory]).text, memory_titles[memory]);
        }
        sink_byte(sink, ')');
    }
    if (view->interval == 1) sink_text(sink, ", counted exactly");
    if (view->interval > 1)
        sink_format(sink, ", estimated from a sample every %s", view_format_weight(view, view->interval).text);
    if (view->kind != VIEW_PEAK_HEAP || view->heap_profile == NULL) return;
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(view->heap_profile);
    sink_format(sink, "; the peak was %s, %s into the recording", text_bytes((double)summary->peak_bytes).text,
                text_duration(1000.0 * (double)(summary->peak_microseconds - summary->start_microseconds)).text);
}

static void write_wait_summary(Sink *sink, const View *view) {
    int64_t waits = view_total_value(view, VALUE_WAITS);
    sink_text(sink, " waited");
    if (waits > 0) sink_format(sink, " in %" PRId64 " wait%s", waits, waits == 1 ? "" : "s");
    if (view->duration_nanoseconds > 0)
        sink_format(sink, ", during %s", text_duration((double)view->duration_nanoseconds).text);
}

void view_write_summary(Sink *sink, const View *view) {
    sink_text(sink, view_kinds[view->kind].title);
    if (view->title != NULL && view->title[0] != '\0') {
        sink_text(sink, " \"");
        text_write_limited(sink, view->title, 60);
        sink_byte(sink, '"');
    }
    sink_format(sink, ": %s", view_format_weight(view, view->nodes[0].total).text);
    if (view->kind == VIEW_CPU) write_cpu_summary(sink, view);
    if (view->kind == VIEW_WAIT) write_wait_summary(sink, view);
    if (view->kind == VIEW_SAMPLES) sink_text(sink, view->nodes[0].total == 1 ? " sample" : " samples");
    if (view_is_heap(view)) write_heap_summary(sink, view);
    if (view->unmarked != NULL) {
        sink_text(sink, "; ");
        view_write_unmarked_note(sink, view->unmarked);
    }
    if (view->dropped_count > 0) sink_format(sink, "; %" PRIu64 " samples lost their stacks", view->dropped_count);
    if (view->lost_count > 0)
        sink_format(sink, "; %" PRIu64 " samples count as freed for lack of memory", view->lost_count);
    if (view->note != NULL) {
        sink_text(sink, "; ");
        text_write_printable(sink, view->note, strlen(view->note));
    }
    if (view->state.text[0] != '\0') sink_text(sink, "; from ");
    text_write_printable(sink, view->state.text, strlen(view->state.text));
}
