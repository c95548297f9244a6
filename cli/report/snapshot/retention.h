// Applies DevTools' rules for what retains what, so that sizes agree with those that it shows.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_RETENTION_H
#define TYCHO_CLI_REPORT_SNAPSHOT_RETENTION_H

#include "cli/report/snapshot/object_graph.h"

// Afterwards:
//   - the VM's own objects that serve one owner, such as a closure's upvalue cells, count in that owner's size;
//   - every reference that retains nothing is REFERENCE_WEAK;
//   - the root reaches every object without those.
// Returns false if there is no memory.
bool retention_apply(ObjectGraph *graph);

#endif
