// The steps of the analysis, in order. See analysis.h.
#include "cli/report/snapshot/analysis.h"

#include "cli/report/snapshot/pairing.h"
#include "cli/report/snapshot/retention.h"
#include "cli/report/snapshot/snapshot_reader.h"

#include <stdlib.h>

static bool read_side(Analysis *analysis, Side side, Input *input) {
    ObjectGraph *graph = &analysis->graphs[side];
    if (!snapshot_read(input, graph)) return false;
    if (retention_apply(graph)) analysis->group_of[side] = groups_add(&analysis->groups, graph, side);
    return analysis->group_of[side] != NULL || input_fail_no_memory(input);
}

static bool create_trees(Analysis *analysis) {
    Pairing pairing = {0};
    bool is_done = !analysis->is_comparison ||
                   pairing_find(&analysis->graphs[SIDE_BEFORE], &analysis->graphs[SIDE_AFTER], &pairing);
    for (Side side = analysis->is_comparison ? SIDE_BEFORE : SIDE_AFTER; side < SIDE_COUNT && is_done; side++) {
        is_done = path_tree_create(&analysis->trees[side], &analysis->graphs[side], analysis->group_of[side],
                                   pairing.is_passing[side]);
    }
    pairing_release(&pairing);
    return is_done;
}

// Dominators come first, so that their working memory is free again before the trees need theirs.
static bool analyze(Analysis *analysis) {
    const ObjectGraph *graph = &analysis->graphs[SIDE_AFTER];
    PathTree *before = analysis->is_comparison ? &analysis->trees[SIDE_BEFORE] : NULL;
    Dominators dominators;
    if (dominators_find(graph, &dominators) &&
        (analysis->is_comparison ||
         groups_sum_retained(&analysis->groups, graph, analysis->group_of[SIDE_AFTER], &dominators)) &&
        create_trees(analysis) && holders_find(&analysis->holders, before, &analysis->trees[SIDE_AFTER])) {
        analysis->sharings = sharing_find(&analysis->holders, &dominators);
    }
    dominators_release(&dominators);
    return analysis->sharings != NULL;
}

bool analysis_create(Analysis *analysis, Input *before, Input *after) {
    *analysis = (Analysis){.is_comparison = before != NULL};
    if (before != NULL && !read_side(analysis, SIDE_BEFORE, before)) return false;
    return read_side(analysis, SIDE_AFTER, after) && (analyze(analysis) || input_fail_no_memory(after));
}

void analysis_release(Analysis *analysis) {
    free(analysis->sharings);
    holders_release(&analysis->holders);
    groups_release(&analysis->groups);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        path_tree_release(&analysis->trees[side]);
        free(analysis->group_of[side]);
        object_graph_release(&analysis->graphs[side]);
    }
}
