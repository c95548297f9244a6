// See run_costs.h.
#include "cli/report/run_costs.h"

#include "profiler/formats/wait_formats.h"
#include "profiler/output/source_location.h"

#include <math.h>
#include <stdlib.h>

typedef struct NodeCost {
    Measure total;
    uint32_t lua_caller; // itself for a Lua function; 0 if it has none
} NodeCost;

static bool has_clock(const SavedProfile *profile) {
    return profile->view.kind == VIEW_CPU || (profile->view.kind == VIEW_SAMPLES && profile->sample_weight == 1);
}

bool run_costs_are_time(const SavedProfile *profile) {
    return has_clock(profile) || profile->view.kind == VIEW_WAIT;
}

// The variance of a sum of independent samples is the sum times this: what one of them weighs.
static double weigh_sample(const SavedProfile *profile, const ViewCost *cost) {
    const View *view = &profile->view;
    double weight = (double)view_weight(view, cost), usual = (double)profile->sample_weight;
    if (view->kind == VIEW_CPU || view->kind == VIEW_WAIT) {
        int64_t count = cost->values[view->kind == VIEW_CPU ? VALUE_TICKS : VALUE_WAITS];
        return count > 0 ? fmax(usual, weight / (double)count) : usual;
    }
    int64_t objects = cost->values[view->kind == VIEW_ALLOCATED_HEAP ? VALUE_ALLOCATED_OBJECTS : VALUE_LIVE_OBJECTS];
    if (!view_is_heap(view) || view->interval <= 1 || objects == 0 || weight == 0) return usual;
    // An object is sampled with the chance 1 - exp(-size / interval), so a large one is all but certain.
    double size = weight / (double)objects;
    return size / expm1(size / (double)view->interval);
}

static void add(Measure *sum, const Measure *added) {
    sum->value += added->value;
    sum->variance += added->variance;
    for (size_t i = 0; i < SLICE_COUNT; i++) sum->slices[i] += added->slices[i];
}

static bool is_idle(const View *view, uint32_t node) {
    return view_frame_is_idle(view_frame(view, node));
}

static void add_timeline(const SavedProfile *profile, NodeCost *nodes, FunctionCost *functions) {
    const View *view = &profile->view;
    const uint32_t *end = profile->timeline + profile->timeline_count;
    uint64_t count = 0, done = 0;
    for (const uint32_t *node = profile->timeline; node < end; node++) count += !is_idle(view, *node);
    for (const uint32_t *node = profile->timeline; done < count; node++) {
        if (is_idle(view, *node)) continue;
        uint64_t slice = done++ * SLICE_COUNT / count;
        uint32_t function = view->nodes[*node].function, caller = nodes[*node].lua_caller;
        nodes[*node].total.slices[slice]++;
        functions[function].own.slices[slice]++;
        if (caller != 0 && caller != *node) functions[view->nodes[caller].function].own.slices[slice]++;
    }
}

// Returns false if there is no memory.
static bool add_own_costs(const SavedProfile *profile, Timing timing, NodeCost *nodes, FunctionCost *functions,
                          RunWhole *whole) {
    const View *view = &profile->view;
    bool *are_helpers = run_costs_are_waits(view) ? wait_helpers_find(view) : NULL;
    if (run_costs_are_waits(view) && are_helpers == NULL) return false;
    for (uint32_t node = 1; node < view->node_count; node++) {
        const TychoFrame *frame = view_frame(view, node);
        if (frame->kind == TYCHO_FRAME_LUA) nodes[node].lua_caller = node;
        if (frame_is_c(frame)) nodes[node].lua_caller = nodes[view->nodes[node].parent].lua_caller;
    }
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        double sample = weigh_sample(profile, cost), value = (double)view_weight(view, cost);
        if (has_clock(profile)) whole->clock_variance += value * sample;
        if (is_idle(view, cost->node)) continue;
        double runnable = view->kind == VIEW_CPU ? fmax(0, value - (double)cost->values[VALUE_CPU_NANOSECONDS]) : 0;
        whole->runnable += runnable;
        if (timing == WITHOUT_RUNNABLE) value -= runnable;
        Measure measure = {.value = value, .variance = value * sample};
        uint32_t owner = are_helpers != NULL ? wait_helpers_skip(view, are_helpers, cost->node) : cost->node;
        uint32_t caller = nodes[owner].lua_caller;
        add(&nodes[cost->node].total, &measure);
        add(&functions[view->nodes[owner].function].own, &measure);
        if (caller != 0 && caller != owner) add(&functions[view->nodes[caller].function].own, &measure);
    }
    free(are_helpers);
    return true;
}

// `active` is zeroed, and counts how often each function is on the present path, so that recursion counts once.
static void add_callees(const View *view, NodeCost *nodes, FunctionCost *functions, uint32_t *active) {
    for (uint32_t node = view->node_count; node-- > 1;) {
        uint32_t caller = view_frame_is_collector(view_frame(view, node)) ? 0 : view->nodes[node].parent;
        add(&nodes[caller].total, &nodes[node].total);
    }
    uint32_t previous = 0;
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, true); previous = walk.node) {
        const ViewNode *node = &view->nodes[walk.node];
        for (; previous != node->parent; previous = view->nodes[previous].parent) {
            active[view->nodes[previous].function]--;
        }
        if (active[node->function]++ == 0) add(&functions[node->function].with_callees, &nodes[walk.node].total);
    }
}

FunctionCost *run_costs_measure(const SavedProfile *profile, Timing timing, RunWhole *out_whole) {
    const View *view = &profile->view;
    FunctionCost *functions = calloc(view->function_count, sizeof *functions);
    NodeCost *nodes = calloc(view->node_count, sizeof *nodes);
    uint32_t *active = calloc(view->function_count, sizeof *active);
    *out_whole = (RunWhole){0};
    if (functions != NULL && nodes != NULL && active != NULL &&
        add_own_costs(profile, timing, nodes, functions, out_whole)) {
        if (view->kind == VIEW_CPU && profile->timeline != NULL) add_timeline(profile, nodes, functions);
        add_callees(view, nodes, functions, active);
        out_whole->total = nodes[0].total;
    } else {
        free(functions);
        functions = NULL;
    }
    free(nodes);
    free(active);
    return functions;
}
