// Finds the references that came or went between two snapshots of one state, where an object keeps its id.
//
// Paths avoid those references. Otherwise a local that held a large table just as one snapshot was taken would make
// that table seem to shrink in one place and grow in another.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_PAIRING_H
#define TYCHO_CLI_REPORT_SNAPSHOT_PAIRING_H

#include "cli/report/snapshot/groups.h"

// For each reference of each side: whether its target is in both snapshots, while it is only in this one.
// Both arrays are NULL if the ids show that the snapshots are of different states.
typedef struct Pairing {
    bool *is_passing[SIDE_COUNT];
} Pairing;

// Returns false if there is no memory. Either way, pairing_release must follow.
bool pairing_find(const ObjectGraph *before, const ObjectGraph *after, Pairing *out);
void pairing_release(Pairing *pairing);

#endif
