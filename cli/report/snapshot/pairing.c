// Pairs the objects of two snapshots by their ids. See pairing.h.
#include "cli/report/snapshot/pairing.h"

#include "base/hash.h"

#include <stdlib.h>

// An open-addressed set of a graph's objects, by id. It takes a sixth of the memory that an AddressMap would.
typedef struct IdIndex {
    const ObjectGraph *graph;
    uint32_t *slots;
    size_t slot_count;
} IdIndex;

static uint32_t *create_object_list(size_t count) {
    uint32_t *objects = malloc(count * sizeof *objects);
    if (objects != NULL) memset(objects, UINT8_MAX, count * sizeof *objects);
    return objects;
}

static uint32_t *find_slot(const IdIndex *index, uint32_t id) {
    size_t slot = (size_t)((id * HASH_MULTIPLIER >> 32) * index->slot_count >> 32);
    while (index->slots[slot] != NO_OBJECT && index->graph->objects[index->slots[slot]].id != id) {
        if (++slot == index->slot_count) slot = 0;
    }
    return &index->slots[slot];
}

// A table's name changes with its keys, but nothing changes its kind, or a string's text.
static bool could_be_same(const ObjectGraph *before, uint32_t old, const ObjectGraph *after, uint32_t object) {
    if (before->objects[old].kind != after->objects[object].kind) return false;
    return before->objects[old].kind != OBJECT_STRING ||
           graph_text_hash(object_graph_name(before, old)) == graph_text_hash(object_graph_name(after, object));
}

// Every state numbers its objects from the same start, so the same id means nothing unless nearly all such pairs fit.
static bool pair_objects(const IdIndex *index, const ObjectGraph *after, uint32_t *const twins[SIDE_COUNT]) {
    enum { FITS_PER_MISFIT = 100 };
    const ObjectGraph *before = index->graph;
    for (uint32_t old = 0; old < before->object_count; old++) *find_slot(index, before->objects[old].id) = old;
    uint64_t fits = 0;
    uint64_t misfits = 0;
    for (uint32_t object = 0; object < after->object_count; object++) {
        uint32_t old = *find_slot(index, after->objects[object].id);
        if (old == NO_OBJECT) continue;
        if (twins[SIDE_BEFORE][old] != NO_OBJECT || !could_be_same(before, old, after, object)) {
            misfits++;
            continue;
        }
        fits++;
        twins[SIDE_BEFORE][old] = object;
        twins[SIDE_AFTER][object] = old;
    }
    return fits > misfits * FITS_PER_MISFIT;
}

static bool *find_passing(const ObjectGraph *graph, const ObjectGraph *other, const uint32_t *twins) {
    bool *is_passing = calloc((size_t)graph->reference_count + 1, sizeof *is_passing);
    uint32_t *latest_owner = create_object_list(other->object_count); // of each of the other's objects, in our numbers
    if (is_passing == NULL || latest_owner == NULL) {
        free(is_passing);
        free(latest_owner);
        return NULL;
    }
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint32_t twin = twins[object];
        if (twin != NO_OBJECT) {
            for (const Reference *at = references_begin(other, twin); at < references_end(other, twin); at++) {
                if (at->kind != REFERENCE_WEAK) latest_owner[at->target] = object;
            }
        }
        for (const Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
            uint32_t target = twins[at->target];
            is_passing[at - graph->references] = target != NO_OBJECT && latest_owner[target] != object;
        }
    }
    free(latest_owner);
    return is_passing;
}

bool pairing_find(const ObjectGraph *before, const ObjectGraph *after, Pairing *out) {
    *out = (Pairing){0};
    size_t slot_count = (size_t)2 * before->object_count;
    IdIndex index = {before, create_object_list(slot_count), slot_count};
    uint32_t *twins[SIDE_COUNT] = {create_object_list(before->object_count), create_object_list(after->object_count)};
    bool has_memory = index.slots != NULL && twins[SIDE_BEFORE] != NULL && twins[SIDE_AFTER] != NULL;
    if (has_memory && pair_objects(&index, after, twins)) {
        out->is_passing[SIDE_BEFORE] = find_passing(before, after, twins[SIDE_BEFORE]);
        out->is_passing[SIDE_AFTER] = find_passing(after, before, twins[SIDE_AFTER]);
        has_memory = out->is_passing[SIDE_BEFORE] != NULL && out->is_passing[SIDE_AFTER] != NULL;
    }
    free(index.slots);
    free(twins[SIDE_BEFORE]);
    free(twins[SIDE_AFTER]);
    return has_memory;
}

void pairing_release(Pairing *pairing) {
    free(pairing->is_passing[SIDE_BEFORE]);
    free(pairing->is_passing[SIDE_AFTER]);
    *pairing = (Pairing){0};
}
