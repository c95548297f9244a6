// The stacks that a timeline's allocations were made by, and a snapshot's sections for them.
//
// Thread: the VM thread. Adding may be done inside the allocator.
#ifndef TYCHO_PROFILER_HEAP_TIMELINE_ALLOCATION_TREE_H
#define TYCHO_PROFILER_HEAP_TIMELINE_ALLOCATION_TREE_H

#include "profiler/heap/snapshot_graph.h"
#include "profiler/output/json.h"
#include "profiler/stacks/stack_table.h"

typedef struct AllocationTree AllocationTree;

// Returns NULL if there is no memory. Destroying NULL does nothing.
AllocationTree *allocation_tree_create(Profiler *profiler);
void allocation_tree_destroy(AllocationTree *tree);

// Counts an allocation on the stack of `L`. Returns its node's id, which is never 0.
uint32_t allocation_tree_add(AllocationTree *tree, lua_State *L, uint32_t object_count, size_t bytes);

uint32_t allocation_tree_count_functions(const AllocationTree *tree);

// Writes the members "trace_function_infos" and "trace_tree".
void allocation_tree_write(const AllocationTree *tree, Json *json, Graph *graph);

#endif
