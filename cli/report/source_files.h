// Knows a source file again under another path: from another checkout, or as another format shortens it.
//
// Thread: one at a time.
// Invariant: different paths of one call never get the same file.
#ifndef TYCHO_CLI_REPORT_SOURCE_FILES_H
#define TYCHO_CLI_REPORT_SOURCE_FILES_H

#include "profiler/formats/view.h"

typedef enum {
    MATCH_SAME_ROOT, // a relative path is the absolute one that ends in it
    MATCH_ANY_ROOT   // a path is the one with its file name that shares the most folders above that
} PathMatching;

// Start it zeroed.
typedef struct SourceFiles {
    TextSet paths; // by file, as each was first seen
    struct SourceFile *files;
    uint32_t capacity;
    AddressMap latest_by_name;
    uint32_t call_count;
} SourceFiles;

// Finds the file for each of `paths`, and adds those that are new. Returns their numbers for the caller to free, or
// NULL if there is no memory.
uint32_t *source_files_match(SourceFiles *files, const TextSet *paths, PathMatching matching);

// Likewise for the url of each of a view's functions.
uint32_t *source_files_match_view(SourceFiles *files, const View *view, PathMatching matching);

void source_files_release(SourceFiles *files);

// How many steps, the file's name and folders, two paths share at their ends.
uint32_t source_files_count_common_steps(const char *left, const char *right);

#endif
