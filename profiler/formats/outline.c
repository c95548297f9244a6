// Folds recursion, and turns a tree over. See outline.h.
#include "profiler/formats/outline.h"

#include "base/grow.h"
#include "base/hash.h"

#include <math.h>
#include <string.h>

enum { CALLS_THAT_MAKE_RECURSION = 3 };

// Less than this would hardly show in a percentage.
static const double unremarkable_share = 0.001;

// The width of a whole comparison.
static const double full_width = 0x1p50;

void outline_release(Outline *outline) {
    view_release(&outline->tree);
    free(outline->figures);
}

static bool add_node(Outline *outline, ViewNode node) {
    uint32_t count = outline->tree.node_count;
    ViewNode *nodes = grow_array(outline->tree.nodes, count, &outline->node_capacity, sizeof *nodes);
    if (nodes == NULL) return false;
    outline->tree.nodes = nodes;
    OutlineFigures *figures = grow_array(outline->figures, count, &outline->figure_capacity, sizeof *figures);
    if (figures == NULL) return false;
    outline->figures = figures;
    nodes[count] = node;
    figures[count] = (OutlineFigures){0};
    outline->tree.node_count++;
    return true;
}

void outline_write_remarks(Sink *sink, const Outline *outline, uint32_t node) {
    const OutlineFigures *figures = &outline->figures[node];
    int32_t calling_line = outline->tree.nodes[node].calling_line;
    if (calling_line > 0) sink_format(sink, ", called from line %d", (int)calling_line);
    if (figures->recursion_depth > 1) sink_format(sink, ", recursive to depth %u", (unsigned)figures->recursion_depth);
    double whole = (double)outline->figures[0].total[SIDE_NEWER];
    if ((double)(figures->unfolded - figures->total[SIDE_NEWER]) <= unremarkable_share * whole) return;
    sink_format(sink, ", %s with its calls of functions above", text_percent((double)figures->unfolded, whole).text);
}

// ---- Folding ----

typedef struct Folder {
    Outline *outline;
    bool is_comparison;
    bool counts_runnable;
    bool has_failed;
    bool *is_recursive;      // by the outline's function
    AddressMap open_calls;   // by caller and callee: how often that call is on the path to the present node
    AddressMap destinations; // by node, callee and line: the node at which that call continues
    uint32_t *open_nodes;    // by the outline's node: how often the path passes through it

    // The view in progress.
    const View *view;
    int side;
    const uint32_t *functions; // the outline's function for each of its own, or NULL if they are the same
    uint32_t *places;          // the outline's node for each of its own
} Folder;

static uint32_t function_of(const Folder *folder, uint32_t node) {
    uint32_t function = folder->view->nodes[node].function;
    return folder->functions != NULL ? folder->functions[function] : function;
}

static void put(Folder *folder, AddressMap *map, uintptr_t key, uint32_t value) {
    if (!address_map_put(map, key, value)) folder->has_failed = true;
}

static void look_for_recursion(void *context, uint32_t node, bool is_entering) {
    Folder *folder = context;
    if (node == 0) return;
    uint32_t callee = function_of(folder, node), caller = function_of(folder, folder->view->nodes[node].parent);
    uintptr_t call = ((uintptr_t)caller + 1) << 32 | callee;
    const uint32_t *known = address_map_find(&folder->open_calls, call);
    uint32_t count = known != NULL ? *known : 0;
    put(folder, &folder->open_calls, call, is_entering ? count + 1 : count - 1);
    if (is_entering && (caller == callee || count + 1 >= CALLS_THAT_MAKE_RECURSION))
        folder->is_recursive[callee] = true;
}

// Returns the node of a recursive function on the path to `node`, or 0. A C function such as pcall is often a step in
// the recursion of a Lua function, which is then the one to go back to.
static uint32_t find_earlier_call(const View *tree, uint32_t node, uint32_t function) {
    TychoFrameKind kind = tree->functions[function].frame->kind;
    bool passes_lua = kind == TYCHO_FRAME_LUA || kind == TYCHO_FRAME_MACHINE;
    for (; node != 0 && tree->nodes[node].function != function; node = tree->nodes[node].parent) {
        if (!passes_lua && view_frame(tree, node)->kind == TYCHO_FRAME_LUA) return 0;
    }
    return node;
}

static uint32_t find_destination(Folder *folder, uint32_t from, uint32_t callee, int32_t calling_line) {
    uint64_t call = hash_mix(((uint64_t)from << 32 | callee) ^ HASH_MULTIPLIER, HASH_MULTIPLIER);
    uintptr_t key = hash_mix(call ^ (uint32_t)calling_line, HASH_MULTIPLIER) | 1;
    const uint32_t *known = address_map_find(&folder->destinations, key);
    if (known != NULL) return *known;
    const View *tree = &folder->outline->tree;
    uint32_t node = folder->is_recursive[callee] ? find_earlier_call(tree, from, callee) : 0;
    if (node == 0) {
        ViewNode added = {.parent = from, .function = callee, .calling_line = calling_line};
        if (!add_node(folder->outline, added)) folder->has_failed = true;
        node = tree->node_count - 1;
    }
    put(folder, &folder->destinations, key, node);
    return node;
}

