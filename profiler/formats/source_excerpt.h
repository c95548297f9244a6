// Quotes lines of source in reports.
//
// Thread: any.
#ifndef TYCHO_PROFILER_FORMATS_SOURCE_EXCERPT_H
#define TYCHO_PROFILER_FORMATS_SOURCE_EXCERPT_H

#include "profiler/output/sink.h"
#include "profiler/stacks/frame_table.h"

// Holds the script that was quoted last. Start it zeroed, but for `frames`.
typedef struct SourceCache {
    FrameTable *frames;
    ScriptId script;
    char *text; // NULL if the script's source is not known
    size_t length;
} SourceCache;

// Writes `prefix` and then a line of the frame's script, trimmed and cut short; or nothing if that is not known.
void source_excerpt_write(Sink *sink, SourceCache *sources, const char *prefix, const TychoFrame *frame, int32_t line);

void source_cache_release(SourceCache *sources);

#endif
