// Reads a profile of any kind from a file, whose format it knows by the content.
//
// Thread: one at a time.
// Invariant: a file is taken whole or refused. Time and memory are in line with its unpacked size.
#ifndef TYCHO_CLI_REPORT_READERS_SAVED_PROFILE_H
#define TYCHO_CLI_REPORT_READERS_SAVED_PROFILE_H

#include "cli/report/input/input.h"
#include "profiler/formats/view_sum.h"

#define NO_KIND VIEW_KIND_COUNT

// What to take a file for where it leaves a choice.
typedef struct ReadingHints {
    ViewKind wanted_kind;  // the user's word, or NO_KIND
    ViewKind others_kind;  // of the files read so far, or NO_KIND
    int64_t sample_weight; // of those, or 0
} ReadingHints;

enum { TITLE_BYTES = 256 };

typedef struct SavedProfile {
    View view;
    int64_t sample_weight; // about what one sample adds to the weight; 0 if all was counted
    bool has_assumed_kind; // the file has bare counts, which were taken to be like the others
    bool lacks_cpu_time;   // a CPU profile in a format that does not tell it from waits for a processor
    const char *doubt;     // a constant text for the summary, on what the figures may not mean; or NULL

    uint32_t *timeline; // the node of each CPU sample, in their order; NULL if the file does not tell
    uint32_t timeline_count;

    ViewSum *sum; // which the view borrows from
    char title[TITLE_BYTES];
} SavedProfile;

// Whether an unread input is a heap snapshot, which is no profile.
bool saved_profile_is_snapshot(const Input *input);

// Returns false after failing the input. Either way, call saved_profile_release. The profile must not be moved.
bool saved_profile_read(SavedProfile *profile, Input *input, const ReadingHints *hints);
void saved_profile_release(SavedProfile *profile);

// The kind with this name, or NO_KIND.
ViewKind saved_profile_find_kind(const char *name, size_t length);

#endif
