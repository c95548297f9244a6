// Says where a function is, as briefly as stays clear: "update game/world.lua:12".
//
// Thread: any.
#ifndef TYCHO_PROFILER_OUTPUT_SOURCE_LOCATION_H
#define TYCHO_PROFILER_OUTPUT_SOURCE_LOCATION_H

#include "tycho.h"

#include "profiler/output/save.h"

// The working folder, read once for a whole report.
typedef struct Places {
    size_t folder_length; // 0 if it is unknown or the root
    char folder[SAVE_PATH_BYTES];
} Places;

void places_init(Places *places);

// Returns the end of `url` that leads to it from the working folder, or all of it.
const char *places_shorten(const Places *places, const char *url);

// Returns what follows the last slash of a path. Other urls are returned whole.
const char *places_file_name(const char *url);

// Writes "file:line", or nothing for a frame without source. A `line` of 0 means where the function is defined.
void places_write_place(Sink *sink, const Places *places, const TychoFrame *frame, int32_t line);

// How many characters that takes.
size_t places_measure_place(const Places *places, const TychoFrame *frame, int32_t line);

// Writes the name, and after a space the place if there is one.
void places_write_frame(Sink *sink, const Places *places, const TychoFrame *frame, int32_t line);

// Writes a row of a printed stack: the frame at the line that it had reached, with C functions marked as built in.
// It starts with `indent` spaces, and leaves the line open.
void places_write_stack_row(Sink *sink, const Places *places, size_t indent, const TychoFrame *frame, int32_t line);

#endif
