// Writes CPU and heap profiles in each of their formats. Tycho_SaveCpuProfile and Tycho_SaveHeapProfile pick among
// these by a file's extension.
//
// Thread: any.
// Invariant: a writer that runs out of memory fails its sink with ENOMEM. None flushes.
#ifndef TYCHO_PROFILER_FORMATS_FORMATS_H
#define TYCHO_PROFILER_FORMATS_FORMATS_H

#include "profiler/formats/view.h"
#include "profiler/output/json.h"
#include "profiler/output/save.h"
#include "profiler/output/stream.h"

// DevTools' .cpuprofile and .heapprofile, each as one JSON value, which is also the protocol's `profile`.
void devtools_write_cpu_profile(Json *json, const TychoCpuProfile *profile);
void devtools_write_heap_profile(Json *json, const TychoHeapProfile *profile);

// One state's share of a pprof profile.
typedef struct PprofPart {
    const View *view;
    const char *label; // the value of its samples' "state" label, or NULL for none
} PprofPart;

typedef enum {
    PPROF_WITH_WAITING,   // for files: samples, cpu and wall
    PPROF_WITHOUT_WAITING // for collectors, which expect samples and cpu alone
} PprofWaiting;

// Merges at least one part, all of one kind. `waiting` matters only to CPU profiles.
void pprof_write(Sink *sink, const PprofPart *parts, size_t part_count, PprofWaiting waiting);

// A profile with no samples, in the types of Go's goroutine profile or of its block and mutex profiles.
typedef enum { PPROF_GOROUTINES, PPROF_CONTENTION } PprofEmptyKind;
void pprof_write_empty(Sink *sink, PprofEmptyKind kind);

// One line for each stack, with its samples or bytes, as flame graph tools read them.
void folded_write(Sink *sink, const View *view);

void flame_graph_write(Sink *sink, const View *view);

// The text of --cpu-top: the `count` hottest functions and lines, and the hot lines whose inline caches gave up.
void top_write_cpu(Sink *sink, const View *view, size_t count);

// The text of --heap-top, from the view of `profile`. `options` has its defaults filled in, and its dumper is not used.
void allocation_report_write(Sink *sink, const View *view, const TychoHeapProfile *profile,
                             const TychoAllocationReportOptions *options);

// The part of it that ranks lines, each with the C functions that it calls. It starts with a blank line.
void top_write_heap_lines(Sink *sink, const View *view, const TychoAllocationReportOptions *options);

// Writes a size as `options` has it shown, right-aligned in `width` characters.
void allocation_report_write_size(Sink *sink, const TychoAllocationReportOptions *options, uint64_t bytes,
                                  size_t width);

// Further parts of a .txt file. Each starts with a blank line.
void top_write_functions(Sink *sink, const View *view, size_t count);
void top_write_tree(Sink *sink, const View *view);

#endif
