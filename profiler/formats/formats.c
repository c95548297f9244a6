// Sends a profile to a file in the format that its extension names, or its report to the host or to stderr.
//
// Thread: any.
#include "profiler/formats/formats.h"

#include "profiler/state/options_struct.h"

#include <errno.h>

enum { DEFAULT_REPORT_ROWS = 10, FILE_ROWS = 50 };

typedef void (*ViewWriter)(Sink *sink, const View *view);

static void write_pprof_file(Sink *sink, const View *view) {
    pprof_write(sink, &(PprofPart){view, NULL}, 1, PPROF_WITH_WAITING);
}

// The formats that need nothing but a view.
static const struct {
    const char *extension;
    ViewWriter write;
} view_formats[] = {{".pprof", write_pprof_file}, {".folded", folded_write}, {".svg", flame_graph_write}};

typedef struct WriteRequest {
    const TychoCpuProfile *cpu; // one of these two
    const TychoHeapProfile *heap;
    ViewWriter write_view; // NULL for the text report
    bool has_tree;         // the text report goes on, as in a .txt file
    size_t count;
    TychoAllocationReportOptions report;
} WriteRequest;

static void write_report(Sink *sink, const View *view, const WriteRequest *request) {
    if (request->cpu != NULL) {
        top_write_cpu(sink, view, request->count);
    } else {
        allocation_report_write(sink, view, request->heap, &request->report);
    }
    if (!request->has_tree) return;
    if (request->heap != NULL) top_write_functions(sink, view, request->count);
    top_write_tree(sink, view);
}

static void write_from_view(Sink *sink, const void *content) {
    const WriteRequest *request = content;
    View view;
    if (!(request->cpu != NULL ? view_of_cpu_profile(&view, request->cpu)
                               : view_of_heap_profile(&view, request->heap))) {
        sink_fail(sink, ENOMEM);
    } else if (request->write_view != NULL) {
        request->write_view(sink, &view);
    } else {
        write_report(sink, &view, request);
    }
    view_release(&view);
}

static void write_for_devtools(Sink *sink, const void *content) {
    const WriteRequest *request = content;
    Json json = {.sink = sink};
    if (request->cpu != NULL) {
        devtools_write_cpu_profile(&json, request->cpu);
    } else {
        devtools_write_heap_profile(&json, request->heap);
    }
}

static TychoStatus save_profile(const TychoCpuProfile *cpu, const TychoHeapProfile *heap, const char *path) {
    if ((cpu == NULL && heap == NULL) || path == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    WriteRequest request = {
        .cpu = cpu, .heap = heap, .has_tree = true, .count = FILE_ROWS, .report = {.top = FILE_ROWS}};
    for (size_t index = 0; index < sizeof view_formats / sizeof *view_formats; index++) {
        if (save_has_extension(path, view_formats[index].extension)) request.write_view = view_formats[index].write;
    }
    bool needs_view = request.write_view != NULL || save_has_extension(path, ".txt");
    return stream_status(save_file(path, needs_view ? write_from_view : write_for_devtools, &request));
}

TychoStatus Tycho_SaveCpuProfile(const TychoCpuProfile *profile, const char *path) {
    return save_profile(profile, NULL, path);
}

TychoStatus Tycho_SaveHeapProfile(const TychoHeapProfile *profile, const char *path) {
    return save_profile(NULL, profile, path);
}

TychoStatus Tycho_DumpCpuReport(const TychoCpuProfile *profile, uint32_t top, TychoWriter dumper, void *data) {
    if (profile == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    WriteRequest request = {.cpu = profile, .count = top == 0 ? DEFAULT_REPORT_ROWS : top};
    return stream_to_writer(dumper, data, write_from_view, &request);
}

TychoStatus Tycho_DumpAllocationReport(const TychoHeapProfile *profile, const TychoAllocationReportOptions *options) {
    WriteRequest request = {.heap = profile};
    if (profile == NULL || !options_struct_read(&request.report, sizeof request.report, options)) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (request.report.top == 0) request.report.top = DEFAULT_REPORT_ROWS;
    return stream_to_writer(request.report.dumper, request.report.data, write_from_view, &request);
}
