// Makes views of wait profiles, and saves them and their reports for tycho.h.
//
// Thread: any.
#include "profiler/formats/wait_formats.h"

#include "base/address_map.h"
#include "base/clock.h"
#include "profiler/formats/formats.h"
#include "profiler/wait/wait_profile.h"

#include <errno.h>
#include <stdlib.h>

enum { DEFAULT_REPORT_ROWS = 10 };

// Stacks that differ only in their lines share a node.
typedef struct TreeNode {
    const TychoFrame *frame;
    uint32_t parent;
    size_t first_site; // its index plus one, or 0
} TreeNode;

typedef struct Tree {
    const TychoWaitProfile *profile;
    TreeNode *nodes;
    uint32_t node_count;
    uint32_t highest_frame_id;
    uint32_t *stack_nodes; // by StackId; 0 if it has none yet
    size_t *next_sites;    // of the same node
    AddressMap children;   // by parent and frame
} Tree;

// Returns 0 if there is no memory.
// NOLINTNEXTLINE(misc-no-recursion): as deep as a stack, which is at most WAIT_MAX_DEPTH and one
static uint32_t find_node(Tree *tree, const TychoStack *stack) {
    uint32_t *node = &tree->stack_nodes[stack - tree->profile->stacks];
    if (*node != 0) return *node;
    uint32_t parent = stack->caller != NULL ? find_node(tree, stack->caller) : 0;
    if (stack->caller != NULL && parent == 0) return 0;
    uintptr_t key = (uintptr_t)parent << 32 | stack->frame->id;
    const uint32_t *known = address_map_find(&tree->children, key);
    if (known != NULL) return *node = *known;
    if (!address_map_put(&tree->children, key, tree->node_count)) return 0;
    if (stack->frame->id > tree->highest_frame_id) tree->highest_frame_id = stack->frame->id;
    tree->nodes[tree->node_count] = (TreeNode){stack->frame, parent, 0};
    return *node = tree->node_count++;
}

static bool build_tree(Tree *tree) {
    const TychoWaitProfile *profile = tree->profile;
    tree->nodes = calloc((size_t)profile->stack_count + 1, sizeof *tree->nodes);
    tree->stack_nodes = calloc((size_t)profile->stack_count + 1, sizeof *tree->stack_nodes);
    tree->next_sites = calloc(profile->summary.site_count + 1, sizeof *tree->next_sites);
    if (tree->nodes == NULL || tree->stack_nodes == NULL || tree->next_sites == NULL) return false;
    tree->nodes[tree->node_count++].frame = frame_table_get(profile->frames, FRAME_ROOT);
    for (size_t index = profile->summary.site_count; index-- > 0;) {
        uint32_t node = find_node(tree, profile->sites[index].stack);
        if (node == 0) return false;
        tree->next_sites[index] = tree->nodes[node].first_site;
        tree->nodes[node].first_site = index + 1;
    }
    return true;
}

static void add_site(View *view, const TychoWaitSite *site) {
    ViewCost cost = {.line = site->stack->line, .stack = site->stack};
    const TychoStack *caller = site->stack;
    while (caller != NULL && caller->frame->kind == TYCHO_FRAME_NATIVE) caller = caller->caller;
    if (caller != NULL && caller != site->stack) cost.caller_line = caller->line;
    if (view->kind == VIEW_COROUTINES) {
        cost.values[VALUE_COROUTINES] = (int64_t)site->unfinished_count;
    } else {
        cost.values[VALUE_WAITS] = (int64_t)site->wait_count;
        cost.values[VALUE_WAIT_NANOSECONDS] = site->waited_nanoseconds;
    }
    view_add_cost(view, cost);
}

static bool add_nodes(View *view, const Tree *tree) {
    if (!view_reserve(view, tree->node_count, tree->profile->summary.site_count, tree->highest_frame_id)) return false;
    for (uint32_t index = 0; index < tree->node_count; index++) {
        const TreeNode *node = &tree->nodes[index];
        view_add_node(view, (ViewNode){.id = index + 1, .parent = node->parent}, node->frame);
        for (size_t link = node->first_site; link != 0; link = tree->next_sites[link - 1])
            add_site(view, &tree->profile->sites[link - 1]);
    }
    return view_finish(view);
}

// The gravest of what a reader should know.
static const char *choose_note(const TychoWaitProfile *profile) {
    if (profile->is_partial) return "the state could not be reached, and not all its coroutines could be read";
    if (profile->is_scaled) return "the times were too long to hold, and are scaled down";
    if (profile->summary.may_include_garbage)
        return "the state could not be reached, so abandoned coroutines count until they are collected";
    return profile->summary.is_sampled ? "short waits are shared out by sampling" : NULL;
}

bool view_of_wait_profile(View *view, const TychoWaitProfile *profile, ViewKind kind) {
    const TychoWaitSummary *summary = &profile->summary;
    *view = (View){
        .kind = kind,
        .title = summary->title,
        .note = choose_note(profile),
        .state = frame_table_state_title(profile->frames),
        .interval = 1,
        .start_unix_nanoseconds =
            clock_unix_nanoseconds() - (clock_now_microseconds() - summary->start_microseconds) * 1000,
        .duration_nanoseconds = (summary->end_microseconds - summary->start_microseconds) * 1000,
        .dropped_count = summary->dropped_count,
        .frames = profile->frames,
    };
    Tree tree = {.profile = profile};
    bool is_whole = build_tree(&tree) && add_nodes(view, &tree);
    free(tree.nodes);
    free(tree.stack_nodes);
    free(tree.next_sites);
    address_map_clear(&tree.children);
    return is_whole;
}

TychoStatus Tycho_SaveWaitProfile(const TychoWaitProfile *profile, const char *path) {
    if (profile == NULL || path == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    View view;
    TychoStatus status =
        view_of_wait_profile(&view, profile, VIEW_WAIT) ? format_save(&view, path) : TYCHO_ERROR_OUT_OF_MEMORY;
    view_release(&view);
    return status;
}

typedef struct ReportRequest {
    const TychoWaitProfile *profile;
    size_t count;
} ReportRequest;

static void write_report(Sink *sink, const void *content) {
    const ReportRequest *request = content;
    View view;
    if (view_of_wait_profile(&view, request->profile, VIEW_WAIT)) {
        wait_report_write(sink, &view, request->count);
    } else {
        sink_fail(sink, ENOMEM);
    }
    view_release(&view);
}

TychoStatus Tycho_DumpWaitReport(const TychoWaitProfile *profile, uint32_t top, TychoWriter dumper, void *data) {
    if (profile == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    return stream_to_writer(dumper, data, write_report,
                            &(ReportRequest){profile, top == 0 ? DEFAULT_REPORT_ROWS : top});
}
