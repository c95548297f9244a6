// Finds the cheapest paths, where a step costs more the less a programmer would think of it. See path_tree.h.
//
// This is Dijkstra's algorithm. Costs are small, so its queue is a ring of lists, one for each distance.
#include "cli/report/snapshot/path_tree.h"

#include "base/grow.h"
#include "base/hash.h"
#include "cli/report/input/terminal.h"

// So `package.loaded.json` beats a main chunk's `local json`, which beats a global function's upvalue.
enum {
    COST_ROOT = 1,
    COST_FIELD = 2,
    COST_ITEM = 4,
    COST_UPVALUE = 8,
    COST_CHUNK_LOCAL = 9,
    COST_KEY = 10,
    COST_REGISTRY = 12,
    COST_LOCAL = 16, // and more for each call, since the inner ones are the sooner gone
    COST_PER_CALL = 4,
    COST_METATABLE = 20,
    COST_TEMPORARY = 44,
    COST_INTERNAL = 60,
    COST_ORPHAN = 120,
    COST_PASSING = 100, // on top of the rest
    RING_SIZE = 256,
};
_Static_assert(COST_ORPHAN + COST_PASSING < RING_SIZE, "no step may reach around the ring");

enum { PROGRESS_INTERVAL = 1 << 16 };

typedef struct ObjectList {
    uint32_t *objects;
    uint32_t count;
    uint32_t capacity;
} ObjectList;

// Hashes of a path. They settle ties in the same way for all siblings, and in every run.
typedef struct PathHashes {
    uint32_t folded; // without the keys of entries
    uint32_t exact;
} PathHashes;

typedef enum { UNSEEN, QUEUED, SETTLED } Progress;

typedef struct PathSearch {
    PathTree *tree;
    const bool *is_passing;
    ObjectList ring[RING_SIZE];
    size_t queued_count; // of entries in the ring, with those for which a cheaper path has been found since
    uint8_t distance;    // like all of them, modulo RING_SIZE
    uint8_t *distances;
    uint8_t *progress;
    PathHashes *hashes;
    uint32_t settled_count;
} PathSearch;

// ---- Costs ----

// Where the references of a thread have got to. They are read from its outermost frame in.
typedef struct FramePosition {
    bool is_of_thread;
    bool is_main_chunk;
    unsigned call_count;
} FramePosition;

static unsigned cost_of_internal(GraphText label) {
    if (graph_text_is(label, "(key)")) return COST_KEY;
    if (graph_text_is(label, "(upvalue)") || graph_text_is(label, "(user value)")) return COST_UPVALUE;
    if (graph_text_is(label, "(metatable)") || graph_text_starts_with(label, "(its value")) return COST_METATABLE;
    bool is_on_stack = graph_text_is(label, "(stack slot)") || graph_text_is(label, "(local)") ||
                       graph_text_is(label, "...") || graph_text_is(label, "(running function)");
    return is_on_stack ? COST_TEMPORARY : COST_INTERNAL;
}

static unsigned cost_of_root(const ObjectGraph *graph, Reference reference) {
    if (reference.kind == REFERENCE_ORPHAN) return COST_ORPHAN;
    if (!reference_has_text(reference)) return COST_INTERNAL;
    GraphText label = object_graph_text(graph, reference.name);
    return graph_text_is(label, "registry") || graph_text_is(label, "running coroutine") ? COST_REGISTRY : COST_ROOT;
}

static unsigned cost_of_step(const ObjectGraph *graph, Reference reference, FramePosition *frame) {
    enum { COUNTED_CALLS = 6 };
    switch (reference.kind) {
    case REFERENCE_VARIABLE:
        if (!frame->is_of_thread) return COST_UPVALUE;
        return frame->is_main_chunk ? COST_CHUNK_LOCAL : COST_LOCAL + COST_PER_CALL * frame->call_count;
    case REFERENCE_ELEMENT:
    case REFERENCE_PROPERTY: return object_graph_is_item(graph, reference) ? COST_ITEM : COST_FIELD;
    case REFERENCE_INTERNAL: {
        GraphText label = object_graph_text(graph, reference.name);
        if (frame->is_of_thread && graph_text_is(label, "(running function)")) {
            frame->is_main_chunk = graph_text_starts_with(object_graph_name(graph, reference.target), "(main chunk)");
            frame->call_count += frame->call_count < COUNTED_CALLS;
        }
        return cost_of_internal(label);
    }
    default: return COST_INTERNAL;
    }
}

