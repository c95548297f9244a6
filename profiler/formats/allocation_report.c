// Writes the allocation report: the lines that hold or allocated the most, then the stacks, each under its tag, and a
// total.
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/output/source_location.h"

#include <inttypes.h>
#include <string.h>

enum { HOST_TEXT_BYTES = 256, INDENT = 6 };

// A longer stack shows this many frames from its inner end, where the allocation is.
enum { SHOWN_FRAMES = 12 };

typedef struct Report {
    Sink *sink;
    const TychoAllocationReportOptions *options;
    const TychoHeapSummary *summary;
    WorkingFolder folder;
    SourceCache sources;
} Report;

static void write_host_text(Sink *sink, const char text[static HOST_TEXT_BYTES]) {
    text_write_printable(sink, text, strnlen(text, HOST_TEXT_BYTES));
}

void allocation_report_write_size(Sink *sink, const TychoAllocationReportOptions *options, uint64_t bytes,
                                  size_t width) {
    char text[HOST_TEXT_BYTES + 1] = "";
    if (options->format_size != NULL) {
        options->format_size(options->data, bytes, text, HOST_TEXT_BYTES);
    } else {
        snprintf(text, sizeof text, "%s", text_bytes((double)bytes).text);
    }
    size_t used = text_count_characters(text);
    sink_repeat(sink, ' ', used < width ? width - used : 0);
    write_host_text(sink, text);
}

static void write_size(const Report *report, uint64_t bytes) {
    allocation_report_write_size(report->sink, report->options, bytes, 0);
}

static void write_tag(const Report *report, const char *tag) {
    if (tag[0] == '\0') return;
    sink_text(report->sink, ", tag ");
    if (report->options->format_tag == NULL) {
        text_write_printable(report->sink, tag, strlen(tag));
        return;
    }
    char text[HOST_TEXT_BYTES] = "";
    report->options->format_tag(report->options->data, tag, text, sizeof text);
    write_host_text(report->sink, text);
}

static uint64_t shown_bytes(const Report *report, const TychoHeapCounts *counts) {
    return report->summary->shows_allocated ? counts->allocated_bytes : counts->live_bytes;
}

static void write_counts(const Report *report, const TychoHeapCounts *counts) {
    Sink *sink = report->sink;
    bool shows_allocated = report->summary->shows_allocated;
    uint64_t bytes = shown_bytes(report, counts);
    write_size(report, bytes);
    sink_text(sink, shows_allocated ? " allocated" : " live");
    if (counts != &report->summary->total) {
        double whole = (double)shown_bytes(report, &report->summary->total);
        sink_format(sink, " (%s)", text_percent((double)bytes, whole).text);
    }
    if (shows_allocated) {
        sink_text(sink, ", ");
        write_size(report, counts->live_bytes);
        sink_text(sink, " live");
    }
    sink_format(sink, ", %" PRIu64 " allocation%s, %" PRIu64 " free%s", counts->allocations,
                counts->allocations == 1 ? "" : "s", counts->frees, counts->frees == 1 ? "" : "s");
}

// Quotes the innermost line of Lua, which is the one to change.
static void write_stack(Report *report, const TychoStack *stack) {
    bool has_met_lua = false;
    for (size_t shown = 0; stack != NULL && shown < SHOWN_FRAMES; stack = stack->caller, shown++) {
        source_location_write_stack_row(report->sink, &report->folder, INDENT, stack->frame, stack->line);
        if (!has_met_lua) source_excerpt_write(report->sink, &report->sources, "   ", stack->frame, stack->line);
        has_met_lua = has_met_lua || stack->frame->kind == TYCHO_FRAME_LUA;
        sink_byte(report->sink, '\n');
    }
    size_t rest = 0;
    for (; stack != NULL; stack = stack->caller) rest++;
    if (rest > 0) sink_format(report->sink, "%*s... and %zu more\n", INDENT, "", rest);
}

void allocation_report_write(Sink *sink, const View *view, const TychoHeapProfile *profile,
                             const TychoAllocationReportOptions *options) {
    const TychoHeapSummary *summary = Tycho_GetHeapSummary(profile);
    view_write_summary(sink, view);
    sink_byte(sink, '\n');
    top_write_heap_lines(sink, view, options);
    if (summary->site_count > 0) sink_text(sink, "\nLargest stacks\n");

    Report report = {.sink = sink, .options = options, .summary = summary, .sources.frames = view->frames};
    working_folder_read(&report.folder);
    for (size_t i = 0; i < summary->site_count && i < options->top; i++) {
        const TychoAllocationSite *site = Tycho_GetAllocationSite(profile, i);
        sink_format(sink, "  #%-2zu ", i + 1);
        write_counts(&report, &site->counts);
        write_tag(&report, site->tag);
        sink_byte(sink, '\n');
        write_stack(&report, site->stack);
    }
    source_cache_release(&report.sources);
    sink_text(sink, "\nTotal: ");
    write_counts(&report, &summary->total);
    sink_format(sink, "; %" PRIu32 " unique stack%s, %" PRIu64 " dropped\n", summary->unique_stack_count,
                summary->unique_stack_count == 1 ? "" : "s", summary->dropped_stack_count);
}
