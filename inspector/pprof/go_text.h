// Writes the goroutine and block profiles as the text that Go gives for `debug=1` and `debug=2`.
//
// Thread: any.
#ifndef TYCHO_INSPECTOR_PPROF_GO_TEXT_H
#define TYCHO_INSPECTOR_PPROF_GO_TEXT_H

#include "profiler/formats/formats.h"

typedef enum {
    GO_TEXT_NONE,
    GO_TEXT_COUNTS,     // each stack under its count
    GO_TEXT_TRACEBACKS, // only for VIEW_COROUTINES. Go has one for each goroutine; here those that are alike share one
} GoTextLevel;

// The parts are of that kind, and their costs have stacks. There may be none.
void go_text_write(Sink *sink, ViewKind kind, GoTextLevel level, const PprofPart *parts, size_t part_count);

#endif
