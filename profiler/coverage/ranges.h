// Writes coverage as the DevTools protocol has it: for each function, ranges of its script's text, in UTF-16 units.
//
// Thread: any.
// Invariant: any two ranges of a script are apart, or one holds the other, and the inner one decides.
#ifndef TYCHO_PROFILER_COVERAGE_RANGES_H
#define TYCHO_PROFILER_COVERAGE_RANGES_H

#include "profiler/coverage/coverage.h"
#include "profiler/output/json.h"

typedef struct RangeRequest {
    bool has_counts; // otherwise a count is 0 or 1
    bool has_lines;  // otherwise a function is one range
    // Scripts are left out if nothing in them has run since `earlier`, unless they have a function from this one on.
    uint32_t first_new_function;
} RangeRequest;

// Writes an array of ScriptCoverage, with what has run between two readings. It may call the host for the scripts'
// text.
void coverage_write_ranges(Json *json, FrameTable *frames, const CoverageReading *earlier, const CoverageReading *later,
                           RangeRequest request);

#endif
