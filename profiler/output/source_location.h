// Writes where a function is, with its path relative to the working folder: "update game/world.lua:12".
//
// Thread: any.
#ifndef TYCHO_PROFILER_OUTPUT_SOURCE_LOCATION_H
#define TYCHO_PROFILER_OUTPUT_SOURCE_LOCATION_H

#include "tycho.h"

#include "profiler/output/save.h"
#include "profiler/output/text.h"

// Whether it is C code of either kind: a function that Lua called, or one that was found on the C stack.
static inline bool frame_is_c(const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_NATIVE || frame->kind == TYCHO_FRAME_MACHINE;
}

// Whether its url and lines are those of source code.
static inline bool frame_has_source(const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_LUA || (frame->kind == TYCHO_FRAME_MACHINE && frame->line > 0);
}

// The working folder, read once for a whole report.
typedef struct WorkingFolder {
    size_t length; // 0 if it is unknown or the root
    char path[SAVE_PATH_BYTES];
} WorkingFolder;

void working_folder_read(WorkingFolder *folder);

// Returns the end of `url` that leads to it from the working folder, or all of it.
const char *source_location_shorten(const WorkingFolder *folder, const char *url);

// Returns the end of `url` that leads to it from the top of its Git checkout, or else from the working folder.
const char *source_location_find_portable(const WorkingFolder *folder, const char *url);

// Returns what follows the last slash of a path. Other urls are returned whole.
const char *source_location_file_name(const char *url);

// ":12", or ":12:5" with the column, from 1, if a namesake begins on that line too. A `line` of 0 means where the
// function is defined.
Quantity source_location_format_line(const TychoFrame *frame, int32_t line);

// Writes "file:line" in that way. Without source it writes the library of a machine frame, and otherwise nothing.
void source_location_write(Sink *sink, const WorkingFolder *folder, const TychoFrame *frame, int32_t line);

// How many characters that takes.
size_t source_location_measure(const WorkingFolder *folder, const TychoFrame *frame, int32_t line);

// Writes the name, and after a space the location if there is one.
void source_location_write_frame(Sink *sink, const WorkingFolder *folder, const TychoFrame *frame, int32_t line);

// Writes a row of a printed stack: the frame at the line that it had reached, with C functions marked as built in.
// It starts with `indent` spaces, and leaves the line open.
void source_location_write_stack_row(Sink *sink, const WorkingFolder *folder, size_t indent, const TychoFrame *frame,
                                     int32_t line);

#endif
