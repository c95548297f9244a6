// Streams the live heap as DevTools' .heapsnapshot.
//
// Thread: the VM thread, where the C API could be called. The sink must not use the state.
#ifndef TYCHO_PROFILER_HEAP_SNAPSHOT_H
#define TYCHO_PROFILER_HEAP_SNAPSHOT_H

#include "lua.h"

#include "profiler/output/json.h"
#include "vm/observe/heap_walk.h"

struct Graph;

// What an allocation timeline adds to a snapshot.
typedef struct SnapshotExtension {
    void *context;
    // Writes "samples", and before that, if there are stacks, "trace_function_infos" and "trace_tree".
    void (*write_sections)(void *context, Json *json, struct Graph *graph);
    uint32_t trace_function_count; // 0 if there are no stacks
    uint32_t (*find_trace_node)(void *context, const HeapCell *cell);
} SnapshotExtension;

// Writes ASCII, and does not flush. A lack of memory fails the sink with ENOMEM.
void snapshot_write(lua_State *L, Sink *sink);

// `extension` may be NULL.
void snapshot_write_extended(lua_State *L, Sink *sink, const SnapshotExtension *extension);

#endif