static void fold_node(void *context, uint32_t index, bool is_entering) {
    Folder *folder = context;
    if (folder->has_failed) return;
    if (!is_entering) {
        folder->open_nodes[folder->places[index]]--;
        return;
    }
    const ViewNode *node = &folder->view->nodes[index];
    // Two versions of a program have their calls on different lines.
    int32_t line = folder->is_comparison ? 0 : node->calling_line;
    bool is_moved = folder->is_comparison && view_frame_is_collector(view_frame(folder->view, index));
    uint32_t from = is_moved ? 0 : folder->places[node->parent];
    uint32_t place = index == 0 ? 0 : find_destination(folder, from, function_of(folder, index), line);
    folder->places[index] = place;
    OutlineFigures *figures = &folder->outline->figures[place];
    uint32_t depth = ++folder->open_nodes[place];
    if (folder->side != SIDE_NEWER) return;
    if (depth == 1 && !folder->is_comparison) figures->unfolded += node->total;
    if (depth > figures->recursion_depth) figures->recursion_depth = depth;
}

static int64_t weigh_cost(const Folder *folder, const ViewCost *cost) {
    if (!folder->is_comparison || folder->view->kind != VIEW_CPU) return view_weight(folder->view, cost);
    if (view_frame_is_idle(view_frame(folder->view, cost->node))) return 0;
    return cost->values[folder->counts_runnable ? VALUE_WALL_NANOSECONDS : VALUE_CPU_NANOSECONDS];
}

static void fold_view(Folder *folder) {
    const View *view = folder->view;
    view_visit(view, fold_node, folder);
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count && !folder->has_failed; cost++)
        folder->outline->figures[folder->places[cost->node]].self[folder->side] += weigh_cost(folder, cost);
}

static void find_recursive_functions(Folder *folder) {
    view_visit(folder->view, look_for_recursion, folder);
}

static void do_for_sides(Folder *folder, const View *views[static SIDE_COUNT], const uint32_t *older_functions,
                         void (*work)(Folder *folder)) {
    for (int side = 0; side < SIDE_COUNT && views[side] != NULL; side++) {
        folder->view = views[side];
        folder->side = side;
        folder->functions = side == SIDE_OLDER ? older_functions : NULL;
        work(folder);
    }
}

// The outline has the newer view's functions, and then those that only the older one has.
static void match_functions(View *tree, const Baseline *baseline, uint32_t *out_functions) {
    for (uint32_t i = 0; i < baseline->view->function_count; i++) {
        out_functions[i] = baseline->functions[i];
        if (out_functions[i] != NO_FUNCTION) continue;
        out_functions[i] = tree->function_count++;
        tree->functions[out_functions[i]] = (ViewFunction){.frame = baseline->view->functions[i].frame};
    }
}

static void measure_nodes(Outline *outline, const Baseline *baseline) {
    ViewNode *nodes = outline->tree.nodes;
    OutlineFigures *figures = outline->figures;
    for (uint32_t i = outline->tree.node_count; i-- > 0;) {
        nodes[i].self = figures[i].self[SIDE_NEWER];
        for (int side = 0; side < SIDE_COUNT; side++) {
            figures[i].total[side] += figures[i].self[side];
            if (i > 0) figures[nodes[i].parent].total[side] += figures[i].total[side];
        }
    }
    if (baseline == NULL) return;
    double whole =
        baseline_scale(baseline, figures[0].total, SIDE_NEWER) + baseline_scale(baseline, figures[0].total, SIDE_OLDER);
    for (uint32_t i = 0; i < outline->tree.node_count && whole > 0; i++) {
        double both = baseline_scale(baseline, figures[i].self, SIDE_NEWER) +
                      baseline_scale(baseline, figures[i].self, SIDE_OLDER);
        nodes[i].self = llround(both / whole * full_width);
    }
}

