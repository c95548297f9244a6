// The search for holders. See holders.h.
#include "cli/report/snapshot/holders.h"

#include "base/grow.h"
#include "cli/report/input/terminal.h"

enum {
    HOLDER_DIVISOR = 200,  // a holder has at least this part of the heap, or of its growth
    HEAP_DIVISOR = 100000, // and of the heap in any case, which bounds the work where little has changed
    LEAST_HOLDER_BYTES = 256,
    PART_DIVISOR = 4, // a part has at least this part of its holder
};

// A path is followed further while it leads to this share of the holder.
static const double most_of_holder = 0.6;

typedef struct HolderSearch {
    Holders *holders;
    int64_t least_bytes;
    bool is_out_of_memory;
} HolderSearch;

typedef struct Taken {
    int64_t bytes[SIDE_COUNT];
} Taken;

static Division divide(HolderSearch *search, const Place *place) {
    Division division = {0};
    if (search->is_out_of_memory || place_divide(&search->holders->finder, place, &division)) return division;
    search->is_out_of_memory = true;
    free(division.places);
    return (Division){0};
}

// ---- Parts ----

static double share_of(const Holder *holder, const Place *place) {
    return (double)place_growth(place) / (double)holder_growth(holder);
}

static void add_part(Holder *holder, const Place *place) {
    if (holder->part_count < MAX_HOLDER_PARTS) holder->parts[holder->part_count++] = *place;
}

// The name of a coroutine says where it waits, and that of the first object with a class says what is being kept.
static bool is_worth_naming(const HolderSearch *search, const Holder *holder, const Place *place) {
    Side side = place_larger_side(place);
    const ObjectGraph *graph = search->holders->finder.trees[side]->graph;
    uint32_t object = place->sides[side].largest;
    bool has_class = graph->objects[object].kind == OBJECT_NAMED && !object_graph_is_unnamed_table(graph, object);
    return object_graph_is_thread(graph, object) || (has_class && holder->part_count == 0);
}

static int compare_places_by_growth(const void *left, const void *right) {
    int64_t a = llabs(place_growth(left));
    int64_t b = llabs(place_growth(right));
    return (a < b) - (a > b);
}

// Adds the last place on the way down that still has most of the holder, and the large places just below that.
static void find_parts(HolderSearch *search, Holder *holder, const Place *place, bool is_holder) {
    Division division = divide(search, place);
    if (division.count == 0) return;
    qsort(division.places, division.count, sizeof(Place), compare_places_by_growth);
    bool goes_on = share_of(holder, &division.places[0]) >= most_of_holder;
    if (!is_holder && (!goes_on || is_worth_naming(search, holder, place))) add_part(holder, place);
    if (goes_on) find_parts(search, holder, &division.places[0], false);
    for (uint32_t index = goes_on ? 1 : 0; index < division.count; index++) {
        if (share_of(holder, &division.places[index]) * PART_DIVISOR >= 1) add_part(holder, &division.places[index]);
    }
    free(division.places);
}

// ---- Holders ----

// A table's [*] and its keys are its contents, and no holders of their own.
static bool is_contents(const HolderSearch *search, const Division *division, uint32_t index) {
    const Place *place = &division->places[index];
    if (index == 0 || place_is_one_object(place)) return index == 0;
    const PathTree *tree = search->holders->finder.trees[place_larger_side(place)];
    Reference step = path_tree_step(tree, place->sides[place_larger_side(place)].largest);
    return step.kind == REFERENCE_INTERNAL && graph_text_is(object_graph_text(tree->graph, step.name), "(key)");
}

// `division` is that of the holder's place, or empty if it has not been divided.
static void add_holder(HolderSearch *search, Holder holder, const Division *division) {
    if (division->count == 0) find_parts(search, &holder, &holder.place, true);
    for (uint32_t index = 0; index < division->count; index++) {
        const Place *place = &division->places[index];
        if (is_contents(search, division, index) && share_of(&holder, place) * PART_DIVISOR >= 1) {
            find_parts(search, &holder, place, false);
        }
    }
    Holders *holders = search->holders;
    Holder *grown = grow_array(holders->holders, holders->count, &holders->capacity, sizeof *grown);
    if (grown == NULL) {
        search->is_out_of_memory = true;
        return;
    }
    holders->holders = grown;
    grown[holders->count++] = holder;
}

// ---- Branches ----

// How many steps below `place` the holder's run of repeated steps starts, or 0 if it is no such run, or further down.
static int measure_branch(const HolderSearch *search, const Place *place, const Holder *holder) {
    Side side = place_larger_side(&holder->place);
    const PathTree *tree = search->holders->finder.trees[side];
    uint32_t member = holder->place.sides[side].largest, start = place->sides[side].largest;
    if (place_is_one_object(&holder->place) || !(tree->flags[member] & PATH_IS_RECURSIVE)) return 0;
    return tree->parents[member] == start ? 1 : tree->parents[tree->parents[member]] == start ? 2 : 0;
}

