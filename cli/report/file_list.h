// The files that the command is to read: those that it was given, and the profiles in the folders that it was given.
//
// Thread: one at a time.
#ifndef TYCHO_CLI_REPORT_FILE_LIST_H
#define TYCHO_CLI_REPORT_FILE_LIST_H

#include "cli/report/input/failure.h"

#include <stdint.h>

typedef struct ListedFile {
    char *path;
    uint32_t side; // of a comparison; else 0
    uint32_t rank; // these two give the order
    uint32_t number;
} ListedFile;

// Start it zeroed, but for `output`.
typedef struct FileList {
    const char *output; // is passed over in a folder, where it would be left from the last time; may be NULL
    ListedFile *files;
    uint32_t count;
    uint32_t capacity;
} FileList;

// Adds a file, or the files in a folder and below that are named like profiles. Returns false after setting `failure`.
bool file_list_add(FileList *list, const char *path, uint32_t side, Failure *failure);

// Puts first the formats that say most of a function, so that the others can be matched to them.
void file_list_sort(FileList *list);

void file_list_release(FileList *list);

#endif
