// Gives each name of a zone its frame.
//
// Thread: the VM thread.
// Invariant: the names are bounded, so that zones named after data cannot fill the table that profiles share.
#ifndef TYCHO_PROFILER_TRACE_ZONE_NAMES_H
#define TYCHO_PROFILER_TRACE_ZONE_NAMES_H

#include "base/text_set.h"
#include "profiler/stacks/frame_table.h"

// An empty one is all zeros.
typedef struct ZoneNames {
    TextSet texts;
    size_t text_bytes;
    FrameId *frames; // by the number of the text
    uint32_t capacity;
} ZoneNames;

// Both give the frame of "(other zones)" for a name past the limits. The first gives FRAME_DROPPED if there is no
// memory, and the second for a name that the first has not added.
FrameId zone_names_add(ZoneNames *names, FrameTable *table, const char *name);
FrameId zone_names_find(const ZoneNames *names, FrameTable *table, const char *name);

void zone_names_clear(ZoneNames *names);

#endif
