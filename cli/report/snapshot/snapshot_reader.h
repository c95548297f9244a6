// Reads a .heapsnapshot, by the layout that its own header gives: Tycho's of any release, or V8's.
//
// Thread: one at a time.
// Invariant: memory grows with what has been read, not with what the header claims.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_SNAPSHOT_READER_H
#define TYCHO_CLI_REPORT_SNAPSHOT_SNAPSHOT_READER_H

#include "cli/report/input/input.h"
#include "cli/report/snapshot/object_graph.h"

// Returns false after failing the input. Either way, object_graph_release must follow.
bool snapshot_read(Input *input, ObjectGraph *out_graph);

#endif
