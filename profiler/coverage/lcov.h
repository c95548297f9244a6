// LCOV's tracefile format: reads one, adds counts to it, and writes it.
//
// A record of Tycho's has the test name "tycho_" and then the version of its source file, so that counts are added only
// to those of the same text. Any other record is another tool's, and is written back as it was.
//
// Thread: one at a time.
#ifndef TYCHO_PROFILER_COVERAGE_LCOV_H
#define TYCHO_PROFILER_COVERAGE_LCOV_H

#include "base/text_set.h"
#include "profiler/coverage/coverage.h"
#include "profiler/output/sink.h"

typedef struct LcovRecord {
    const char *path;
    uint64_t version;
    bool is_left_out;
    bool has_new_counts; // from lcov_add
    struct LcovEntry *entries;
    uint32_t entry_count;
    uint32_t entry_capacity;
} LcovRecord;

// An empty one is all zeros.
typedef struct Lcov {
    SinkMemory others;
    TextSet texts;
    AddressMap record_numbers;
    LcovRecord *records;
    uint32_t record_count;
    uint32_t record_capacity;
    bool is_out_of_memory; // after which it must not be written
} Lcov;

// Returns false if the text is not in LCOV's format. An empty one is.
bool lcov_read(Lcov *lcov, const char *text, size_t length);

// Adds the functions that are in files. The format cannot hold a path with a line break, so those are left out.
void lcov_add(Lcov *lcov, const CoverageReading *reading);

// Sorts the records and their entries as it goes, so nothing may be added afterwards.
void lcov_write(Sink *sink, Lcov *lcov);

void lcov_release(Lcov *lcov);

#endif
