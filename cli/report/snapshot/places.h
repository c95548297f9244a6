// A *place* is the objects that have one path, with siblings folded: `players[*].items`. In a comparison it has them on
// both sides, so paths match the two snapshots, and ids are not needed.
//
// Thread: one at a time.
// Invariant: each place is divided at most once, so an object is listed once, and all the work is in line with the
// heap.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_PLACES_H
#define TYCHO_CLI_REPORT_SNAPSHOT_PLACES_H

#include "cli/report/snapshot/groups.h"
#include "cli/report/snapshot/path_tree.h"

typedef struct Members {
    uint32_t *objects;
    uint32_t count;
    uint32_t largest; // one of them, if there are any
    int64_t bytes;    // of them and all below them
} Members;

typedef struct Place {
    Members sides[SIDE_COUNT];
} Place;

typedef struct PlaceFinder {
    PathTree *trees[SIDE_COUNT]; // the first is NULL for a single snapshot
    int64_t least_bytes;         // a smaller place is not worth a path of its own
    uint32_t *lists[SIDE_COUNT]; // room for all members of all places
    uint32_t listed_counts[SIDE_COUNT];
} PlaceFinder;

// The places one step below another. The first is its [*], and may be empty.
typedef struct Division {
    Place *places; // the caller frees them
    uint32_t count;
} Division;

// Gives the root's place. Returns false if there is no memory. Either way, place_finder_release must follow.
bool place_finder_create(PlaceFinder *finder, PathTree *before, PathTree *after, int64_t least_bytes, Place *out_root);
void place_finder_release(PlaceFinder *finder);

// Sets PATH_IS_FOLDED on what it folds. Returns false if there is no memory.
bool place_divide(PlaceFinder *finder, const Place *place, Division *out);

static inline int64_t place_growth(const Place *place) {
    return place->sides[SIDE_AFTER].bytes - place->sides[SIDE_BEFORE].bytes;
}

static inline Side place_larger_side(const Place *place) {
    return place_growth(place) < 0 || place->sides[SIDE_AFTER].count == 0 ? SIDE_BEFORE : SIDE_AFTER;
}

static inline int64_t place_bytes(const Place *place) {
    return place->sides[place_larger_side(place)].bytes;
}

static inline bool place_is_one_object(const Place *place) {
    return place->sides[SIDE_BEFORE].count <= 1 && place->sides[SIDE_AFTER].count <= 1;
}

#endif
