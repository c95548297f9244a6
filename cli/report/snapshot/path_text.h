// Writes an object's path as a Lua programmer would: "APP.router.watchers[*] → upvalue job".
//
// Thread: one at a time.
// Invariant: whatever bytes the snapshot's names hold, a path is one line of printable text of bounded length.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_PATH_TEXT_H
#define TYCHO_CLI_REPORT_SNAPSHOT_PATH_TEXT_H

#include "cli/report/snapshot/path_tree.h"
#include "profiler/output/sink.h"

// One of several references that are alike.
typedef struct ReferenceExample {
    uint32_t owner;
    uint32_t reference;
} ReferenceExample;

void path_write(Sink *sink, const PathTree *tree, uint32_t object);

// Writes the path through `first`, with [*] for the keys in which that through `last` differs.
void path_write_alike(Sink *sink, const PathTree *tree, ReferenceExample first, ReferenceExample last);

#endif
