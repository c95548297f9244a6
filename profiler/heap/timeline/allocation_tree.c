// See allocation_tree.h.
#include "profiler/heap/timeline/allocation_tree.h"

#include "base/grow.h"
#include "profiler/stacks/stack_capture.h"

enum { MAX_DEPTH = 64, MAX_STACKS = 1 << 20 };

// All that was allocated with exactly this stack.
typedef struct TreeNode {
    uint64_t object_count;
    uint64_t bytes;
    StackId first_child; // STACK_EMPTY ends these lists
    StackId next_sibling;
    uint32_t function; // in `functions`
} TreeNode;

struct AllocationTree {
    Profiler *profiler;
    StackTable *stacks;
    TreeNode *nodes; // by StackId
    uint32_t node_count;
    uint32_t node_capacity;
    FrameId *functions;
    uint32_t function_count;
    uint32_t function_capacity;
    AddressMap function_numbers;
};

static bool find_function(AllocationTree *tree, FrameId frame, uint32_t *out_number) {
    const uint32_t *known = address_map_find(&tree->function_numbers, (uintptr_t)frame + 1);
    *out_number = known != NULL ? *known : tree->function_count;
    if (known != NULL) return true;
    FrameId *functions = grow_array(tree->functions, tree->function_count, &tree->function_capacity, sizeof frame);
    if (functions == NULL) return false;
    tree->functions = functions;
    if (!address_map_put(&tree->function_numbers, (uintptr_t)frame + 1, tree->function_count)) return false;
    functions[tree->function_count++] = frame;
    return true;
}

// Makes a node for each new stack. Returns false if there is no memory.
static bool add_new_nodes(AllocationTree *tree) {
    for (StackId id = tree->node_count; id < stack_table_count_entries(tree->stacks); id = ++tree->node_count) {
        TreeNode *nodes = grow_array(tree->nodes, id, &tree->node_capacity, sizeof *nodes);
        if (nodes == NULL) return false;
        tree->nodes = nodes;
        StackEntry entry = stack_table_get(tree->stacks, id);
        nodes[id] = (TreeNode){0};
        if (!find_function(tree, id == STACK_EMPTY ? FRAME_ROOT : entry.frame, &nodes[id].function)) return false;
        if (id == STACK_EMPTY) continue;
        nodes[id].next_sibling = nodes[entry.caller].first_child;
        nodes[entry.caller].first_child = id;
    }
    return true;
}

AllocationTree *allocation_tree_create(Profiler *profiler) {
    AllocationTree *tree = calloc(1, sizeof *tree);
    if (tree == NULL) return NULL;
    tree->profiler = profiler;
    tree->stacks = stack_table_create(MAX_STACKS);
    if (tree->stacks != NULL && add_new_nodes(tree)) return tree;
    allocation_tree_destroy(tree);
    return NULL;
}

void allocation_tree_destroy(AllocationTree *tree) {
    if (tree == NULL) return;
    stack_table_destroy(tree->stacks);
    address_map_clear(&tree->function_numbers);
    free(tree->functions);
    free(tree->nodes);
    free(tree);
}

uint32_t allocation_tree_add(AllocationTree *tree, lua_State *L, uint32_t object_count, size_t bytes) {
    FrameId frames[MAX_DEPTH + 1];
    uint32_t depth = stack_capture(tree->profiler->code_map, L, (StackRequest){.max_depth = MAX_DEPTH}, frames, NULL);
    if (depth == 0) frames[depth++] = FRAME_PROGRAM;
    StackId id = stack_table_add(tree->stacks, frames, NULL, depth);
    if (id >= tree->node_count && !add_new_nodes(tree)) id = STACK_DROPPED;
    tree->nodes[id].object_count += object_count;
    tree->nodes[id].bytes += bytes;
    return id + 1;
}

uint32_t allocation_tree_count_functions(const AllocationTree *tree) {
    return tree->function_count;
}

// Here lines and columns count from 1.
static void write_function(Json *json, Graph *graph, const TychoFrame *frame) {
    bool is_lua = frame->kind == TYCHO_FRAME_LUA;
    json_unsigned(json, frame->id);
    json_unsigned(json, graph_add_string(graph, frame->name));
    json_unsigned(json, graph_add_string(graph, is_lua ? frame->url : ""));
    json_unsigned(json, frame->script_id);
    json_integer(json, is_lua && frame->line > 0 ? frame->line : 0);
    json_integer(json, is_lua && frame->column >= 0 ? frame->column + 1 : 0);
}

// The children's fields all go in one array.
static void write_node(const AllocationTree *tree, Json *json, StackId id) {
    const TreeNode *node = &tree->nodes[id];
    json_unsigned(json, id + 1);
    json_unsigned(json, node->function);
    json_unsigned(json, node->object_count);
    json_unsigned(json, node->bytes);
    json_begin_array(json);
    for (StackId child = node->first_child; child != STACK_EMPTY; child = tree->nodes[child].next_sibling)
        write_node(tree, json, child);
    json_end_array(json);
}

void allocation_tree_write(const AllocationTree *tree, Json *json, Graph *graph) {
    json_begin_array(json_key(json, "trace_function_infos"));
    for (uint32_t number = 0; number < tree->function_count; number++)
        write_function(json, graph, frame_table_get(tree->profiler->frames, tree->functions[number]));
    json_end_array(json);
    json_begin_array(json_key(json, "trace_tree"));
    write_node(tree, json, STACK_EMPTY);
    json_end_array(json);
}
