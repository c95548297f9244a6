// Chooses one path from the root to each object: the one that a programmer would expect. Together they form a tree.
//
// Recursive structures are flattened. An object that repeats a step of its own path, as each link of a list does,
// becomes a sibling of the object that took that step first, and takes over its step.
//
// Thread: one at a time.
// Invariant: no path has more than MAX_PATH_STEPS, so code may recurse along one.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_PATH_TREE_H
#define TYCHO_CLI_REPORT_SNAPSHOT_PATH_TREE_H

#include "cli/report/snapshot/object_graph.h"

enum { MAX_PATH_STEPS = 32 };

enum {
    PATH_IS_RECURSIVE = 1, // its step stands for a run of steps
    PATH_IS_MOVED = 2,     // it was deeper in that run
    PATH_IS_FOLDED = 4,    // the search for holders has put it with its siblings, so its step reads [*]
};

// The arrays are by object, but for `order`.
typedef struct PathTree {
    const ObjectGraph *graph;
    const uint32_t *group_of;
    uint32_t *order; // the nearest first, so each is after its parent and its dominator
    uint32_t *parents;
    uint32_t *steps; // the number of the reference from the parent
    uint32_t *first_children;
    uint32_t *next_siblings;
    uint64_t *bytes; // of it and all below it
    uint8_t *flags;
} PathTree;

// The graph has been through retention_apply. `is_passing`, from a Pairing, may be NULL. Returns false if there is no
// memory. Either way, path_tree_release must follow.
bool path_tree_create(PathTree *tree, const ObjectGraph *graph, const uint32_t *group_of, const bool *is_passing);
void path_tree_release(PathTree *tree);

// Of any object but the root.
static inline Reference path_tree_step(const PathTree *tree, uint32_t object) {
    return tree->graph->references[tree->steps[object]];
}

#endif