// ---- The search ----

static bool wins_tie(const PathSearch *search, uint32_t owner, Reference reference) {
    const PathTree *tree = search->tree;
    PathHashes ours = search->hashes[owner];
    PathHashes theirs = search->hashes[tree->parents[reference.target]];
    if (ours.folded != theirs.folded) return ours.folded < theirs.folded;
    if (ours.exact != theirs.exact) return ours.exact < theirs.exact;
    Reference rival = path_tree_step(tree, reference.target);
    return reference.name != rival.name &&
           object_graph_label(tree->graph, reference) < object_graph_label(tree->graph, rival);
}

static bool offer_step(PathSearch *search, uint32_t owner, uint32_t step, unsigned cost) {
    PathTree *tree = search->tree;
    Reference reference = tree->graph->references[step];
    uint32_t target = reference.target;
    unsigned known_cost =
        search->progress[target] == UNSEEN ? RING_SIZE : (uint8_t)(search->distances[target] - search->distance);
    if (cost > known_cost || (cost == known_cost && !wins_tie(search, owner, reference))) return true;
    tree->parents[target] = owner;
    tree->steps[target] = step;
    if (cost == known_cost) return true;

    search->progress[target] = QUEUED;
    search->distances[target] = (uint8_t)(search->distance + cost);
    ObjectList *list = &search->ring[search->distances[target]];
    uint32_t *objects = grow_array(list->objects, list->count, &list->capacity, sizeof *objects);
    if (objects == NULL) return false;
    list->objects = objects;
    objects[list->count++] = target;
    search->queued_count++;
    return true;
}

static uint32_t extend_hash(uint64_t hash, uint64_t label) {
    return (uint32_t)hash_mix(hash << 32 ^ label, HASH_MULTIPLIER);
}

static bool settle(PathSearch *search, uint32_t object) {
    PathTree *tree = search->tree;
    const ObjectGraph *graph = tree->graph;
    search->progress[object] = SETTLED;
    tree->order[search->settled_count++] = object;
    if (search->settled_count % PROGRESS_INTERVAL == 0) {
        progress_show("Finding paths", search->settled_count, graph->object_count);
    }
    if (object != ROOT_OBJECT) {
        Reference step = path_tree_step(tree, object);
        PathHashes above = search->hashes[tree->parents[object]];
        uint64_t label = object_graph_label(graph, step);
        bool is_entry = object_graph_is_entry(graph, tree->parents[object], step);
        search->hashes[object] =
            (PathHashes){extend_hash(above.folded, is_entry ? ITEM_LABEL : label), extend_hash(above.exact, label)};
    }
    FramePosition frame = {.is_of_thread = object_graph_is_thread(graph, object)};
    for (uint32_t step = graph->objects[object + 1].first_reference; step-- > graph->objects[object].first_reference;) {
        Reference reference = graph->references[step];
        if (reference.kind == REFERENCE_WEAK) continue;
        unsigned cost = object == ROOT_OBJECT ? cost_of_root(graph, reference) : cost_of_step(graph, reference, &frame);
        if (search->is_passing != NULL && search->is_passing[step]) cost += COST_PASSING;
        if (search->progress[reference.target] != SETTLED && !offer_step(search, object, step, cost)) return false;
    }
    return true;
}

static bool settle_all(PathSearch *search) {
    enum { LARGEST_KEPT_LIST = 1024 };
    if (!settle(search, ROOT_OBJECT)) return false;
    while (search->queued_count > 0) {
        ObjectList *list = &search->ring[++search->distance];
        for (; list->count > 0; search->queued_count--) {
            uint32_t object = list->objects[--list->count];
            if (search->progress[object] != SETTLED && !settle(search, object)) return false;
        }
        if (list->capacity <= LARGEST_KEPT_LIST) continue;
        free(list->objects);
        *list = (ObjectList){0};
    }
    return true;
}

