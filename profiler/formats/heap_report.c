// Writes the allocation report: the lines that hold or allocated the most, then the stacks, each under its tag, and a
// total.
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HOST_TEXT_BYTES = 256, INDENT = 6 };

// A longer stack shows this many frames from its inner end, where the allocation is. If they would be mostly C, those
// in the middle give way to the innermost Lua function and its callers.
enum { SHOWN_FRAMES = 12, SHOWN_C_FRAMES = 7 };

typedef struct Report {
    Sink *sink;
    const View *view;
    const TychoAllocationReportOptions *options;
    int64_t totals[VALUE_COUNT];
    WorkingFolder folder;
    SourceCache sources;
} Report;

typedef struct Row {
    int64_t weight;
    const ViewCost *cost;
} Row;

static void write_host_text(Sink *sink, const char text[static HOST_TEXT_BYTES]) {
    text_write_printable(sink, text, strnlen(text, HOST_TEXT_BYTES));
}

void heap_report_write_size(Sink *sink, const TychoAllocationReportOptions *options, uint64_t bytes, size_t width) {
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

static void write_size(const Report *report, int64_t bytes) {
    heap_report_write_size(report->sink, report->options, (uint64_t)bytes, 0);
}

static void write_tag(const Report *report, const char *tag) {
    if (tag == NULL || tag[0] == '\0') return;
    sink_text(report->sink, ", tag ");
    if (report->options->format_tag == NULL) {
        text_write_printable(report->sink, tag, strlen(tag));
        return;
    }
    char text[HOST_TEXT_BYTES] = "";
    report->options->format_tag(report->options->data, tag, text, sizeof text);
    write_host_text(report->sink, text);
}

static void write_counts(const Report *report, const int64_t values[static VALUE_COUNT]) {
    Sink *sink = report->sink;
    bool shows_allocated = report->view->kind == VIEW_ALLOCATED_HEAP;
    int64_t bytes = values[view_kinds[report->view->kind].weight];
    write_size(report, bytes);
    sink_text(sink, shows_allocated ? " allocated" : " live");
    if (values != report->totals)
        sink_format(sink, " (%s)", text_percent((double)bytes, (double)report->view->nodes[0].total).text);
    // Some files hold nothing but those bytes.
    if (report->totals[VALUE_ALLOCATED_OBJECTS] == 0 && report->view->heap_profile == NULL) return;
    if (report->view->kind == VIEW_PEAK_HEAP) {
        int64_t blocks = values[VALUE_LIVE_OBJECTS];
        sink_format(sink, ", %" PRId64 " block%s", blocks, blocks == 1 ? "" : "s");
        return;
    }
    if (shows_allocated) {
        sink_text(sink, ", ");
        write_size(report, values[VALUE_LIVE_BYTES]);
        sink_text(sink, " live");
    }
    int64_t allocations = values[VALUE_ALLOCATED_OBJECTS], frees = allocations - values[VALUE_LIVE_OBJECTS];
    sink_format(sink, ", %" PRId64 " allocation%s, %" PRId64 " free%s", allocations, allocations == 1 ? "" : "s", frees,
                frees == 1 ? "" : "s");
}

// How many frames lie inside the innermost Lua function, or 0 if there is none.
static size_t count_inner_frames(const View *view, uint32_t node) {
    size_t count = 0;
    for (; node != 0 && view_frame(view, node)->kind != TYCHO_FRAME_LUA; node = view->nodes[node].parent) count++;
    return node != 0 ? count : 0;
}

// The C library's way into main is the same in every stack.
static bool starts_process(const TychoFrame *frame) {
    return frame->kind == TYCHO_FRAME_MACHINE &&
           (strcmp(frame->name, "_start") == 0 || strncmp(frame->name, "__libc_start_", strlen("__libc_start_")) == 0);
}

// Quotes the innermost line of Lua, which is the one to change, and the innermost of C.
static void write_stack(Report *report, const ViewCost *cost) {
    size_t inner = count_inner_frames(report->view, cost->node), shown = 0, rest = 0;
    bool has_met_lua = false, has_met_source = false;
    ViewPlace place = view_place_of_cost(cost);
    do {
        if (shown == SHOWN_C_FRAMES - 1 && inner > SHOWN_C_FRAMES + 1) {
            sink_format(report->sink, "%*s... %zu more in C\n", INDENT, "", inner - SHOWN_C_FRAMES);
            for (; inner > SHOWN_C_FRAMES; inner--) view_move_to_caller(report->view, &place);
        }
        const TychoFrame *frame = view_frame(report->view, place.node);
        if (shown > 0 && shown >= inner && starts_process(frame)) continue;
        if (shown++ >= SHOWN_FRAMES) {
            rest++;
            continue;
        }
        bool is_lua = frame->kind == TYCHO_FRAME_LUA;
        source_location_write_stack_row(report->sink, &report->folder, INDENT, frame, place.line);
        if (is_lua ? !has_met_lua : !has_met_source)
            source_excerpt_write(report->sink, &report->sources, "   ", frame, place.line);
        has_met_lua = has_met_lua || is_lua;
        has_met_source = has_met_source || frame_has_source(frame);
        sink_byte(report->sink, '\n');
    } while (view_move_to_caller(report->view, &place));
    if (rest > 0) sink_format(report->sink, "%*s... and %zu more\n", INDENT, "", rest);
}

static int compare_rows(const void *left_row, const void *right_row) {
    const Row *left = left_row, *right = right_row;
    if (left->weight != right->weight) return left->weight > right->weight ? -1 : 1;
    int64_t left_bytes = left->cost->values[VALUE_ALLOCATED_BYTES];
    int64_t right_bytes = right->cost->values[VALUE_ALLOCATED_BYTES];
    if (left_bytes != right_bytes) return left_bytes > right_bytes ? -1 : 1;
    return (left->cost > right->cost) - (left->cost < right->cost);
}

static void write_stacks(Report *report) {
    const View *view = report->view;
    if (view->cost_count == 0) return;
    Row *rows = calloc(view->cost_count, sizeof *rows);
    if (rows == NULL) {
        sink_fail(report->sink, ENOMEM);
        return;
    }
    for (size_t i = 0; i < view->cost_count; i++) rows[i] = (Row){view_weight(view, &view->costs[i]), &view->costs[i]};
    qsort(rows, view->cost_count, sizeof *rows, compare_rows);
    sink_text(report->sink, "\nLargest stacks\n");
    for (size_t i = 0; i < view->cost_count && i < report->options->top; i++) {
        // What has all been freed is of interest beside what is live now, but had no part in a peak.
        if (rows[i].weight == 0 && view->kind == VIEW_PEAK_HEAP) break;
        const ViewCost *cost = rows[i].cost;
        sink_format(report->sink, "  #%-2zu ", i + 1);
        write_counts(report, cost->values);
        if (cost->memory != TYCHO_MEMORY_LUA) sink_format(report->sink, ", %s", view_memory_names[cost->memory]);
        write_tag(report, cost->tag);
        sink_byte(report->sink, '\n');
        write_stack(report, cost);
    }
    free(rows);
}

// Costs that differ only in their tags have one stack.
static size_t count_unique_stacks(Sink *sink, const View *view) {
    if (view->heap_profile != NULL) return Tycho_GetHeapSummary(view->heap_profile)->unique_stack_count;
    AddressMap stacks = {0};
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        uintptr_t key = cost->stack != NULL ? (uintptr_t)cost->stack : (uintptr_t)cost;
        if (!address_map_put(&stacks, key, 0)) sink_fail(sink, ENOMEM);
    }
    size_t count = stacks.count;
    address_map_clear(&stacks);
    return count;
}

void heap_report_write(Sink *sink, const View *view, const TychoAllocationReportOptions *options) {
    view_write_summary(sink, view);
    sink_byte(sink, '\n');
    top_write_heap_lines(sink, view, options);

    Report report = {.sink = sink, .view = view, .options = options, .sources.view = view};
    for (int value = 0; value < VALUE_COUNT; value++) report.totals[value] = view_total_value(view, value);
    working_folder_read(&report.folder);
    write_stacks(&report);
    source_cache_release(&report.sources);
    sink_text(sink, "\nTotal: ");
    write_counts(&report, report.totals);
    size_t stack_count = count_unique_stacks(sink, view);
    sink_format(sink, "; %zu unique stack%s, %" PRIu64 " dropped\n", stack_count, stack_count == 1 ? "" : "s",
                view->dropped_count);

    uint64_t unseen = view->heap_profile != NULL ? Tycho_GetHeapSummary(view->heap_profile)->unseen_bytes : 0;
    if (unseen == 0) return;
    sink_text(sink, "\nThe process holds about ");
    write_size(&report, (int64_t)unseen);
    sink_text(sink, " outside Lua's heap; --heap-prof-native would show what malloc gave out.\n");
}
