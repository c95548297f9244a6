// Quotes lines of source in reports.
//
// Thread: any.
#ifndef TYCHO_PROFILER_FORMATS_SOURCE_EXCERPT_H
#define TYCHO_PROFILER_FORMATS_SOURCE_EXCERPT_H

#include "profiler/formats/view.h"

// Holds the file that was quoted last. Start it zeroed, but for `view`.
typedef struct SourceCache {
    const View *view;
    const char *url;
    char *text; // NULL if its source is not known
    size_t length;
} SourceCache;

// Returns where the line at `at` ends, and sets `*out_next` to where the next one starts. Lines end as in the lexer.
const char *source_find_line_end(const char *at, const char *end, const char **out_next);

// Writes `prefix` and then a line of the frame's source, trimmed and cut short; or nothing if that is not known.
void source_excerpt_write(Sink *sink, SourceCache *sources, const char *prefix, const TychoFrame *frame, int32_t line);

void source_cache_release(SourceCache *sources);

#endif
