// One frame of the text report. See frame_report.h.
#include "profiler/trace/frame_report.h"

#include "base/text_set.h"
#include "profiler/trace/folding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TIME_COLUMNS = 21, ANNOTATION_COLUMNS = 80 };

typedef struct FrameReport {
    Sink *sink;
    const WorkingFolder *folder;
    double shortest_nanoseconds;
    Folding folding;
    uint32_t *repeats; // for each different annotation of a row
} FrameReport;

static void write_function(const FrameReport *report, const TychoFrame *function) {
    source_location_write_frame(report->sink, report->folder, function, 0);
    if (function->kind == TYCHO_FRAME_ZONE) sink_text(report->sink, " [zone]");
}

static void write_annotation(Sink *sink, const char *text) {
    sink_text(sink, "  -- ");
    text_write_printable(sink, text, strlen(text));
}

static bool count_annotations(const FrameReport *report, const FoldedRow *row, TextSet *texts) {
    for (const Member *member = row->members; member < row->members + row->member_count; member++) {
        const TychoTraceAnnotation *annotations;
        uint32_t count = folding_find_annotations(&report->folding, member->entry, &annotations);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t known_count = texts->count;
            uint32_t number = text_set_add(texts, annotations[i].text, strlen(annotations[i].text));
            if (number == NO_TEXT) return false;
            report->repeats[number] = number == known_count ? 1 : report->repeats[number] + 1;
        }
    }
    return true;
}

// Each text is written once, however many of the calls have it.
static void write_folded_annotations(const FrameReport *report, const FoldedRow *row) {
    Sink *sink = report->sink;
    TextSet texts = {0};
    if (!count_annotations(report, row, &texts)) sink_fail(sink, ENOMEM);
    size_t column = ANNOTATION_COLUMNS;
    for (uint32_t number = 0; number < texts.count; number++) {
        size_t width = texts.texts[number].length + strlen("  -- ");
        column += width;
        if (column > ANNOTATION_COLUMNS) {
            sink_format(sink, "\n%*s", TIME_COLUMNS, "");
            text_write_indent(sink, row->members->entry->depth);
            column = width;
        }
        write_annotation(sink, texts.texts[number].bytes);
        if (report->repeats[number] > 1) sink_format(sink, " (%" PRIu32 " times)", report->repeats[number]);
    }
    text_set_clear(&texts);
}

static void write_row(const FrameReport *report, const FoldedRow *row) {
    Sink *sink = report->sink;
    const TychoTraceEntry *first = row->members->entry;
    double total = (double)row->total_nanoseconds;
    sink_format(sink, "%8s %10s  ", text_percent(total, (double)report->folding.frame->duration_nanoseconds).text,
                text_duration(total).text);
    text_write_indent(sink, first->depth);
    write_function(report, first->function);
    if (row->call_count == 0) sink_text(sink, "  (continued)");
    if (row->call_count > 1) {
        sink_format(sink, "  (%" PRIu32 " calls, the slowest %s)", row->call_count,
                    text_duration((double)row->slowest_nanoseconds).text);
    }
    if (row->member_count > 1) {
        write_folded_annotations(report, row);
    } else {
        const TychoTraceAnnotation *annotations;
        uint32_t count = folding_find_annotations(&report->folding, first, &annotations);
        for (uint32_t i = 0; i < count; i++) write_annotation(sink, annotations[i].text);
    }
    sink_byte(sink, '\n');
}

// Returns the row that follows `index` and its descendants, or 0 at the end.
static uint32_t find_row_after(const FoldedRow *rows, uint32_t index) {
    for (; index != 0; index = rows[index].parent) {
        const FoldedRow *parent = &rows[rows[index].parent];
        if (index + 1 < parent->first_child + parent->child_count) return index + 1;
    }
    return 0;
}

static void write_tree(const FrameReport *report) {
    const FoldedRow *rows = report->folding.rows;
    uint32_t skipped_count = report->folding.frame->entry_count;
    for (uint32_t index = rows[0].child_count > 0 ? rows[0].first_child : 0; index != 0;) {
        const FoldedRow *row = &rows[index];
        bool is_shown = (double)row->total_nanoseconds >= report->shortest_nanoseconds;
        if (is_shown) {
            write_row(report, row);
            skipped_count -= row->member_count;
        }
        index = is_shown && row->child_count > 0 ? row->first_child : find_row_after(rows, index);
    }
    if (skipped_count > 0)
        sink_format(report->sink, "%*s(%" PRIu32 " under the cut-off)\n", TIME_COLUMNS, "", skipped_count);
}

static void write_functions(const FrameReport *report) {
    Sink *sink = report->sink;
    for (uint32_t i = 0; i < report->folding.function_count; i++) {
        const FunctionTotal *sum = &report->folding.functions[i];
        if ((double)sum->total_nanoseconds < report->shortest_nanoseconds) break;
        if (i == 0) sink_format(sink, "\n%8s %10s %10s  function\n", "calls", "total", "own");
        sink_format(sink, "%8" PRIu32 " %10s %10s  ", sum->call_count,
                    text_duration((double)sum->total_nanoseconds).text,
                    text_duration((double)sum->own_nanoseconds).text);
        write_function(report, sum->function);
        sink_byte(sink, '\n');
    }
}

void frame_report_write(Sink *sink, const WorkingFolder *folder, const TychoTracedFrame *frame,
                        double shortest_nanoseconds) {
    for (uint32_t i = 0; i < frame->annotation_count && frame->annotations[i].entry == NULL; i++) {
        write_annotation(sink, frame->annotations[i].text);
        sink_byte(sink, '\n');
    }
    FrameReport report = {.sink = sink,
                          .folder = folder,
                          .shortest_nanoseconds = shortest_nanoseconds,
                          .repeats = calloc((size_t)frame->annotation_count + 1, sizeof(uint32_t))};
    if (folding_init(&report.folding, frame, shortest_nanoseconds) && report.repeats != NULL) {
        write_tree(&report);
        write_functions(&report);
    } else {
        sink_fail(sink, ENOMEM);
    }
    folding_release(&report.folding);
    free(report.repeats);
}
