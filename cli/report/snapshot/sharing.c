// What holders retain and share. See sharing.h.
#include "cli/report/snapshot/sharing.h"

#include "base/grow.h"
#include "base/hash.h"

#define NO_HOLDER UINT32_MAX

// Past this many kinds of reference, only those are tallied that alone lead to more than the holder's best so far.
enum { MAX_SMALL_SHARERS = 1 << 16 };

typedef enum { OBJECT_IS_SHARED, OBJECT_IS_TALLIED, OBJECT_IS_RETAINED } Standing;

typedef struct SharingSearch {
    const PathTree *tree;
    Sharing *sharings;
    uint32_t *holder_of; // by object
    uint8_t *standings;
    Sharer *sharers;
    uint32_t sharer_count;
    uint32_t sharer_capacity;
    AddressMap sharer_numbers;
} SharingSearch;

static void assign_objects(SharingSearch *search, const Holders *holders, const Dominators *dominators) {
    const PathTree *tree = search->tree;
    memset(search->holder_of, UINT8_MAX, tree->graph->object_count * sizeof(uint32_t));
    for (uint32_t holder = 0; holder < holders->count; holder++) {
        const Members *members = &holders->holders[holder].place.sides[SIDE_AFTER];
        for (uint32_t index = 0; index < members->count; index++) {
            uint32_t object = members->objects[index];
            search->holder_of[object] = holder;
            if (!(tree->flags[object] & PATH_IS_MOVED)) search->standings[object] = OBJECT_IS_RETAINED;
        }
    }
    for (uint32_t index = 1; index < tree->graph->object_count; index++) {
        uint32_t object = tree->order[index];
        if (search->holder_of[object] == NO_HOLDER)
            search->holder_of[object] = search->holder_of[tree->parents[object]];
        uint32_t holder = search->holder_of[object];
        if (holder == NO_HOLDER) continue;
        uint32_t dominator = dominators->of[object];
        if (search->holder_of[dominator] == holder && search->standings[dominator] == OBJECT_IS_RETAINED) {
            search->standings[object] = OBJECT_IS_RETAINED;
        }
        if (search->standings[object] == OBJECT_IS_RETAINED) {
            search->sharings[holder].retained_bytes += tree->graph->objects[object].bytes;
        }
    }
}

// References are alike if they have the same label, and owners of one group in one holder.
static uintptr_t key_of(const SharingSearch *search, uint32_t owner, Reference reference) {
    const PathTree *tree = search->tree;
    bool is_entry = object_graph_is_entry(tree->graph, owner, reference);
    uint64_t hash = is_entry ? ITEM_LABEL : object_graph_label(tree->graph, reference);
    hash = hash_mix(hash ^ (uint64_t)tree->group_of[owner] << 32, HASH_MULTIPLIER);
    hash ^= (uint64_t)search->holder_of[owner] << 32 | search->holder_of[reference.target];
    return hash_mix(hash, HASH_MULTIPLIER) | 1;
}

static bool tally_reference(SharingSearch *search, ReferenceExample example) {
    Reference reference = search->tree->graph->references[example.reference];
    uint32_t holder = search->holder_of[reference.target];
    uint64_t bytes = search->tree->bytes[reference.target];
    Sharer *best = &search->sharings[holder].sharer;
    uintptr_t key = key_of(search, example.owner, reference);
    const uint32_t *known = address_map_find(&search->sharer_numbers, key);
    uint32_t number = known != NULL ? *known : search->sharer_count;
    if (number >= search->sharer_count) {
        if (number >= MAX_SMALL_SHARERS && bytes <= best->bytes) return true;
        Sharer *sharers = grow_array(search->sharers, number, &search->sharer_capacity, sizeof *sharers);
        if (sharers == NULL) return false;
        search->sharers = sharers;
        if (!address_map_put(&search->sharer_numbers, key, number)) return false;
        sharers[search->sharer_count++] = (Sharer){.first = example};
    }
    Sharer *sharer = &search->sharers[number];
    sharer->last = example;
    sharer->bytes += bytes;
    if (sharer->bytes > best->bytes) *best = *sharer;
    return true;
}

// An object counts only for the first reference to it, which is from the nearest owner. Otherwise a small object that
// many refer to would outweigh all else.
static bool find_sharers(SharingSearch *search) {
    const ObjectGraph *graph = search->tree->graph;
    for (uint32_t index = 0; index < graph->object_count; index++) {
        uint32_t owner = search->tree->order[index];
        for (const Reference *at = references_begin(graph, owner); at < references_end(graph, owner); at++) {
            if (at->kind == REFERENCE_WEAK || search->standings[at->target] != OBJECT_IS_SHARED) continue;
            uint32_t holder = search->holder_of[at->target];
            if (holder == NO_HOLDER || holder == search->holder_of[owner]) continue;
            search->standings[at->target] = OBJECT_IS_TALLIED;
            if (!tally_reference(search, (ReferenceExample){owner, (uint32_t)(at - graph->references)})) return false;
        }
    }
    return true;
}

Sharing *sharing_find(const Holders *holders, const Dominators *dominators) {
    const PathTree *tree = holders->finder.trees[SIDE_AFTER];
    SharingSearch search = {
        .tree = tree,
        .sharings = calloc((size_t)holders->count + 1, sizeof(Sharing)),
        .holder_of = malloc(tree->graph->object_count * sizeof(uint32_t)),
        .standings = calloc(tree->graph->object_count, sizeof(uint8_t)),
    };
    bool is_done = search.sharings != NULL && search.holder_of != NULL && search.standings != NULL;
    if (is_done) {
        assign_objects(&search, holders, dominators);
        is_done = find_sharers(&search);
    }
    free(search.holder_of);
    free(search.standings);
    free(search.sharers);
    address_map_clear(&search.sharer_numbers);
    if (is_done) return search.sharings;
    free(search.sharings);
    return NULL;
}
