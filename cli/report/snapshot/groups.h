// Groups the objects of one snapshot, or of two, by their class, their keys or their function, and adds up each group.
//
// Thread: one at a time.
// Invariant: a group's name points into a graph, which must outlive it.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_GROUPS_H
#define TYCHO_CLI_REPORT_SNAPSHOT_GROUPS_H

#include "base/address_map.h"
#include "cli/report/snapshot/dominators.h"

// A single snapshot is treated as a comparison with an empty one before it.
typedef enum { SIDE_BEFORE, SIDE_AFTER, SIDE_COUNT } Side;

typedef struct Group {
    bool is_of_functions;
    GraphText name;
    int64_t counts[SIDE_COUNT];
    int64_t bytes[SIDE_COUNT];
    uint64_t retained_bytes;
} Group;

// An empty one is all zeros.
typedef struct Groups {
    Group *groups;
    uint32_t count;
    uint32_t capacity;
    AddressMap numbers; // by a hash of the name
} Groups;

// Returns the number of each object's group, in memory that the caller frees; or NULL if there is none.
uint32_t *groups_add(Groups *groups, const ObjectGraph *graph, Side side);

// Gives each group the retained sizes of its objects, but for those that another of them dominates, as DevTools does.
// Returns false if there is no memory.
bool groups_sum_retained(Groups *groups, const ObjectGraph *graph, const uint32_t *group_of,
                         const Dominators *dominators);

void groups_release(Groups *groups);

#endif
