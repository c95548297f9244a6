// Sums up a traced frame for the text report: as a tree in which repeated siblings share a row, and by function.
//
// Thread: any.
// Invariant: each entry is in exactly one row of the tree, whose parent holds the entry's caller.
#ifndef TYCHO_PROFILER_TRACE_FOLDING_H
#define TYCHO_PROFILER_TRACE_FOLDING_H

#include "tycho.h"

typedef struct Member {
    const TychoTraceEntry *entry;
} Member;

// The calls of one function from the calls of the parent row.
typedef struct FoldedRow {
    const Member *members; // in the order that they began
    uint32_t member_count;
    uint32_t call_count; // without the later parts of zones
    uint32_t parent;
    uint32_t first_child; // the children follow one another, in the order that they began
    uint32_t child_count;
    int64_t total_nanoseconds;
    int64_t slowest_nanoseconds;
} FoldedRow;

typedef struct FunctionTotal {
    const TychoFrame *function;
    uint32_t call_count;
    int64_t total_nanoseconds; // time inside a recursive call counts once
    int64_t own_nanoseconds;
} FunctionTotal;

typedef struct Folding {
    const TychoTracedFrame *frame;
    FoldedRow *rows; // the first stands for the frame, and has no members
    uint32_t row_count;
    FunctionTotal *functions; // by falling total
    uint32_t function_count;

    Member *members;
    uint32_t member_count;
    uint32_t *ends;              // for each entry, the first one after it that is not inside it
    uint32_t *first_annotations; // for each entry, and one more
} Folding;

// A call that is far slower than its siblings gets a row of its own. So does one of a few that have annotations, if it
// took `shortest_nanoseconds`. Returns false if there is no memory. Either way, call folding_release.
bool folding_init(Folding *folding, const TychoTracedFrame *frame, double shortest_nanoseconds);
void folding_release(Folding *folding);

// Returns how many annotations an entry has, and the first of them.
uint32_t folding_find_annotations(const Folding *folding, const TychoTraceEntry *entry,
                                  const TychoTraceAnnotation **out_first);

#endif
