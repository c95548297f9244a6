// Finds how much of its memory each holder retains, which is what letting go of it would free, and who else holds the
// rest. It looks at the later snapshot of two.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_SHARING_H
#define TYCHO_CLI_REPORT_SNAPSHOT_SHARING_H

#include "cli/report/snapshot/holders.h"
#include "cli/report/snapshot/path_text.h"

// References from outside a holder that are alike.
typedef struct Sharer {
    uint64_t bytes; // that they lead to; 0 if there are none
    ReferenceExample first;
    ReferenceExample last;
} Sharer;

typedef struct Sharing {
    int64_t retained_bytes;
    Sharer sharer; // that leads to the most
} Sharing;

// Returns one for each holder, in memory that the caller frees; or NULL if there is none.
Sharing *sharing_find(const Holders *holders, const Dominators *dominators);

#endif
