// What the readers of each format share. Each adds a file's stacks to the profile's sum, and describes it in the view.
//
// Thread: one at a time.
// Invariant: a reader need not check the sum, which remembers its first failure.
#ifndef TYCHO_CLI_REPORT_READERS_READING_H
#define TYCHO_CLI_REPORT_READERS_READING_H

#include "cli/report/readers/saved_profile.h"

// Larger lines, times and counts than these mean damage. They leave room to add and to change units.
#define LARGEST_LINE (INT32_MAX - 1)
#define LARGEST_VALUE (INT64_C(1) << 60)
#define LARGEST_MICROSECONDS (LARGEST_VALUE >> 10)

typedef struct Reading {
    Input *input;
    const ReadingHints *hints;
    SavedProfile *profile;
    ViewSum *sum;
    TextSet texts;
} Reading;

// These return false after failing the input.
bool devtools_read(Reading *reading);
bool pprof_read(Reading *reading);
bool folded_read(Reading *reading);

bool reading_fail_unknown_format(Reading *reading);

// Returns a copy that lasts as long as the reading, with any zeros made unprintable; or "" after failing the input.
const char *reading_keep_text(Reading *reading, const char *bytes, size_t length);

// The kind of a frame that has no source: a C function, or one such as "(program)".
TychoFrameKind reading_kind_of_name(const char *name);

// The memory with this name, or else Lua's.
TychoMemoryKind reading_find_memory(const char *name);

// A cost of `ticks` samples in `frame`, for formats that do not tell CPU time from the rest.
ViewCost reading_cost_of_time(const TychoFrame *frame, int64_t ticks, int64_t nanoseconds);

// A heap profile that has both live and allocated bytes shows what the user wants, and otherwise `stored`.
ViewKind reading_choose_kind(const Reading *reading, ViewKind stored);

// Takes ":12" or ":12:5" off the end of a text, and puts it in the frame. Returns the length of the rest.
size_t reading_take_position(const char *text, size_t length, TychoFrame *frame);

// Makes room for one more item in an array, and returns it; or returns NULL after failing the input.
void *reading_grow(Reading *reading, void *items, uint32_t count, uint32_t *capacity, size_t item_bytes);

// An array that starts zeroed and grows with LIST_ADD, which returns false after failing the input.
#define LIST_OF(Type)      \
    struct {               \
        Type *items;       \
        uint32_t count;    \
        uint32_t capacity; \
    }

#define LIST_ADD(reading, list, ...)                                                                           \
    __extension__({                                                                                            \
        void *grown =                                                                                          \
            reading_grow(reading, (void *)(list).items, (list).count, &(list).capacity, sizeof *(list).items); \
        if (grown != NULL) {                                                                                   \
            (list).items = (__typeof__((list).items))grown;                                                    \
            (list).items[(list).count] = __VA_ARGS__;                                                          \
            (list).count++;                                                                                    \
        }                                                                                                      \
        grown != NULL;                                                                                         \
    })

#endif
