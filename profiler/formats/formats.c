// Sends a profile to a file in the format that its extension names, or its report to the host or to stderr.
//
// Thread: any.
#include "profiler/formats/formats.h"

#include "profiler/formats/wait_formats.h"
#include "profiler/state/options_struct.h"

#include <errno.h>

enum { DEFAULT_REPORT_ROWS = 10, FILE_ROWS = 50 };

Format format_of_path(const char *path) {
    static const char *const extensions[] = {
        [FORMAT_PPROF] = ".pprof", [FORMAT_FOLDED] = ".folded", [FORMAT_SVG] = ".svg", [FORMAT_TEXT] = ".txt"};
    for (Format format = FORMAT_PPROF; format <= FORMAT_TEXT; format++) {
        if (save_has_extension(path, extensions[format])) return format;
    }
    return FORMAT_DEVTOOLS;
}

static void write_report(Sink *sink, const View *view, const TychoAllocationReportOptions *options) {
    if (view_is_heap(view)) {
        heap_report_write(sink, view, options);
    } else if (view->kind == VIEW_WAIT || view->kind == VIEW_COROUTINES) {
        wait_report_write(sink, view, options->top);
    } else {
        top_write_cpu(sink, view, options->top);
    }
}

void format_write_report(Sink *sink, const View *view, size_t count) {
    write_report(sink, view, &(TychoAllocationReportOptions){.top = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX});
}

static void write_text_file(Sink *sink, const View *view) {
    format_write_report(sink, view, FILE_ROWS);
    if (view_is_heap(view)) top_write_functions(sink, view, FILE_ROWS);
    top_write_tree(sink, view);
}

void format_write(Sink *sink, const View *view, Format format) {
    switch (format) {
    case FORMAT_DEVTOOLS: devtools_write(&(Json){.sink = sink}, view); break;
    case FORMAT_PPROF: pprof_write(sink, &(PprofPart){view, NULL}, 1, PPROF_WITH_WAITING); break;
    case FORMAT_FOLDED: folded_write(sink, view); break;
    case FORMAT_SVG: flame_graph_write(sink, view); break;
    case FORMAT_TEXT: write_text_file(sink, view); break;
    }
}

typedef struct WriteRequest {
    const View *view; // one of these three
    const TychoCpuProfile *cpu;
    const TychoHeapProfile *heap;
    Format format;
    TychoAllocationReportOptions report; // if it has a `top`, the report is written and not the format
} WriteRequest;

static void write_view(Sink *sink, const View *view, const WriteRequest *request) {
    if (request->report.top > 0) {
        write_report(sink, view, &request->report);
    } else {
        format_write(sink, view, request->format);
    }
}

static void write_requested(Sink *sink, const void *content) {
    const WriteRequest *request = content;
    if (request->view != NULL) {
        write_view(sink, request->view, request);
        return;
    }
    View view;
    if (request->cpu != NULL ? view_of_cpu_profile(&view, request->cpu) : view_of_heap_profile(&view, request->heap)) {
        write_view(sink, &view, request);
    } else {
        sink_fail(sink, ENOMEM);
    }
    view_release(&view);
}

static TychoStatus save_requested(WriteRequest request, const char *path) {
    if ((request.view == NULL && request.cpu == NULL && request.heap == NULL) || path == NULL)
        return TYCHO_ERROR_INVALID_ARGUMENT;
    request.format = format_of_path(path);
    return stream_status(save_file(path, write_requested, &request));
}

TychoStatus format_save(const View *view, const char *path) {
    return save_requested((WriteRequest){.view = view}, path);
}

TychoStatus Tycho_SaveCpuProfile(const TychoCpuProfile *profile, const char *path) {
    return save_requested((WriteRequest){.cpu = profile}, path);
}

TychoStatus Tycho_SaveHeapProfile(const TychoHeapProfile *profile, const char *path) {
    return save_requested((WriteRequest){.heap = profile}, path);
}

TychoStatus Tycho_DumpCpuReport(const TychoCpuProfile *profile, uint32_t top, TychoWriter dumper, void *data) {
    if (profile == NULL) return TYCHO_ERROR_INVALID_ARGUMENT;
    WriteRequest request = {.cpu = profile, .report.top = top == 0 ? DEFAULT_REPORT_ROWS : top};
    return stream_to_writer(dumper, data, write_requested, &request);
}

TychoStatus Tycho_DumpAllocationReport(const TychoHeapProfile *profile, const TychoAllocationReportOptions *options) {
    WriteRequest request = {.heap = profile};
    if (profile == NULL || !options_struct_read(&request.report, sizeof request.report, options)) {
        return TYCHO_ERROR_INVALID_ARGUMENT;
    }
    if (request.report.top == 0) request.report.top = DEFAULT_REPORT_ROWS;
    return stream_to_writer(request.report.dumper, request.report.data, write_requested, &request);
}
