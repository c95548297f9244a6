// tycho-report's answers for heap snapshots: who holds the memory, and what grew.
//
// Thread: one at a time.
// Invariant: a function that returns false has failed an input, and has written nothing.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_SNAPSHOT_REPORT_H
#define TYCHO_CLI_REPORT_SNAPSHOT_SNAPSHOT_REPORT_H

#include "cli/report/input/input.h"
#include "cli/report/input/terminal.h"

typedef struct SnapshotReportOptions {
    size_t rows; // of each table
    const Colors *colors;
} SnapshotReportOptions;

// The inputs are open and unread.
bool snapshot_report_write(Sink *sink, Input *input, const SnapshotReportOptions *options);

// `*out_growth_percent` is that of the whole heap; it is negative if the heap shrank.
bool snapshot_report_compare(Sink *sink, Input *before, Input *after, const SnapshotReportOptions *options,
                             double *out_growth_percent);

#endif
