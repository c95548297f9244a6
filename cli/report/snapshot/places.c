// Divides a place by the labels of the next step. See places.h.
//
// Nothing in a snapshot says whether a table is a record or a dictionary. So a key keeps its name if much is under it,
// unless many keys beside it have about as much of the same thing. All other keys are folded into [*].
#include "cli/report/snapshot/places.h"

#include "base/grow.h"
#include "base/hash.h"

enum {
    FOLD = 0, // the number of the [*] among the candidates, and in a Division
    MAX_SMALL_FIELDS = 1 << 12,
    MAX_SMALL_CANDIDATES = 1 << 16,
    ALIKE_RATIO = 4,
    MAX_ALIKE_OBJECTS = 8,
    MAX_ALIKE_TABLES = 16, // without a name, they may well be different things
};

#define NO_PLACE UINT32_MAX

// The children with one label, which may become a place.
typedef struct Candidate {
    Place place;
    bool is_item;
    bool is_field;
    bool is_folded;
    uint32_t max_alike;
    uint32_t group;       // of its largest member
    uint32_t destination; // in the Division, or NO_PLACE
} Candidate;

typedef struct Divider {
    PlaceFinder *finder;
    const Place *place;
    Candidate *candidates;
    uint32_t count;
    uint32_t capacity;
    AddressMap numbers; // of the candidates, by key
    Division division;
} Divider;

typedef bool (*ChildVisitor)(Divider *divider, Side side, uint32_t child);

static bool visit_children(Divider *divider, ChildVisitor visit) {
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const PathTree *tree = divider->finder->trees[side];
        const Members *members = &divider->place->sides[side];
        for (uint32_t index = 0; index < members->count; index++) {
            uint32_t child = tree->first_children[members->objects[index]];
            for (; child != NO_OBJECT; child = tree->next_siblings[child]) {
                // A function's code and a table's shape are part of it, to a programmer.
                ObjectKind kind = tree->graph->objects[child].kind;
                if (kind != OBJECT_CODE && kind != OBJECT_HIDDEN && !visit(divider, side, child)) return false;
            }
        }
    }
    return true;
}

// ---- Candidates ----

// An item's number may change from one snapshot to the next, so it goes by its group.
static uintptr_t key_of(const PathTree *tree, uint32_t child) {
    uint64_t label = object_graph_label(tree->graph, path_tree_step(tree, child));
    return (label != ITEM_LABEL ? label : hash_mix(tree->group_of[child] + UINT64_C(1), HASH_MULTIPLIER)) | 1;
}

static bool add_candidate(Divider *divider, Candidate candidate) {
    Candidate *candidates = grow_array(divider->candidates, divider->count, &divider->capacity, sizeof *candidates);
    if (candidates == NULL) return false;
    divider->candidates = candidates;
    candidates[divider->count++] = candidate;
    return true;
}

// Many small children may add up to a large place, but a dictionary's keys must not each take a candidate.
static bool propose_child(Divider *divider, Side side, uint32_t child) {
    const PathTree *tree = divider->finder->trees[side];
    Reference step = path_tree_step(tree, child);
    bool is_item = object_graph_is_item(tree->graph, step);
    bool is_field = !is_item && step.kind == REFERENCE_PROPERTY;
    if ((int64_t)tree->bytes[child] < divider->finder->least_bytes) {
        bool is_plain_field = is_field && !(tree->flags[child] & PATH_IS_RECURSIVE);
        if (is_item || divider->count >= (is_plain_field ? MAX_SMALL_FIELDS : MAX_SMALL_CANDIDATES)) return true;
    }
    uintptr_t key = key_of(tree, child);
    if (address_map_find(&divider->numbers, key) != NULL) return true;
    return address_map_put(&divider->numbers, key, divider->count) &&
           add_candidate(divider, (Candidate){.is_item = is_item, .is_field = is_field});
}

// Returns NULL for a child that has no candidate, and is not under a key either.
static Candidate *find_candidate(const Divider *divider, const PathTree *tree, uint32_t child) {
    const uint32_t *number = address_map_find(&divider->numbers, key_of(tree, child));
    if (number != NULL) return &divider->candidates[*number];
    Reference step = path_tree_step(tree, child);
    return step.kind == REFERENCE_PROPERTY || object_graph_is_item(tree->graph, step) ? &divider->candidates[FOLD]
                                                                                      : NULL;
}

static void count_member(Members *members, const PathTree *tree, uint32_t object) {
    if (members->count++ == 0 || tree->bytes[object] > tree->bytes[members->largest]) members->largest = object;
    members->bytes += (int64_t)tree->bytes[object];
}

static bool count_child(Divider *divider, Side side, uint32_t child) {
    const PathTree *tree = divider->finder->trees[side];
    Candidate *candidate = find_candidate(divider, tree, child);
    if (candidate != NULL) count_member(&candidate->place.sides[side], tree, child);
    return true;
}

// ---- Folding ----

static void judge_candidate(const Divider *divider, Candidate *candidate) {
    const Place *place = &candidate->place;
    Side side = place_larger_side(place);
    const PathTree *tree = divider->finder->trees[side];
    uint32_t largest = place->sides[side].largest;
    candidate->group = tree->group_of[largest];
    candidate->max_alike = object_graph_is_unnamed_table(tree->graph, largest) ? MAX_ALIKE_TABLES : MAX_ALIKE_OBJECTS;
    candidate->is_folded = place_bytes(place) < divider->finder->least_bytes;
    if (candidate->is_item) {
        uint32_t count_before = divider->finder->trees[SIDE_BEFORE] != NULL ? 1 : 0;
        candidate->is_folded |= place->sides[SIDE_AFTER].count != 1 || place->sides[SIDE_BEFORE].count != count_before;
    }
    // Each global is a variable of its own.
    if (graph_text_is(object_graph_name(tree->graph, tree->parents[largest]), "_G")) candidate->max_alike = UINT32_MAX;
}

