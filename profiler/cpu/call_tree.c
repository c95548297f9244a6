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
    int32_t source_line; // of a machine frame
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

static TychoLineTicks *find_line(CallTree *tree, NodeId node, int32_t line, int32_t source_line) {
    // On a collision, the next key of the same node is used.
    uintptr_t key = ((uintptr_t)source_line << LINE_BITS ^ (uintptr_t)line) << NODE_BITS | node;
    for (const uint32_t *known; (known = address_map_find(&tree->line_positions, key)) != NULL; key += 1 << NODE_BITS) {
        TreeLine *found = &tree->lines[*known];
        if (found->counts.line == line && found->source_line == source_line) return &found->counts;
    }
    if (tree->line_count == MAX_NODE_LINES) return NULL;
    TreeLine *lines = grow_array(tree->lines, tree->line_count, &tree->line_capacity, sizeof *lines);
    if (lines == NULL) return NULL;
    tree->lines = lines;
    if (!address_map_put(&tree->line_positions, key, tree->line_count)) return NULL;
    tree->lines[tree->line_count] = (TreeLine){node, source_line, {.line = line}};
    return &tree->lines[tree->line_count++].counts;
}

static void add_counts(TychoLineTicks *counts, TychoLineTicks more) {
    counts->ticks += more.ticks;
    counts->microseconds += more.microseconds;
    counts->cpu_microseconds += more.cpu_microseconds;
}

bool call_tree_add_ticks(CallTree *tree, NodeId node, TychoLineTicks ticks) {
    return call_tree_add_ticks_at(tree, node, ticks, 0);
}

bool call_tree_add_ticks_at(CallTree *tree, NodeId node, TychoLineTicks ticks, int32_t source_line) {
    if (node == NO_NODE) return false;
    if (ticks.line > 0 || source_line > 0) {
        TychoLineTicks *line_counts = find_line(tree, node, ticks.line, source_line);
        if (line_counts == NULL) return false;
        add_counts(line_counts, ticks);
    }
    add_counts(&tree->nodes[node - 1].counts, ticks);
    return true;
}

static int compare_lines(const void *left, const void *right) {
    return ((const TychoLineTicks *)left)->line - ((const TychoLineTicks *)right)->line;
}

static int compare_nodes(const void *left, const void *right) {
    return (int)((const TreeLine *)left)->node - (int)((const TreeLine *)right)->node;
}

// Writes the sums of a node's lines by rising line, and returns how many there are.
static uint32_t sum_by_line(const TreeLine *lines, uint32_t count, bool by_source_line, TychoLineTicks *out) {
    uint32_t written = 0, sum_count = 0;
    for (const TreeLine *line = lines; line < lines + count; line++) {
        out[written] = line->counts;
        if (by_source_line) out[written].line = line->source_line;
        written += out[written].line > 0;
    }
    qsort(out, written, sizeof *out, compare_lines);
    for (uint32_t index = 0; index < written; index++) {
        if (sum_count > 0 && out[sum_count - 1].line == out[index].line) {
            add_counts(&out[sum_count - 1], out[index]);
        } else {
            out[sum_count++] = out[index];
        }
    }
    return sum_count;
}

static void export_machine_ticks(const TychoCpuNode *node, const TreeLine *lines, uint32_t count,
                                 TychoCpuProfile *profile) {
    TychoLineTicks lined = {0};
    for (const TreeLine *line = lines; line < lines + count; line++) {
        MachineTicks *ticks = &profile->machine_ticks[profile->machine_tick_count++];
        *ticks = (MachineTicks){node->id, line->counts.line, line->counts};
        ticks->ticks.line = line->source_line;
        add_counts(&lined, line->counts);
    }
    TychoLineTicks rest = {0, node->self_ticks - lined.ticks, node->self_microseconds - lined.microseconds,
                           node->self_cpu_microseconds - lined.cpu_microseconds};
    if (rest.ticks > 0) profile->machine_ticks[profile->machine_tick_count++] = (MachineTicks){node->id, 0, rest};
}

static bool export_lines(const CallTree *tree, TychoCpuProfile *profile) {
    size_t machine_count = 0; // their nodes and their lines
    for (uint32_t index = 0; index < tree->node_count; index++)
        machine_count += profile->nodes[index].frame->kind == TYCHO_FRAME_MACHINE;
    if (machine_count > 0) machine_count += tree->line_count;
    TychoLineTicks *next = profile->line_ticks = malloc((tree->line_count + machine_count + 1) * sizeof *next);
    if (machine_count > 0) profile->machine_ticks = malloc(machine_count * sizeof *profile->machine_ticks);
    TreeLine *sorted = malloc((tree->line_count + 1) * sizeof *sorted);
    if (next == NULL || sorted == NULL || (machine_count > 0 && profile->machine_ticks == NULL)) {
        free(sorted);
        return false;
    }
    for (uint32_t index = 0; index < tree->line_count; index++) sorted[index] = tree->lines[index];
    qsort(sorted, tree->line_count, sizeof *sorted, compare_nodes);
    const TreeLine *lines = sorted, *end = sorted + tree->line_count;
    for (TychoCpuNode *node = profile->nodes; node < profile->nodes + tree->node_count; node++) {
        uint32_t count = 0;
        while (lines + count < end && lines[count].node == node->id) count++;
        bool is_machine = node->frame->kind == TYCHO_FRAME_MACHINE;
        bool is_c = is_machine || node->frame->kind == TYCHO_FRAME_NATIVE;
        node->lines = next;
        next += node->line_count = sum_by_line(lines, count, is_c, next);
        node->caller_lines = next;
        next += node->caller_line_count = is_c ? sum_by_line(lines, count, false, next) : 0;
        if (is_machine) export_machine_ticks(node, lines, count, profile);
        lines += count;
    }
    free(sorted);
    return true;
}

bool call_tree_export(const CallTree *tree, bool plain_names, TychoCpuProfile *profile) {
    TychoCpuNode *nodes = profile->nodes = calloc(tree->node_count, sizeof *nodes);
    if (nodes == NULL) return false;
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
    profile->summary.node_count = tree->node_count;
    profile->summary.tick_count = nodes[0].total_ticks;
    profile->summary.dropped_tick_count = tree->dropped != NO_NODE ? tree->nodes[tree->dropped - 1].counts.ticks : 0;
    return export_lines(tree, profile);
}