static bool find_paths(PathTree *tree, const bool *is_passing) {
    size_t count = tree->graph->object_count;
    PathSearch search = {
        .tree = tree,
        .is_passing = is_passing,
        .distances = calloc(count, sizeof(uint8_t)),
        .progress = calloc(count, sizeof(uint8_t)),
        .hashes = calloc(count, sizeof(PathHashes)),
    };
    bool is_done = search.distances != NULL && search.progress != NULL && search.hashes != NULL && settle_all(&search);
    for (size_t distance = 0; distance < RING_SIZE; distance++) free(search.ring[distance].objects);
    free(search.distances);
    free(search.progress);
    free(search.hashes);
    return is_done;
}

// ---- Recursion ----

// Returns the ancestor that `object` is to join, or NO_OBJECT. A step is repeated if its label and the group of its
// target are. That says less of a table without a name, and least of an item: a matrix is not recursive.
static uint32_t find_repeated_step(const PathTree *tree, uint32_t *signatures, uint32_t object) {
    uint64_t label = object_graph_label(tree->graph, path_tree_step(tree, object));
    signatures[object] = extend_hash(tree->group_of[object], label);
    unsigned needed = !object_graph_is_unnamed_table(tree->graph, object) ? 1 : label != ITEM_LABEL ? 2 : 4;
    uint32_t nearest = NO_OBJECT;
    unsigned depth = 0;
    for (uint32_t above = tree->parents[object]; above != ROOT_OBJECT; above = tree->parents[above], depth++) {
        if (signatures[above] != signatures[object]) continue;
        if (nearest == NO_OBJECT) nearest = above;
        if (--needed == 0) return nearest;
    }
    return depth == MAX_PATH_STEPS ? tree->parents[object] : NO_OBJECT;
}

static bool flatten_recursion(PathTree *tree) {
    uint32_t *signatures = calloc(tree->graph->object_count, sizeof *signatures);
    if (signatures == NULL) return false;
    for (uint32_t index = 1; index < tree->graph->object_count; index++) {
        uint32_t object = tree->order[index];
        uint32_t first = find_repeated_step(tree, signatures, object);
        if (first == NO_OBJECT) continue;
        tree->parents[object] = tree->parents[first];
        tree->steps[object] = tree->steps[first];
        tree->flags[object] = PATH_IS_RECURSIVE | PATH_IS_MOVED;
        tree->flags[first] |= PATH_IS_RECURSIVE;
    }
    free(signatures);
    return true;
}

// ---- The tree ----

static bool link_children(PathTree *tree) {
    uint32_t count = tree->graph->object_count;
    tree->first_children = malloc(count * sizeof(uint32_t));
    tree->next_siblings = malloc(count * sizeof(uint32_t));
    tree->bytes = calloc(count, sizeof(uint64_t));
    if (tree->first_children == NULL || tree->next_siblings == NULL || tree->bytes == NULL) return false;
    memset(tree->first_children, UINT8_MAX, count * sizeof(uint32_t));
    for (uint32_t index = count; index-- > 0;) {
        uint32_t object = tree->order[index];
        tree->bytes[object] += tree->graph->objects[object].bytes;
        if (object == ROOT_OBJECT) continue;
        uint32_t parent = tree->parents[object];
        tree->bytes[parent] += tree->bytes[object];
        tree->next_siblings[object] = tree->first_children[parent];
        tree->first_children[parent] = object;
    }
    return true;
}

bool path_tree_create(PathTree *tree, const ObjectGraph *graph, const uint32_t *group_of, const bool *is_passing) {
    *tree = (PathTree){
        .graph = graph,
        .group_of = group_of,
        .order = calloc(graph->object_count, sizeof(uint32_t)),
        .parents = calloc(graph->object_count, sizeof(uint32_t)),
        .steps = calloc(graph->object_count, sizeof(uint32_t)),
        .flags = calloc(graph->object_count, sizeof(uint8_t)),
    };
    return tree->order != NULL && tree->parents != NULL && tree->steps != NULL && tree->flags != NULL &&
           find_paths(tree, is_passing) && flatten_recursion(tree) && link_children(tree);
}

void path_tree_release(PathTree *tree) {
    free(tree->order);
    free(tree->parents);
    free(tree->steps);
    free(tree->first_children);
    free(tree->next_siblings);
    free(tree->bytes);
    free(tree->flags);
    *tree = (PathTree){0};
}
