// A state's coverage: the counts of its functions and lines, which outlast the code that they are about.
//
// Thread: the VM thread, without the profiler's lock, except where a function says otherwise.
// Invariants:
//   - All who use it share one set of counters, which nothing resets. So a user subtracts an earlier reading.
//   - Code that is loaded again from the same text adds to the same counts, and takes no more memory.
#ifndef TYCHO_PROFILER_COVERAGE_COVERAGE_H
#define TYCHO_PROFILER_COVERAGE_COVERAGE_H

#include "profiler/state/profiler.h"

typedef struct Coverage Coverage;

typedef enum { COVER_FILES, COVER_ALL_CHUNKS, COVERAGE_SCOPE_COUNT } CoverageScope;

// It never changes.
typedef struct CoveredFunction {
    const char *path; // with links followed; NULL if its chunk does not name a regular file
    uint64_t version; // coverage_hash_file of that file, or a hash of the chunk's text, as it was loaded
    ScriptId script;
    const char *name; // NULL if it has none
    bool has_namesake;
    bool shares_line;
    int32_t first_line; // 0 for a main chunk
    int32_t last_line;
    int32_t column;
    size_t first_count; // in a reading's `counts`: its calls, and then each of its lines
    uint32_t line_count;
    int32_t lines[]; // that have code, in rising order
} CoveredFunction;

typedef struct LoadedFunction {
    const CoveredFunction *function;
    uint64_t latest_load; // rises with each chunk
} LoadedFunction;

// A later reading has the same functions and counts at the same positions, and perhaps more after them.
typedef struct CoverageReading {
    Coverage *coverage;
    LoadedFunction *functions;
    uint32_t function_count;
    uint64_t *counts;
    size_t count_count;
    bool is_incomplete; // there was no memory to count some function
} CoverageReading;

// Counts the functions that exist, and those to come, until the matching close. Returns NULL if there is no memory.
Coverage *coverage_open(Profiler *profiler, CoverageScope scope);

// Closing the state ends every use.
void coverage_close(Coverage *coverage, CoverageScope scope);

// On any thread, while it is open. Returns false, leaving `out` zeroed, if there is no memory.
bool coverage_read(Coverage *coverage, CoverageReading *out);

// On any thread, even after the state has closed. A zeroed one needs none, but may have it.
void coverage_release_reading(CoverageReading *reading);

// On any thread. Returns 0 or an errno value, which is ENOENT if `path` is not a regular file.
int coverage_hash_file(const char *path, uint64_t *out_hash);

#endif
