// Finds each object's dominator: the nearest object that every path to it from the root passes through.
// An object's retained size is that of all that it dominates, itself included.
//
// Thread: one at a time.
// Invariant: time is O(references × log objects), and nothing recurses.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_DOMINATORS_H
#define TYCHO_CLI_REPORT_SNAPSHOT_DOMINATORS_H

#include "cli/report/snapshot/object_graph.h"

typedef struct Dominators {
    uint32_t *of;    // by object; the root is its own
    uint32_t *order; // all objects, each after its dominator
} Dominators;

// The graph has been through retention_apply. Returns false if there is no memory. Either way, dominators_release must
// follow.
bool dominators_find(const ObjectGraph *graph, Dominators *out);
void dominators_release(Dominators *dominators);

// Returns each object's retained size, in memory that the caller frees; or NULL if there is none.
uint64_t *dominators_sum_sizes(const ObjectGraph *graph, const Dominators *dominators);

#endif
