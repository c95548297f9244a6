// Adds up stacks, or whole views, of any kind and from any states or files, into a view that needs none of them. Its
// size depends on how many different stacks it was given, and not on how often. Each call takes constant time, but for
// the length of its texts or the size of its view.
//
// Thread: one at a time.
// Invariant: it copies all that it is given.
#ifndef TYCHO_PROFILER_FORMATS_VIEW_SUM_H
#define TYCHO_PROFILER_FORMATS_VIEW_SUM_H

#include "profiler/formats/view.h"

typedef struct ViewSum ViewSum;

// Returns NULL if there is no memory.
ViewSum *view_sum_create(void);
void view_sum_destroy(ViewSum *sum); // NULL is allowed

// The rest fail by returning false or SUM_FAILED, and fail again if they are given SUM_FAILED. After that the sum can
// only be destroyed, or asked why: ENOMEM, or ERANGE for a negative value or a total over 2^60.
#define SUM_FAILED UINT32_MAX
int view_sum_error(const ViewSum *sum);

typedef uint32_t SumFrame;
typedef uint32_t SumStack;
enum { SUM_EMPTY_STACK }; // the root

// Frames are the same if their kind, name, url, qualifier, line, column and library's path are. `id` and `script_id`
// are not read.
SumFrame view_sum_add_frame(ViewSum *sum, const TychoFrame *given);

typedef struct SumCall {
    SumFrame frame;
    int32_t line;         // that it has reached, or 0 if that is not known
    int32_t calling_line; // only to give each line of the caller a node of its own, as `split_by_calling_line` does
} SumCall;

// Returns the stack that is `caller` with one more call at its inner end.
SumStack view_sum_push(ViewSum *sum, SumStack caller, SumCall call);

// The index that a stack's node will have in the view.
uint32_t view_sum_find_node(const ViewSum *sum, SumStack stack);

// Reads the cost's `values` and `tag`. Its `line`, `caller_line` and `memory` come from the stack where they are 0.
bool view_sum_add_cost(ViewSum *sum, SumStack stack, const ViewCost *cost);

// `site->frame` is not read.
bool view_sum_add_cache_site(ViewSum *sum, SumFrame frame, const TychoCacheSite *site);

// Adds the view's costs and cache sites, and its counts of samples and of what was dropped or lost.
bool view_sum_add(ViewSum *sum, const View *view);

// Adds CPU time under a child of the root that stands for no function, such as "(program)".
bool view_sum_add_special(ViewSum *sum, const char *name, int64_t ticks, int64_t nanoseconds);

// Fills in a view that has its kind, title, interval and times, and is otherwise zeroed. The counts of the views that
// were added are added to its own. It borrows from the sum until that is next added to or read. Either way, call
// view_release.
bool view_sum_read(ViewSum *sum, View *view);

#endif
