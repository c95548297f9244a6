// Writes a view in each of its formats, and as text.
//
// Thread: any.
// Invariant: a writer that runs out of memory fails its sink with ENOMEM. None flushes.
#ifndef TYCHO_PROFILER_FORMATS_FORMATS_H
#define TYCHO_PROFILER_FORMATS_FORMATS_H

#include "profiler/formats/outline.h"
#include "profiler/formats/view.h"
#include "profiler/output/json.h"
#include "profiler/output/save.h"
#include "profiler/output/stream.h"

typedef enum { FORMAT_DEVTOOLS, FORMAT_PPROF, FORMAT_FOLDED, FORMAT_SVG, FORMAT_TEXT } Format;

// By the path's extension. Any that is not known means DevTools' format.
Format format_of_path(const char *path);

void format_write(Sink *sink, const View *view, Format format);

// Saves the view in the format of its path.
TychoStatus format_save(const View *view, const char *path);

// The text of --cpu-top, --heap-top or --wait-top, as suits the view, with `count` rows in each table.
void format_write_report(Sink *sink, const View *view, size_t count);

// A .heapprofile for a view of a heap, and else a .cpuprofile.
void devtools_write(Json *json, const View *view);

// The protocol's `profile`, which is the same but for the members that let tycho-report read a file without loss.
void devtools_write_cpu_profile(Json *json, const TychoCpuProfile *profile);
void devtools_write_heap_profile(Json *json, const TychoHeapProfile *profile);

// One state's share of a pprof profile.
typedef struct PprofPart {
    const View *view;
    const char *label; // the value of its samples' "state" label, or NULL for none
} PprofPart;

typedef enum {
    PPROF_WITH_WAITING,   // for files: samples, cpu and wall
    PPROF_WITHOUT_WAITING // for collectors, which expect samples and cpu alone, and subtract profiles of other kinds
} PprofWaiting;

// Merges at least one part, all of one kind.
void pprof_write(Sink *sink, const PprofPart *parts, size_t part_count, PprofWaiting waiting);

// A profile with no samples, in the types of Go's goroutine profile or of its block and mutex profiles.
typedef enum { PPROF_GOROUTINES, PPROF_CONTENTION } PprofEmptyKind;
void pprof_write_empty(Sink *sink, PprofEmptyKind kind);

// One line for each stack, with its samples or bytes, as flame graph tools read them.
void folded_write(Sink *sink, const View *view);

typedef struct FlameGraphOptions {
    bool is_bottom_up;        // which of its two graphs the picture opens with
    const Baseline *baseline; // colours it by gain and loss; may be NULL
} FlameGraphOptions;

void flame_graph_write(Sink *sink, const View *view);
void flame_graph_write_with(Sink *sink, const View *view, FlameGraphOptions options);

// The text of --cpu-top: the `count` hottest functions and lines, and the hot lines whose inline caches gave up.
void top_write_cpu(Sink *sink, const View *view, size_t count);

// The text of --heap-top. `options` has its defaults filled in, and its dumper is not used.
void heap_report_write(Sink *sink, const View *view, const TychoAllocationReportOptions *options);

// The part of it that ranks lines, each with the C functions that it calls. It starts with a blank line.
void top_write_heap_lines(Sink *sink, const View *view, const TychoAllocationReportOptions *options);

// Writes a size as `options` has it shown, right-aligned in `width` characters.
void heap_report_write_size(Sink *sink, const TychoAllocationReportOptions *options, uint64_t bytes, size_t width);

// Writes a weight and its share of the view, in a column that is 18 characters wide.
void top_write_share(Sink *sink, const View *view, int64_t weight);

// The `count` costliest lines of one function, each with the C code that it calls. It starts with a blank line.
void top_write_lines_of(Sink *sink, const View *view, const TychoFrame *frame, size_t count);

// Further parts of a .txt file. Each starts with a blank line.
void top_write_functions(Sink *sink, const View *view, size_t count);
void top_write_tree(Sink *sink, const View *view);

// One function, by its index in the view, with at most `count` each of its callers, its callees and its own lines. It
// starts with a blank line.
void callers_write(Sink *sink, const View *view, uint32_t function, size_t count);

// The `length` bytes of source in `text`, with the cost of each line, of the functions whose url is `url`. It starts
// with a blank line.
void annotated_source_write(Sink *sink, const View *view, const char *url, const char *text, size_t length);

#endif