bool outline_fold(Outline *outline, const View *view, const Baseline *baseline) {
    const View *views[SIDE_COUNT] = {view, baseline != NULL ? baseline->view : NULL};
    size_t older_function_count = baseline != NULL ? baseline->view->function_count : 0;
    size_t most_functions = view->function_count + older_function_count;
    size_t most_nodes = (size_t)view->node_count + (baseline != NULL ? baseline->view->node_count : 0);
    *outline = (Outline){.tree = {.kind = view->kind, .function_count = view->function_count}};
    outline->tree.functions = calloc(most_functions, sizeof *view->functions);
    uint32_t *older_functions = calloc(older_function_count + 1, sizeof *older_functions);
    Folder folder = {.outline = outline,
                     .is_comparison = baseline != NULL,
                     .counts_runnable = baseline != NULL && baseline->counts_runnable,
                     .is_recursive = calloc(most_functions, sizeof *folder.is_recursive),
                     .open_nodes = calloc(most_nodes, sizeof *folder.open_nodes),
                     .places = calloc(most_nodes, sizeof *folder.places)};
    folder.has_failed = outline->tree.functions == NULL || older_functions == NULL || folder.is_recursive == NULL ||
                        folder.open_nodes == NULL || folder.places == NULL ||
                        !add_node(outline, (ViewNode){.function = view->nodes[0].function});
    if (!folder.has_failed) {
        memcpy(outline->tree.functions, view->functions, view->function_count * sizeof *view->functions);
        if (baseline != NULL) match_functions(&outline->tree, baseline, older_functions);
        do_for_sides(&folder, views, older_functions, find_recursive_functions);
        do_for_sides(&folder, views, older_functions, fold_view);
        measure_nodes(outline, baseline);
    }
    free(older_functions);
    free(folder.is_recursive);
    free(folder.open_nodes);
    free(folder.places);
    address_map_clear(&folder.open_calls);
    address_map_clear(&folder.destinations);
    return !folder.has_failed && view_link_nodes(&outline->tree);
}

// ---- Turning over ----

// Carries the own weight of one node up through its callers, a level at a time. Only paths that are wide enough to be
// seen are followed, so a big tree does not turn into a far bigger one.
typedef struct Climber {
    uint32_t start;    // in the folded tree
    uint32_t reached;  // likewise
    uint32_t function; // of that
    uint32_t parent;   // in the new tree
} Climber;

static int compare_climbers(const void *left_climber, const void *right_climber) {
    const Climber *left = left_climber, *right = right_climber;
    if (left->parent != right->parent) return left->parent < right->parent ? -1 : 1;
    return (left->function > right->function) - (left->function < right->function);
}

// Adds a node for `count` climbers that have come the same way. It takes its width out of its parent's own.
static bool add_group(Outline *outline, const Outline *folded, const Climber *group, size_t count, int64_t width) {
    if (!add_node(outline, (ViewNode){.parent = group->parent, .function = group->function, .self = width}))
        return false;
    outline->tree.nodes[group->parent].self -= width;
    OutlineFigures *figures = &outline->figures[outline->tree.node_count - 1];
    for (size_t i = 0; i < count; i++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            figures->total[side] += folded->figures[group[i].start].self[side];
    }
    return true;
}

// Adds the next level, and leaves in `*count` those climbers that go on.
static bool climb(Outline *outline, const Outline *folded, Climber *climbers, size_t *count, double smallest_width) {
    const ViewNode *nodes = folded->tree.nodes;
    qsort(climbers, *count, sizeof *climbers, compare_climbers);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < *count; first = end) {
        int64_t width = 0;
        for (; end < *count && compare_climbers(&climbers[first], &climbers[end]) == 0; end++)
            width += nodes[climbers[end].start].self;
        if ((double)width < smallest_width && climbers[first].parent != 0) continue;
        if (!add_group(outline, folded, &climbers[first], end - first, width)) return false;
        for (size_t i = first; i < end; i++) {
            uint32_t caller = nodes[climbers[i].reached].parent;
            if (caller == 0) continue;
            climbers[kept++] =
                (Climber){climbers[i].start, caller, nodes[caller].function, outline->tree.node_count - 1};
        }
    }
    *count = kept;
    return true;
}

bool outline_turn_over(Outline *outline, const Outline *folded, double smallest_share) {
    const View *from = &folded->tree;
    *outline = (Outline){.tree = {.kind = from->kind, .function_count = from->function_count}};
    outline->tree.functions = calloc(from->function_count, sizeof *from->functions);
    Climber *climbers = calloc(from->node_count, sizeof *climbers);
    bool has_room = outline->tree.functions != NULL && climbers != NULL &&
                    add_node(outline, (ViewNode){.function = from->nodes[0].function, .self = from->nodes[0].total});
    size_t count = 0;
    if (has_room) {
        memcpy(outline->tree.functions, from->functions, from->function_count * sizeof *from->functions);
        outline->figures[0] = folded->figures[0];
        for (uint32_t i = 1; i < from->node_count; i++) {
            if (from->nodes[i].self > 0) climbers[count++] = (Climber){i, i, from->nodes[i].function, 0};
        }
    }
    for (uint32_t depth = 0; has_room && count > 0 && depth < TURNED_OVER_DEPTH; depth++)
        has_room = climb(outline, folded, climbers, &count, smallest_share * (double)from->nodes[0].total);
    free(climbers);
    return has_room && view_link_nodes(&outline->tree);
}
