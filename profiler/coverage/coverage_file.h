// The file that coverage is added to, by any number of states and processes.
//
// Thread: any.
// Invariants:
//   - Writers take turns under a lock on the file, and each replaces it whole. A reader never sees half of one.
//   - Counts add up for as long as their source file stays the same. Those of a file that has changed or gone are
//     dropped, since their lines mean nothing any more.
//   - A file that is not in LCOV's format is never written. A device or a pipe gets the one state's counts.
#ifndef TYCHO_PROFILER_COVERAGE_COVERAGE_FILE_H
#define TYCHO_PROFILER_COVERAGE_COVERAGE_FILE_H

#include "base/printf_format.h"
#include "profiler/coverage/coverage.h"

typedef struct CoverageListener {
    PRINTF_FORMAT(1, 2) void (*complain)(const char *format, ...);
    void (*note_progress)(void); // another writer has had its turn; may be NULL
} CoverageListener;

// These return 0, or an errno value, having complained. `path` is as for save_file.
int coverage_file_check(const char *path, const CoverageListener *listener);
int coverage_file_add(const char *path, const CoverageReading *reading, const CoverageListener *listener);

#endif
