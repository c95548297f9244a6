// Merges sampled stacks into the tree that a CPU profile reports, and counts each node's ticks by line.
//
// Thread: whoever holds the profiler's lock.
// Invariants:
//   - A parent's id is lower than its children's, so one backward pass sums the totals.
//   - Nodes hold frame ids, never pointers into the VM, so a tree outlives the code it describes.
#ifndef TYCHO_PROFILER_CPU_CALL_TREE_H
#define TYCHO_PROFILER_CPU_CALL_TREE_H

#include "profiler/cpu/cpu_profile.h"

typedef uint32_t NodeId;
enum { NO_NODE, ROOT_NODE };

enum { MAX_NODES = 1 << 20, MAX_NODE_LINES = 1 << 20 };

typedef struct CallTree CallTree;

// Returns NULL if there is no memory.
CallTree *call_tree_create(void);
void call_tree_destroy(CallTree *tree);

// Leaves only the root.
void call_tree_clear(CallTree *tree);

// Finds or adds a child. Returns NO_NODE if there is no room, or if `parent` is NO_NODE.
NodeId call_tree_descend(CallTree *tree, NodeId parent, FrameId frame, int32_t calling_line);

// The root's (dropped) child, for which there is always room.
NodeId call_tree_find_dropped(CallTree *tree);

// Adds to a node. `ticks.line` is 0 if the ticks belong to no line; for a C function it is a line of the nearest Lua
// caller. Returns false, having counted nothing, if there is no room for the line, or if `node` is NO_NODE.
bool call_tree_add_ticks(CallTree *tree, NodeId node, TychoLineTicks ticks);

// Likewise, for a machine frame that was at `source_line` of its own source, or at none.
bool call_tree_add_ticks_at(CallTree *tree, NodeId node, TychoLineTicks ticks, int32_t source_line);

// Fills in the profile's nodes, line ticks, machine ticks and their counts. Returns false if there is no memory.
bool call_tree_export(const CallTree *tree, bool plain_names, TychoCpuProfile *profile);

#endif
