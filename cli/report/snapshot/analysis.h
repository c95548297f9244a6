// Reads one snapshot or two, and works out all that a report says of them.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_ANALYSIS_H
#define TYCHO_CLI_REPORT_SNAPSHOT_ANALYSIS_H

#include "cli/report/input/input.h"
#include "cli/report/snapshot/sharing.h"

// Its parts point at each other, so it must not move.
typedef struct Analysis {
    bool is_comparison; // else SIDE_BEFORE is empty
    ObjectGraph graphs[SIDE_COUNT];
    uint32_t *group_of[SIDE_COUNT];
    PathTree trees[SIDE_COUNT];
    Groups groups;
    Holders holders;
    Sharing *sharings; // by holder
} Analysis;

// `before` may be NULL. Returns false after failing an input. Either way, analysis_release must follow.
bool analysis_create(Analysis *analysis, Input *before, Input *after);
void analysis_release(Analysis *analysis);

#endif
