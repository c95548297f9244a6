// Lists the live objects for a snapshot, with their sizes, and with ids that they keep from one snapshot to the next.
//
// Thread: the VM thread, between heap_walk_begin and heap_walk_end.
// Invariants:
//   - Ids are odd, rise, and are never reused within a state.
//   - Keeping them costs the running program nothing. The state keeps the last census, which maps addresses to ids, and
//     that census sets each object's "known" bit. A new object at a reused address has the bit clear, so it gets a new
//     id.
#ifndef TYCHO_PROFILER_HEAP_CENSUS_H
#define TYCHO_PROFILER_HEAP_CENSUS_H

#include "profiler/heap/cell_set.h"
#include "profiler/state/profiler.h"

// The ids below this are left for nodes that are not objects.
enum { FIRST_OBJECT_ID = 5 };

typedef struct Census {
    const CellSet *objects; // the state's, until its next census
    const uint32_t *ids;    // likewise; by an object's number
    uint32_t *sizes;        // by an object's number, with its blocks and external memory; they stop at UINT32_MAX
    CellSet strings;        // a second numbering, of those objects alone
    uint32_t vm_bytes;      // in the blocks that no object owns
} Census;

// Returns 0, or else ENOMEM or EOVERFLOW, and then the ids of the last census are kept. Either way, census_release must
// follow.
int census_take(Profiler *profiler, lua_State *L, Census *census);
void census_release(Census *census);

// These two do nothing unless the state has had a census. The first returns the lowest of `count` ids in a row that no
// census will give by itself, or 0 if too few are left.
uint32_t census_set_ids_aside(Profiler *profiler, uint32_t count);

// `source` returns one of those for an object that has no id yet, or 0 for it to get a new one. It may be NULL.
typedef uint32_t (*IdSource)(void *context, const HeapCell *cell);
void census_set_id_source(Profiler *profiler, IdSource source, void *context);

#endif
