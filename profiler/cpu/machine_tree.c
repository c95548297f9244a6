// Rebuilds a profile's tree from the names of its addresses. See machine_tree.h.
#include "profiler/cpu/machine_tree.h"

#include "profiler/cpu/call_tree.h"
#include "profiler/stacks/machine_names.h"

#include <stdlib.h>

// What has become of a recorded node.
typedef struct Place {
    NodeId node;
    int32_t line;     // in the source of a machine frame
    bool is_repeated; // it is a C function, and is shown as this frame of its callee's
    FrameId repeating_frame;
} Place;

typedef struct Rebuilding {
    const TychoCpuProfile *recorded;
    Place *places; // by recorded id
    CallTree *tree;
    TychoCpuProfile named;
} Rebuilding;

static bool is_machine(const TychoCpuNode *node) {
    return node->frame->kind == TYCHO_FRAME_MACHINE;
}

static void note_repeat(Rebuilding *rebuilding, const TychoCpuNode *node) {
    const TychoCpuProfile *recorded = rebuilding->recorded;
    const NamedFrame *names;
    if (machine_names_expand(recorded->frames, node->frame->id, &names) > 0 &&
        machine_names_repeat(recorded->frames, recorded->nodes[node->parent_id - 1].frame->id, names[0].frame)) {
        rebuilding->places[node->parent_id] = (Place){.is_repeated = true, .repeating_frame = names[0].frame};
    }
}

static Place find_place(Rebuilding *rebuilding, const TychoCpuNode *node) {
    const TychoCpuProfile *recorded = rebuilding->recorded;
    if (node->frame->id == FRAME_DROPPED) return (Place){.node = call_tree_find_dropped(rebuilding->tree)};
    const TychoCpuNode *caller = &recorded->nodes[node->parent_id - 1];
    Place place = rebuilding->places[node->id], above = rebuilding->places[node->parent_id];
    const NamedFrame own = {place.is_repeated ? place.repeating_frame : node->frame->id, 0}, *names = &own;
    uint32_t count = machine_names_expand(recorded->frames, node->frame->id, &names);
    if (count == 0) names = &own;
    place.node = above.node;
    int32_t calling_line = is_machine(caller) ? above.line : node->calling_line;
    for (uint32_t index = 0; index == 0 || index < count; index++) {
        if (index > 0 || !above.is_repeated || !is_machine(node) || names[0].frame != above.repeating_frame) {
            place.node = call_tree_descend(rebuilding->tree, place.node, names[index].frame,
                                           recorded->splits_by_calling_line ? calling_line : 0);
        }
        calling_line = place.line = names[index].line;
    }
    return place;
}

static void subtract(TychoLineTicks *from, TychoLineTicks part) {
    from->ticks -= part.ticks;
    from->microseconds -= part.microseconds;
    from->cpu_microseconds -= part.cpu_microseconds;
}

// A recorded machine frame has only the lines of its Lua caller.
static bool add_ticks(Rebuilding *rebuilding, const TychoCpuNode *node) {
    Place place = rebuilding->places[node->id];
    TychoLineTicks rest = {0, node->self_ticks, node->self_microseconds, node->self_cpu_microseconds};
    uint32_t count = node->line_count + node->caller_line_count;
    for (uint32_t index = 0; index <= count; index++) {
        TychoLineTicks ticks = index == count         ? rest
                               : node->line_count > 0 ? node->lines[index]
                                                      : node->caller_lines[index];
        subtract(&rest, ticks);
        if (ticks.ticks == 0) continue;
        if (!call_tree_add_ticks_at(rebuilding->tree, place.node, ticks, place.line)) return false;
    }
    return true;
}

static bool rebuild(Rebuilding *rebuilding) {
    const TychoCpuProfile *recorded = rebuilding->recorded;
    rebuilding->places[ROOT_NODE] = (Place){.node = ROOT_NODE};
    for (uint32_t id = ROOT_NODE + 1; id <= recorded->summary.node_count; id++)
        note_repeat(rebuilding, &recorded->nodes[id - 1]);
    for (uint32_t id = ROOT_NODE + 1; id <= recorded->summary.node_count; id++) {
        const TychoCpuNode *node = &recorded->nodes[id - 1];
        rebuilding->places[id] = find_place(rebuilding, node);
        if (rebuilding->places[id].node == NO_NODE || !add_ticks(rebuilding, node)) return false;
    }
    return call_tree_export(rebuilding->tree, false, &rebuilding->named);
}

// Leaves the recorded arrays in `named`, to be freed.
static void take_over(TychoCpuProfile *profile, Rebuilding *rebuilding) {
    TychoCpuProfile *named = &rebuilding->named, recorded = *profile;
    for (uint32_t id = ROOT_NODE; id <= recorded.summary.node_count; id++)
        named->nodes[rebuilding->places[id].node - 1].deoptimize_reason = recorded.nodes[id - 1].deoptimize_reason;
    for (TychoCpuSample *sample = profile->samples; sample < profile->samples + profile->summary.sample_count;
         sample++) {
        Place place = rebuilding->places[sample->node_id];
        if (is_machine(&recorded.nodes[sample->node_id - 1])) sample->line = place.line;
        sample->node_id = place.node;
    }
    profile->summary.node_count = named->summary.node_count;
    profile->nodes = named->nodes;
    profile->line_ticks = named->line_ticks;
    profile->machine_ticks = named->machine_ticks;
    profile->machine_tick_count = named->machine_tick_count;
    named->nodes = recorded.nodes;
    named->line_ticks = recorded.line_ticks;
    named->machine_ticks = recorded.machine_ticks;
}

void machine_tree_name(TychoCpuProfile *profile) {
    mutex_lock(&profile->naming_lock);
    if (profile->lacks_names) {
        machine_names_update(profile->frames);
        Rebuilding rebuilding = {.recorded = profile,
                                 .places = calloc(profile->summary.node_count + 1, sizeof(Place)),
                                 .tree = call_tree_create(),
                                 .named = {.frames = profile->frames}};
        if (rebuilding.places != NULL && rebuilding.tree != NULL && rebuild(&rebuilding))
            take_over(profile, &rebuilding);
        free(rebuilding.named.nodes);
        free(rebuilding.named.line_ticks);
        free(rebuilding.named.machine_ticks);
        call_tree_destroy(rebuilding.tree);
        free(rebuilding.places);
        profile->lacks_names = false;
    }
    mutex_unlock(&profile->naming_lock);
}