// Whether it runs into another branch of `place`, as `list.head.next(…)` does into `list.tail.prev(…)`.
static bool meets_other_branch(const HolderSearch *search, const Place *place, const Holder *holder) {
    Side side = place_larger_side(&holder->place);
    const PathTree *tree = search->holders->finder.trees[side];
    const Members *members = &holder->place.sides[side];
    for (const uint32_t *member = members->objects; member < members->objects + members->count; member++) {
        const Reference *end = references_end(tree->graph, *member);
        for (const Reference *at = references_begin(tree->graph, *member); at < end; at++) {
            uint32_t parent = tree->parents[at->target];
            if (at->kind != REFERENCE_WEAK && (tree->flags[at->target] & PATH_IS_RECURSIVE) &&
                tree->group_of[at->target] == tree->group_of[*member] && parent != tree->parents[*member] &&
                tree->parents[parent] == place->sides[side].largest) {
                return true;
            }
        }
    }
    return false;
}

// Takes back those holders from `first` on that are branches of one structure, and makes them parts of `whole`.
static void join_branches(HolderSearch *search, Holder *whole, uint32_t first, Taken *taken) {
    Holders *holders = search->holders;
    uint32_t near_count = 0, kept = first;
    for (uint32_t index = first; index < holders->count; index++) {
        near_count += measure_branch(search, &whole->place, &holders->holders[index]) == 1;
    }
    for (uint32_t index = first; index < holders->count; index++) {
        const Holder *holder = &holders->holders[index];
        int steps = measure_branch(search, &whole->place, holder);
        if ((steps == 1 && near_count > 1) || (steps == 2 && meets_other_branch(search, &whole->place, holder))) {
            add_part(whole, &holder->place);
            for (Side side = 0; side < SIDE_COUNT; side++) taken->bytes[side] -= holder->bytes[side];
        } else {
            holders->holders[kept++] = *holder;
        }
    }
    holders->count = kept;
    qsort(whole->parts, whole->part_count, sizeof(Place), compare_places_by_growth);
}

// ---- The search ----

// Returns how much of the place has gone to holders. A place that has not changed may still have some: one that grew,
// and one that shrank.
static Taken search_place(HolderSearch *search, const Place *place, bool is_root) {
    Division division = place_is_one_object(place) ? divide(search, place) : (Division){0};
    uint32_t first_below = search->holders->count;
    Taken taken = {0};
    for (uint32_t index = 0; index < division.count; index++) {
        if (place_bytes(&division.places[index]) < search->least_bytes) continue;
        if (!is_root && is_contents(search, &division, index)) continue;
        Taken below = search_place(search, &division.places[index], false);
        for (Side side = 0; side < SIDE_COUNT; side++) taken.bytes[side] += below.bytes[side];
    }
    Holder holder = {.place = *place};
    if (!is_root) join_branches(search, &holder, first_below, &taken);
    holder.has_holders_below = search->holders->count > first_below;
    for (Side side = 0; side < SIDE_COUNT; side++) holder.bytes[side] = place->sides[side].bytes - taken.bytes[side];
    if (!is_root && llabs(holder_growth(&holder)) >= search->least_bytes) {
        add_holder(search, holder, &division);
        for (Side side = 0; side < SIDE_COUNT; side++) taken.bytes[side] = place->sides[side].bytes;
    }
    free(division.places);
    return taken;
}

static int compare_holders(const void *left, const void *right) {
    const Holder *a = left;
    const Holder *b = right;
    if (holder_growth(a) != holder_growth(b)) return holder_growth(a) > holder_growth(b) ? -1 : 1;
    uint32_t a_object = a->place.sides[SIDE_AFTER].largest;
    uint32_t b_object = b->place.sides[SIDE_AFTER].largest;
    return (a_object > b_object) - (a_object < b_object);
}

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

bool holders_find(Holders *holders, PathTree *before, PathTree *after) {
    progress_show("Finding holders", 0, 0);
    *holders = (Holders){0};
    int64_t bytes_before = before != NULL ? (int64_t)before->bytes[ROOT_OBJECT] : 0;
    int64_t bytes = (int64_t)after->bytes[ROOT_OBJECT];
    int64_t least_bytes = larger(llabs(bytes - bytes_before) / HOLDER_DIVISOR, bytes / HEAP_DIVISOR);
    HolderSearch search = {.holders = holders, .least_bytes = larger(least_bytes, LEAST_HOLDER_BYTES)};
    Place root;
    if (!place_finder_create(&holders->finder, before, after, search.least_bytes / PART_DIVISOR, &root)) return false;
    search_place(&search, &root, true);
    if (holders->count > 0) qsort(holders->holders, holders->count, sizeof(Holder), compare_holders);
    return !search.is_out_of_memory;
}

void holders_release(Holders *holders) {
    place_finder_release(&holders->finder);
    free(holders->holders);
    *holders = (Holders){0};
}
