// A profile of any kind in the one shape that every format reads, so that each format is written once.
//
// Thread: any. It borrows from its profile, which must outlive it.
// Invariants:
//   - `nodes[0]` is the root, and a parent comes before its children. So 0 also stands for "no child" or "no sibling".
//   - Siblings come heaviest first.
//   - A node's costs add up to its own weight. Each function appears once in `functions`.
#ifndef TYCHO_PROFILER_FORMATS_VIEW_H
#define TYCHO_PROFILER_FORMATS_VIEW_H

#include "tycho.h"

#include "base/text_set.h"
#include "profiler/output/text.h"
#include "profiler/stacks/frame_table.h"

typedef enum {
    VIEW_CPU,
    VIEW_LIVE_HEAP,
    VIEW_ALLOCATED_HEAP,
    VIEW_PEAK_HEAP,  // its live values are those of the moment when the heap was largest
    VIEW_WAIT,       // the time that coroutines spent suspended
    VIEW_COROUTINES, // how many are suspended now
    VIEW_SAMPLES,    // counts of no known unit, as in a CPU profile's folded stacks
    VIEW_KIND_COUNT
} ViewKind;

enum { MEMORY_KIND_COUNT = TYCHO_MEMORY_EXTERNAL + 1 };

// What a cost's values mean, in the order of pprof's sample types.
enum { VALUE_TICKS, VALUE_CPU_NANOSECONDS, VALUE_WALL_NANOSECONDS };
enum { VALUE_ALLOCATED_OBJECTS, VALUE_ALLOCATED_BYTES, VALUE_LIVE_OBJECTS, VALUE_LIVE_BYTES, VALUE_COUNT };
enum { VALUE_WAITS, VALUE_WAIT_NANOSECONDS };
enum { VALUE_COROUTINES };
enum { VALUE_SAMPLES };

typedef enum { UNIT_NANOSECONDS, UNIT_BYTES, UNIT_COUNT } ViewUnit;

typedef struct ViewKindInfo {
    const char *name;  // as files have it: "cpu", "live", "allocated", "peak", "wait", "coroutines", "samples"
    const char *title; // "CPU profile"
    ViewUnit unit;     // of its weight
    int weight;        // which of a cost's values that is
    int value_count;
} ViewKindInfo;

extern const ViewKindInfo view_kinds[VIEW_KIND_COUNT];

// As files have them: "lua", "native", "external"; and by TychoFrameKind, "lua", "c", "special", "machine".
extern const char *const view_memory_names[MEMORY_KIND_COUNT];
extern const char *const view_frame_kind_names[TYCHO_FRAME_MACHINE + 1];

// A weight is the value that reports sort by: nanoseconds of wall time or of waiting, bytes, or coroutines.
typedef struct ViewFunction {
    const TychoFrame *frame;
    int64_t self;
    int64_t total; // a recursive function counts once in each stack
} ViewFunction;

typedef struct ViewNode {
    uint32_t id; // in the profile
    uint32_t parent;
    uint32_t first_child;
    uint32_t next_sibling;
    uint32_t function;
    int32_t calling_line; // in the parent, or 0
    int64_t self;
    int64_t total;
} ViewNode;

// The part of a node's own cost that belongs to one line, or to no line.
typedef struct ViewCost {
    uint32_t node;
    int32_t line;
    int32_t caller_line; // of the cost of C code: the line that its nearest Lua caller was at; else 0
    TychoMemoryKind memory;
    int64_t values[VALUE_COUNT];
    const TychoStack *stack; // the node and its callers but the root, with their lines (0 if unknown); may be NULL
    const char *tag;         // NULL or "" if it has none
} ViewCost;

