// Tells the helpers that coroutines wait through from the functions that do the waiting. See wait_formats.h.
//
// A Lua function is a helper if it is named like one. So is one that several functions call, if it is they who decide
// how long it waits, or if it stands next to the yield in most of the stacks.
//
// Thread: any.
#include "profiler/formats/wait_formats.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_PERCENT_OF_CALLER = 5, // of a function's time or waits, for that caller's mean to be compared
    MEAN_RATIO = 2,              // by which the means of two callers must differ
    LEVELS_NEXT_TO_YIELD = 2,
};

typedef struct Evidence {
    uint32_t caller; // the index of one, plus one
    bool is_shared;
    double waits;
    double least_mean;
    double greatest_mean;
    size_t stack_count; // in which it stands next to the yield
} Evidence;

static bool is_lua(const View *view, uint32_t node) {
    return view_frame(view, node)->kind == TYCHO_FRAME_LUA;
}

// Returns 0 if there is none.
static uint32_t find_lua_node(const View *view, uint32_t node) {
    while (node != 0 && !is_lua(view, node)) node = view->nodes[node].parent;
    return node;
}

static uint32_t find_lua_parent(const View *view, uint32_t node) {
    return find_lua_node(view, view->nodes[node].parent);
}

static bool has_helper_name(const char *name) {
    static const char *const names[] = {"await", "sleep", "suspend", "wait", "yield"};
    const char *word = name + strlen(name);
    while (word > name && word[-1] != '.' && word[-1] != ':') word--;
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (strcmp(word, names[index]) == 0) return true;
    }
    return false;
}

// `waits` gets each node's number of waits, with its descendants'.
static void count_stacks(const View *view, Evidence *evidence, double *waits) {
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        if (view->kind == VIEW_WAIT) waits[cost->node] += (double)cost->values[VALUE_WAITS];
        uint32_t node = find_lua_node(view, cost->node);
        for (int level = 0; level < LEVELS_NEXT_TO_YIELD && node != 0; level++, node = find_lua_parent(view, node))
            evidence[view->nodes[node].function].stack_count++;
    }
    for (uint32_t node = view->node_count; node-- > 1;) waits[view->nodes[node].parent] += waits[node];
}

// Returns the function that called the node's, plus one; or 0 if that is itself, or none.
static uint32_t find_caller(const View *view, uint32_t node) {
    uint32_t parent = is_lua(view, node) ? find_lua_parent(view, node) : 0;
    bool is_other = parent != 0 && view->nodes[parent].function != view->nodes[node].function;
    return is_other ? view->nodes[parent].function + 1 : 0;
}

static void compare_callers(const View *view, Evidence *evidence, const double *waits) {
    for (uint32_t node = 1; node < view->node_count; node++) {
        Evidence *own = &evidence[view->nodes[node].function];
        uint32_t caller = find_caller(view, node);
        if (caller == 0) continue;
        own->is_shared |= own->caller != 0 && own->caller != caller;
        own->caller = caller;
        own->waits += waits[node];
    }
    for (uint32_t node = 1; node < view->node_count; node++) {
        uint32_t function = view->nodes[node].function;
        Evidence *own = &evidence[function];
        double time = (double)view->nodes[node].total;
        bool is_slight = 100 * time < LEAST_PERCENT_OF_CALLER * (double)view->functions[function].total &&
                         100 * waits[node] < LEAST_PERCENT_OF_CALLER * own->waits;
        if (waits[node] <= 0 || is_slight || find_caller(view, node) == 0) continue;
        double mean = time / waits[node];
        if (own->least_mean == 0 || mean < own->least_mean) own->least_mean = mean;
        if (mean > own->greatest_mean) own->greatest_mean = mean;
    }
}

bool *wait_helpers_find(const View *view) {
    bool *are_helpers = calloc((size_t)view->function_count + 1, sizeof *are_helpers);
    Evidence *evidence = calloc((size_t)view->function_count + 1, sizeof *evidence);
    double *waits = calloc((size_t)view->node_count + 1, sizeof *waits);
    if (are_helpers != NULL && evidence != NULL && waits != NULL) {
        count_stacks(view, evidence, waits);
        compare_callers(view, evidence, waits);
        for (uint32_t function = 0; function < view->function_count; function++) {
            const Evidence *own = &evidence[function];
            bool serves_callers =
                own->greatest_mean > MEAN_RATIO * own->least_mean || 2 * own->stack_count > view->cost_count;
            are_helpers[function] = own->caller != 0 && (has_helper_name(view->functions[function].frame->name) ||
                                                         (own->is_shared && serves_callers));
        }
    } else {
        free(are_helpers);
        are_helpers = NULL;
    }
    free(evidence);
    free(waits);
    return are_helpers;
}

// The function that yields may be a helper's own, which nothing else calls.
uint32_t wait_helpers_skip(const View *view, const bool *are_helpers, uint32_t leaf) {
    uint32_t node = find_lua_node(view, leaf);
    if (node == 0) return leaf;
    uint32_t parent = find_lua_parent(view, node);
    if (parent != 0 && has_helper_name(view_frame(view, parent)->name) && are_helpers[view->nodes[parent].function])
        node = parent;
    while (are_helpers[view->nodes[node].function] && (parent = find_lua_parent(view, node)) != 0) node = parent;
    return node;
}
