// Views of wait profiles, and their text report.
//
// Thread: any.
#ifndef TYCHO_PROFILER_FORMATS_WAIT_FORMATS_H
#define TYCHO_PROFILER_FORMATS_WAIT_FORMATS_H

#include "profiler/formats/view.h"

// `kind` is VIEW_WAIT, or VIEW_COROUTINES to count the unfinished waits. Returns false if there is no memory. Either
// way, call view_release.
bool view_of_wait_profile(View *view, const TychoWaitProfile *profile, ViewKind kind);

// Nearly every stack ends in the same few functions, such as `await` and `sleep`, which wait only because their callers
// ask them to. Returns for each of the view's functions whether it is such a helper, for the caller to free; or NULL.
bool *wait_helpers_find(const View *view);

// The node that a wait at `leaf` is charged to: the innermost Lua function outside the helpers, if there is one.
uint32_t wait_helpers_skip(const View *view, const bool *are_helpers, uint32_t leaf);

// The text of --wait-top, with `count` rows in each table. It suits VIEW_COROUTINES too.
void wait_report_write(Sink *sink, const View *view, size_t count);

#endif