typedef struct View {
    ViewKind kind;
    const char *title;
    const char *note; // ends the summary; may be NULL
    StateTitle state; // whose it is, or empty
    int64_t interval; // between samples, in nanoseconds or bytes; 1 if all was counted, and 0 if it is not known
    int64_t start_unix_nanoseconds;
    int64_t duration_nanoseconds;
    uint64_t sample_count;            // of a CPU profile
    uint64_t dropped_count;           // samples whose stack was lost
    uint64_t lost_count;              // heap samples that count as freed for lack of memory
    const TychoHeapSummary *unmarked; // of a live heap that may include garbage; else NULL
    const TextSet *other_files;       // the urls of more scripts that were not sampled; may be NULL
    FrameTable *frames;               // for source text, and the scripts that were not sampled; may be NULL
    bool reads_files;                 // without `frames`, source text comes from the files that the frames name

    // The recording, for the order of its samples in DevTools' formats. Without it they are made up from the costs.
    const TychoCpuProfile *cpu_profile;
    const TychoHeapProfile *heap_profile;

    const TychoCacheSite *cache_sites;
    size_t cache_site_count;
    uint64_t dropped_event_count; // reports from inline caches

    ViewNode *nodes;
    ViewFunction *functions;
    ViewCost *costs; // by node
    uint32_t node_count;
    uint32_t function_count;
    size_t cost_count;
    uint32_t max_depth; // the root is at depth 0
    int64_t memory_weights[MEMORY_KIND_COUNT];
} View;

// These return false if there is no memory. Either way, call view_release.
bool view_of_cpu_profile(View *view, const TychoCpuProfile *profile);
bool view_of_heap_profile(View *view, const TychoHeapProfile *profile);
void view_release(View *view);

// For those and their like: makes room for the nodes and at most `cost_count` costs. Then add every node in order, with
// its `id`, `parent` and `calling_line` set, and its costs after it. view_finish links and sums them.
bool view_reserve(View *view, uint32_t node_count, size_t cost_count, uint32_t highest_frame_id);
void view_add_node(View *view, ViewNode node, const TychoFrame *frame);
void view_add_cost(View *view, ViewCost cost);
bool view_finish(View *view);

// The part of view_finish that needs only the nodes: it sums their totals, links them and finds `max_depth`.
bool view_link_nodes(View *view);

static inline const TychoFrame *view_frame(const View *view, uint32_t node) {
    return view->functions[view->nodes[node].function].frame;
}

// These go by the name, which is all that a saved profile has. An idle frame is time in which the program did not run.
bool view_frame_is_idle(const TychoFrame *frame);
bool view_frame_is_collector(const TychoFrame *frame);

static inline bool view_is_heap(const View *view) {
    return view_kinds[view->kind].unit == UNIT_BYTES;
}

// Whether any of its weight is native or external memory.
static inline bool view_has_other_memory(const View *view) {
    return view->memory_weights[TYCHO_MEMORY_NATIVE] > 0 || view->memory_weights[TYCHO_MEMORY_EXTERNAL] > 0;
}

// The node of the Lua function that called the node of some C code, perhaps through more C code; or 0.
uint32_t view_find_lua_caller(const View *view, uint32_t node);

int64_t view_weight(const View *view, const ViewCost *cost);
int64_t view_total_value(const View *view, int value); // of all its costs
Quantity view_format_weight(const View *view, int64_t weight);

// A walk over the nodes, each before its children, that needs no stack. Start it zeroed, at the root.
typedef struct ViewWalk {
    uint32_t node;
    uint32_t depth;
} ViewWalk;

// Moves to the next node, past the present one's children unless `descends`. Returns false at the end.
bool view_walk_next(const View *view, ViewWalk *walk, bool descends);

// Calls `visit` as it enters each node, the root too, and again as it leaves, after the node's children.
typedef void (*ViewVisitor)(void *context, uint32_t node, bool is_entering);
void view_visit(const View *view, ViewVisitor visit, void *context);

// A walk from a cost out through its callers, with the line that each had reached, or 0.
typedef struct ViewPlace {
    uint32_t node;
    int32_t line;
    int32_t lua_line; // still to be given to the nearest Lua caller
    const TychoStack *stack;
} ViewPlace;

static inline ViewPlace view_place_of_cost(const ViewCost *cost) {
    return (ViewPlace){cost->node, cost->line, cost->caller_line, cost->stack};
}

// Returns false instead of moving to the root.
bool view_move_to_caller(const View *view, ViewPlace *place);

// Whether it has the frames of a native recording.
bool view_has_machine_frames(const View *view);

// Says, without a line's end, what stands in for the mark in a profile with `may_include_garbage`.
void view_write_unmarked_note(Sink *sink, const TychoHeapSummary *summary);

// Writes one line, without its end, on what was recorded: "CPU profile: 1.52 s, 1520 samples, one every 1.00 ms".
void view_write_summary(Sink *sink, const View *view);

#endif
