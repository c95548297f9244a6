// The call tree of a running CPU recording. See call_tree.h.
#include "profiler/cpu/call_tree.h"

#include "base/address_map.h"
#include "base/grow.h"

// A child's key packs its parent, frame and calling line into 64 bits.
enum { NODE_BITS = 22, FRAME_BITS = 20, LINE_BITS = 22 };
_Static_assert(MAX_NODES < 1 << NODE_BITS, "a node id must fit in a key");
_Static_assert(MAX_FRAMES <= 1 << FRAME_BITS, "a frame id must fit in a key");

typedef struct TreeNode {
    NodeId parent;
    FrameId frame;
    int32_t calling_line;
    TychoLineTicks counts; // of all its lines
} TreeNode;

typedef struct TreeLine {
    NodeId node;
    TychoLineTicks counts;
} TreeLine;

struct CallTree {
    TreeNode *nodes; // indexed by id - 1; one slot is always kept free for `dropped`
    uint32_t node_count;
    uint32_t node_capacity;
    NodeId dropped;
    AddressMap children;

    TreeLine *lines;
    uint32_t line_count;
    uint32_t line_capacity;
    AddressMap line_positions;
};

static bool reserve_node(CallTree *tree) {
    if (tree->node_count + 1 >= MAX_NODES) return false;
    TreeNode *nodes = grow_array(tree->nodes, tree->node_count + 1, &tree->node_capacity, sizeof *nodes);
    if (nodes != NULL) tree->nodes = nodes;
    return nodes != NULL;
}

CallTree *call_tree_create(void) {
    CallTree *tree = calloc(1, sizeof *tree);
    if (tree == NULL || !reserve_node(tree)) {
        free(tree);
        return NULL;
    }
    call_tree_clear(tree);
    return tree;
}

void call_tree_clear(CallTree *tree) {
    address_map_clear(&tree->children);
    address_map_clear(&tree->line_positions);
    tree->nodes[0] = (TreeNode){.frame = FRAME_ROOT};
    tree->node_count = 1;
    tree->line_count = 0;
    tree->dropped = NO_NODE;
}

void call_tree_destroy(CallTree *tree) {
    if (tree == NULL) return;
    call_tree_clear(tree);
    free(tree->nodes);
    free(tree->lines);
    free(tree);
}

NodeId call_tree_find_dropped(CallTree *tree) {
    if (tree->dropped == NO_NODE) {
        tree->nodes[tree->node_count] = (TreeNode){.parent = ROOT_NODE, .frame = FRAME_DROPPED};
        tree->dropped = ++tree->node_count;
    }
    return tree->dropped;
}

NodeId call_tree_descend(CallTree *tree, NodeId parent, FrameId frame, int32_t calling_line) {
    if (parent == NO_NODE || frame == FRAME_DROPPED) return NO_NODE;
    if (calling_line < 0 || calling_line >= 1 << LINE_BITS) calling_line = 0;
    uintptr_t key = ((uintptr_t)calling_line << FRAME_BITS | frame) << NODE_BITS | parent;
    const uint32_t *known = address_map_find(&tree->children, key);
    if (known != NULL) return *known;
    if (!reserve_node(tree) || !address_map_put(&tree->children, key, tree->node_count + 1)) return NO_NODE;
    tree->nodes[tree->node_count] = (TreeNode){.parent = parent, .frame = frame, .calling_line = calling_line};
    return ++tree->node_count;
}

static TychoLineTicks *find_line(CallTree *tree, NodeId node, int32_t line) {
    uintptr_t key = (uintptr_t)line << NODE_BITS | node;
    const uint32_t *known = address_map_find(&tree->line_positions, key);
    if (known != NULL) return &tree->lines[*known].counts;
    if (tree->line_count == MAX_NODE_LINES) return NULL;
    TreeLine *lines = grow_array(tree->lines, tree->line_count, &tree->line_capacity, sizeof *lines);
    if (lines == NULL) return NULL;
    tree->lines = lines;
    if (!address_map_put(&tree->line_positions, key, tree->line_count)) return NULL;
    tree->lines[tree->line_count] = (TreeLine){node, {.line = line}};
    return &tree->lines[tree->line_count++].counts;
}