static int64_t weight_of(const Candidate *candidate) {
    return llabs(place_growth(&candidate->place));
}

static int compare_by_group_and_weight(const void *left, const void *right) {
    const Candidate *a = *(Candidate *const *)left;
    const Candidate *b = *(Candidate *const *)right;
    if (a->group != b->group) return a->group < b->group ? -1 : 1;
    return (weight_of(a) < weight_of(b)) - (weight_of(a) > weight_of(b));
}

// `fields` are of one group, the heaviest first.
static void fold_if_alike(Candidate **fields, uint32_t count) {
    bool has_come = false;
    bool has_gone = false;
    for (uint32_t index = 0; index < count; index++) {
        has_come |= fields[index]->place.sides[SIDE_BEFORE].count == 0;
        has_gone |= fields[index]->place.sides[SIDE_AFTER].count == 0;
    }
    for (uint32_t index = 0; index < count; index++) {
        Candidate *field = fields[index];
        bool has_many_alike =
            count > field->max_alike && weight_of(fields[field->max_alike]) >= weight_of(field) / ALIKE_RATIO;
        // Keys that take each other's place, as a cache's do, are neither growth nor loss.
        bool is_replaced = has_come && has_gone && field->max_alike != UINT32_MAX &&
                           (field->place.sides[SIDE_BEFORE].count == 0 || field->place.sides[SIDE_AFTER].count == 0);
        field->is_folded = has_many_alike || is_replaced;
    }
}

static bool judge_candidates(Divider *divider) {
    Candidate **fields = (Candidate **)malloc(divider->count * sizeof(Candidate *));
    if (fields == NULL) return false;
    uint32_t count = 0;
    for (Candidate *at = divider->candidates + FOLD + 1; at < divider->candidates + divider->count; at++) {
        judge_candidate(divider, at);
        if (at->is_field && !at->is_folded) fields[count++] = at;
    }
    qsort((void *)fields, count, sizeof(Candidate *), compare_by_group_and_weight);
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count && fields[end]->group == fields[start]->group) end++;
        fold_if_alike(fields + start, end - start);
    }
    free((void *)fields);
    return true;
}

// ---- Places ----

// Makes the places, each with room for its members but none in it yet.
static bool create_places(Divider *divider) {
    Division *division = &divider->division;
    division->places = calloc(divider->count, sizeof(Place));
    if (division->places == NULL) return false;
    division->count = FOLD + 1;
    for (Candidate *at = divider->candidates; at < divider->candidates + divider->count; at++) {
        at->destination = !at->is_folded ? division->count++ : at->is_item || at->is_field ? FOLD : NO_PLACE;
        for (Side side = 0; side < SIDE_COUNT && at->destination != NO_PLACE; side++) {
            division->places[at->destination].sides[side].count += at->place.sides[side].count;
        }
    }
    PlaceFinder *finder = divider->finder;
    for (Place *place = division->places; place < division->places + division->count; place++) {
        for (Side side = 0; side < SIDE_COUNT; side++) {
            uint32_t count = place->sides[side].count;
            place->sides[side] = (Members){.objects = finder->lists[side] + finder->listed_counts[side]};
            finder->listed_counts[side] += count;
        }
    }
    return true;
}

static bool list_child(Divider *divider, Side side, uint32_t child) {
    const PathTree *tree = divider->finder->trees[side];
    const Candidate *candidate = find_candidate(divider, tree, child);
    if (candidate == NULL || candidate->destination == NO_PLACE) return true;
    Members *members = &divider->division.places[candidate->destination].sides[side];
    members->objects[members->count] = child;
    count_member(members, tree, child);
    return true;
}

static void mark_folded(const PlaceFinder *finder, const Place *fold) {
    if (place_is_one_object(fold)) return;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Members *members = &fold->sides[side];
        for (uint32_t index = 0; index < members->count; index++) {
            finder->trees[side]->flags[members->objects[index]] |= PATH_IS_FOLDED;
        }
    }
}

bool place_divide(PlaceFinder *finder, const Place *place, Division *out) {
    Divider divider = {.finder = finder, .place = place};
    bool is_done = add_candidate(&divider, (Candidate){.is_item = true, .is_folded = true}) &&
                   visit_children(&divider, propose_child) && visit_children(&divider, count_child) &&
                   judge_candidates(&divider) && create_places(&divider) && visit_children(&divider, list_child);
    if (is_done) mark_folded(finder, &divider.division.places[FOLD]);
    free(divider.candidates);
    address_map_clear(&divider.numbers);
    *out = divider.division;
    return is_done;
}

bool place_finder_create(PlaceFinder *finder, PathTree *before, PathTree *after, int64_t least_bytes, Place *out_root) {
    *finder = (PlaceFinder){.trees = {before, after}, .least_bytes = least_bytes};
    *out_root = (Place){0};
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const PathTree *tree = finder->trees[side];
        finder->lists[side] = malloc((tree != NULL ? tree->graph->object_count : 1) * sizeof(uint32_t));
        if (finder->lists[side] == NULL) return false;
        if (tree == NULL) continue;
        finder->lists[side][finder->listed_counts[side]++] = ROOT_OBJECT;
        out_root->sides[side] = (Members){finder->lists[side], 1, ROOT_OBJECT, (int64_t)tree->bytes[ROOT_OBJECT]};
    }
    return true;
}

void place_finder_release(PlaceFinder *finder) {
    free(finder->lists[SIDE_BEFORE]);
    free(finder->lists[SIDE_AFTER]);
    *finder = (PlaceFinder){0};
}
