// Adds up views of CPU profiles, from any states, into one that needs none of them. Its size depends on how many
// different stacks they have, and not on how many views there were.
//
// Thread: one at a time.
#ifndef TYCHO_PROFILER_FORMATS_VIEW_SUM_H
#define TYCHO_PROFILER_FORMATS_VIEW_SUM_H

#include "profiler/formats/view.h"

typedef struct ViewSum ViewSum;

// Returns NULL if there is no memory.
ViewSum *view_sum_create(void);
void view_sum_destroy(ViewSum *sum); // NULL is allowed

// These return false if there is no memory. After that the sum can only be destroyed.

bool view_sum_add(ViewSum *sum, const View *view);

// Adds CPU time under a child of the root that stands for no function, such as "(program)".
bool view_sum_add_special(ViewSum *sum, const char *name, int64_t ticks, int64_t nanoseconds);

// Fills in a view that has its kind, title, interval and times, and is otherwise zeroed. It borrows from the sum.
// Either way, call view_release.
bool view_sum_read(ViewSum *sum, View *view);

#endif