static void add_counts(TychoLineTicks *counts, TychoLineTicks more) {
    counts->ticks += more.ticks;
    counts->microseconds += more.microseconds;
    counts->cpu_microseconds += more.cpu_microseconds;
}

bool call_tree_add_ticks(CallTree *tree, NodeId node, TychoLineTicks ticks) {
    if (node == NO_NODE) return false;
    if (ticks.line > 0) {
        TychoLineTicks *line_counts = find_line(tree, node, ticks.line);
        if (line_counts == NULL) return false;
        add_counts(line_counts, ticks);
    }
    add_counts(&tree->nodes[node - 1].counts, ticks);
    return true;
}

static int compare_lines(const void *left, const void *right) {
    return ((const TychoLineTicks *)left)->line - ((const TychoLineTicks *)right)->line;
}

static void export_lines(const CallTree *tree, TychoCpuNode *nodes, TychoLineTicks *lines) {
    for (uint32_t index = 0; index < tree->line_count; index++) nodes[tree->lines[index].node - 1].line_count++;
    TychoLineTicks *next = lines;
    for (uint32_t index = 0; index < tree->node_count; index++) {
        nodes[index].lines = next;
        next += nodes[index].line_count;
        nodes[index].line_count = 0;
    }
    for (uint32_t index = 0; index < tree->line_count; index++) {
        TychoCpuNode *node = &nodes[tree->lines[index].node - 1];
        lines[node->lines - lines + node->line_count++] = tree->lines[index].counts;
    }
    for (uint32_t index = 0; index < tree->node_count; index++) {
        TychoCpuNode *node = &nodes[index];
        qsort(lines + (node->lines - lines), node->line_count, sizeof *lines, compare_lines);
        node->caller_lines = node->lines;
        if (node->frame->kind != TYCHO_FRAME_NATIVE) continue;
        node->caller_line_count = node->line_count;
        node->line_count = 0;
    }
}

bool call_tree_export(const CallTree *tree, bool plain_names, TychoCpuProfile *profile) {
    TychoCpuNode *nodes = profile->nodes = calloc(tree->node_count, sizeof *nodes);
    profile->line_ticks = malloc((tree->line_count + 1) * sizeof *profile->line_ticks);
    if (nodes == NULL || profile->line_ticks == NULL) return false;
    for (NodeId id = tree->node_count; id >= ROOT_NODE; id--) {
        const TreeNode *source = &tree->nodes[id - 1];
        TychoCpuNode *node = &nodes[id - 1];
        FrameId frame = plain_names ? frame_table_find_with_plain_name(profile->frames, source->frame) : source->frame;
        node->id = id;
        node->parent_id = source->parent;
        node->frame = frame_table_get(profile->frames, frame);
        node->calling_line = source->calling_line;
        node->self_ticks = source->counts.ticks;
        node->self_microseconds = source->counts.microseconds;
        node->self_cpu_microseconds = source->counts.cpu_microseconds;
        node->total_ticks += source->counts.ticks;
        node->total_microseconds += source->counts.microseconds;
        if (id == ROOT_NODE) break;
        TychoCpuNode *parent = &nodes[source->parent - 1];
        node->next_sibling_id = parent->first_child_id;
        parent->first_child_id = id;
        parent->total_ticks += node->total_ticks;
        parent->total_microseconds += node->total_microseconds;
    }
    export_lines(tree, nodes, profile->line_ticks);
    profile->summary.node_count = tree->node_count;
    profile->summary.tick_count = nodes[0].total_ticks;
    profile->summary.dropped_tick_count = tree->dropped != NO_NODE ? tree->nodes[tree->dropped - 1].counts.ticks : 0;
    return true;
}
