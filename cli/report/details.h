// Finds the function or the source file that the user asks about in a view, and writes its part of the report.
//
// Thread: any.
// Invariant: these return false after setting `failure`.
#ifndef TYCHO_CLI_REPORT_DETAILS_H
#define TYCHO_CLI_REPORT_DETAILS_H

#include "cli/report/input/failure.h"
#include "profiler/formats/view.h"

// `wanted` is "World:update" or "update", "world.lua:12", or both with a space between. Every function that fits is
// shown, the heaviest first, up to `rows` of them.
bool details_write_function(Sink *sink, const View *view, const char *wanted, size_t rows, Failure *failure);

// The file may be in another checkout than the profile's.
bool details_write_source(Sink *sink, const View *view, const char *path, Failure *failure);

#endif
