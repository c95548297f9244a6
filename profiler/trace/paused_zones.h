// The zones of suspended coroutines, which open again when those resume, in whichever frame that is.
//
// Thread: the VM thread.
// Invariant: its size is bounded. Nothing reports a coroutine that is never resumed, so a full list is emptied.
#ifndef TYCHO_PROFILER_TRACE_PAUSED_ZONES_H
#define TYCHO_PROFILER_TRACE_PAUSED_ZONES_H

#include "base/address_map.h"
#include "profiler/stacks/frame_table.h"

// One opening of a zone. In a search, a field that is 0 matches any.
typedef struct Zone {
    FrameId name;
    uint32_t serial;
} Zone;

typedef struct PausedZone {
    Zone zone;
    uint32_t height; // of the call that it is in
    uint32_t outer;  // the number of the zone around it, or of the next unused one; or 0
} PausedZone;

// An empty one is all zeros.
typedef struct PausedZones {
    AddressMap innermost; // by coroutine
    PausedZone *zones;    // numbered from 1
    uint32_t count;
    uint32_t capacity;
    uint32_t first_unused;
} PausedZones;

void paused_zones_clear(PausedZones *paused);

// Adds a zone inside those that `thread` has. If there is no room, it returns false and `thread` has none.
bool paused_zones_add(PausedZones *paused, const lua_State *thread, Zone zone, uint32_t height);

void paused_zones_forget(PausedZones *paused, const lua_State *thread);

// These go through the zones of `thread`, and return NULL at the end.
const PausedZone *paused_zones_innermost(const PausedZones *paused, const lua_State *thread);
const PausedZone *paused_zones_outer(const PausedZones *paused, const PausedZone *zone);

#endif
