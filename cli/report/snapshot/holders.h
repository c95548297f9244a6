// Finds the holders: the places where memory collects, or where it grew or shrank.
//
// The search goes down from the root for as long as a path leads to one object. Whatever is large enough there becomes
// a holder, and is left out of those above it. So a table with many entries is one holder, the tables that merely lead
// to it are none, and no byte is counted twice. The branches of a tree, or the ends of a list that is linked both ways,
// are one holder: the object that they start from.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_HOLDERS_H
#define TYCHO_CLI_REPORT_SNAPSHOT_HOLDERS_H

#include "cli/report/snapshot/places.h"

enum { MAX_HOLDER_PARTS = 5 };

typedef struct Holder {
    Place place;
    int64_t bytes[SIDE_COUNT]; // without those of the holders below it
    bool has_holders_below;
    uint32_t part_count;
    Place parts[MAX_HOLDER_PARTS]; // the places below it that have the most of its memory; one may be within another
} Holder;

typedef struct Holders {
    PlaceFinder finder;
    Holder *holders; // what grew most comes first, and what shrank most last
    uint32_t count;
    uint32_t capacity;
} Holders;

// `before` is NULL for a single snapshot. Returns false if there is no memory. Either way, holders_release must follow.
bool holders_find(Holders *holders, PathTree *before, PathTree *after);
void holders_release(Holders *holders);

static inline int64_t holder_growth(const Holder *holder) {
    return holder->bytes[SIDE_AFTER] - holder->bytes[SIDE_BEFORE];
}

#endif
