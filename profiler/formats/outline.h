// The trees that flame graphs and the text tree show: a view's calls with their recursion folded, and the same from the
// bottom up. Either may stand for two views that are compared.
//
// A call to a recursive function that is on the stack already continues at the node which that has. So `a b c b d`
// becomes `a b d`. A function is recursive if it calls itself, or if one stack has the same caller call it three times;
// a helper such as pcall, which merely comes twice, is left alone.
//
// Thread: any. It borrows from its views, which must outlive it.
// Invariants:
//   - Every edge is a call that was made, and the own weight of each function is what it is in the view. But a
//     comparison has the collector under the root, since it is chance which function a cycle interrupts.
//   - A node's total lacks only what went back to a node above it. `unfolded` has that too.
#ifndef TYCHO_PROFILER_FORMATS_OUTLINE_H
#define TYCHO_PROFILER_FORMATS_OUTLINE_H

#include "profiler/formats/view.h"

#define NO_FUNCTION UINT32_MAX

// What a view is compared with. CPU profiles are compared by their CPU time, since the rest depends on the machine's
// load.
typedef struct Baseline {
    const View *view;          // of the same kind
    const uint32_t *functions; // for each of its functions, the index of the same one in the newer view, or NO_FUNCTION
    double scale;              // its weights are multiplied by this, as to make a mean of several runs
    double newer_scale;        // likewise for the newer view; 0 stands for 1
    double sample_weight;      // what one sample weighs, which tells a change from noise; 0 if all was counted
    bool counts_runnable;      // waits for a processor count too, as when one side cannot tell them from CPU time
} Baseline;

enum { SIDE_NEWER, SIDE_OLDER, SIDE_COUNT };

// One of the two `weights`, scaled.
static inline double baseline_scale(const Baseline *baseline, const int64_t weights[static SIDE_COUNT], int side) {
    if (side == SIDE_OLDER) return (double)weights[side] * baseline->scale;
    return (double)weights[side] * (baseline->newer_scale > 0 ? baseline->newer_scale : 1);
}

// A node's weights in each view, before scaling.
typedef struct OutlineFigures {
    int64_t self[SIDE_COUNT];
    int64_t total[SIDE_COUNT];
    int64_t unfolded;         // of all the stacks that pass through the node; 0 in a comparison
    uint32_t recursion_depth; // the most times that one stack of the newer view does
} OutlineFigures;

typedef struct Outline {
    // Has nodes and functions, but no costs. The weights of its nodes are their widths. In a comparison these have no
    // unit, and are in proportion to the sum of the two sides.
    View tree;
    OutlineFigures *figures; // by node
    uint32_t node_capacity;
    uint32_t figure_capacity;
} Outline;

// These return false if there is no memory. Either way, call outline_release. `baseline` may be NULL.
bool outline_fold(Outline *outline, const View *view, const Baseline *baseline);

// The root's children are the functions, by their own weight, and a node's children are its callers. It leaves out
// the callers that have less than `smallest_share` of the whole, and those past this depth.
enum { TURNED_OVER_DEPTH = 64 };
bool outline_turn_over(Outline *outline, const Outline *folded, double smallest_share);

void outline_release(Outline *outline);

// Continues a line about a node with where it was called from and what was folded, if there is any of that to say.
void outline_write_remarks(Sink *sink, const Outline *outline, uint32_t node);

#endif
