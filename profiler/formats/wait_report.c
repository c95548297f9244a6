// Writes the text of --wait-top: the functions that wait, their helpers, each kind of coroutine, and the stacks.
//
// A pool of idle workers or a generator can wait far longer than the requests do. So each kind of coroutine, known by
// its outermost function, also has its lines ranked on their own.
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/formats/wait_formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { WEIGHT_WIDTH = 10, NAME_WIDTH = 24, MAX_STACK_ROWS = 16 };

typedef struct Row {
    uint32_t root;     // the node of the coroutine's own function
    uint32_t function; // that is charged
    int32_t line;
    int64_t weight;
    int64_t waits;
    int64_t total; // of the function, or of the root
    const ViewCost *cost;
} Row;

typedef struct Report {
    Sink *sink;
    const View *view;
    size_t count;
    bool *are_helpers;
    Row *costs; // one for each of the view's
    Row *rows;  // for the table that is being written
    WorkingFolder folder;
} Report;

static Row make_row(const Report *report, const ViewCost *cost) {
    const View *view = report->view;
    uint32_t charged = wait_helpers_skip(view, report->are_helpers, cost->node);
    ViewPlace place = view_place_of_cost(cost);
    while (place.node != charged && view_move_to_caller(view, &place)) continue;
    uint32_t root = charged;
    while (view->nodes[root].parent != 0) root = view->nodes[root].parent;
    return (Row){.root = root,
                 .function = view->nodes[charged].function,
                 .line = place.line,
                 .weight = view_weight(view, cost),
                 .waits = view->kind == VIEW_WAIT ? cost->values[VALUE_WAITS] : 0,
                 .total = view->nodes[root].total,
                 .cost = cost};
}

// ---- Sorting ----

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_by_place(const void *left, const void *right) {
    const Row *a = left, *b = right;
    if (a->root != b->root) return COMPARE(a->root, b->root);
    return a->function != b->function ? COMPARE(a->function, b->function) : COMPARE(a->line, b->line);
}

static int compare_heaviest_first(const void *left, const void *right) {
    const Row *a = left, *b = right;
    if (a->weight != b->weight) return COMPARE(b->weight, a->weight);
    return a->total != b->total ? COMPARE(b->total, a->total) : compare_by_place(a, b);
}

static int compare_heaviest_root_first(const void *left, const void *right) {
    const Row *a = left, *b = right;
    if (a->total != b->total) return COMPARE(b->total, a->total);
    return a->root != b->root ? COMPARE(a->root, b->root) : compare_heaviest_first(a, b);
}

// Returns how many rows to show.
static size_t sort_heaviest_first(const Report *report, Row *rows, size_t count) {
    qsort(rows, count, sizeof *rows, compare_heaviest_first);
    return count < report->count ? count : report->count;
}

// ---- Columns ----

static void write_share(const Report *report, int64_t weight, int64_t whole) {
    sink_format(report->sink, "%7s %*s", text_percent((double)weight, (double)whole).text, WEIGHT_WIDTH,
                view_format_weight(report->view, weight).text);
}

static void end_heading(const Report *report) {
    if (report->view->kind == VIEW_WAIT) sink_format(report->sink, "%11s%11s", "waits", "mean");
    sink_byte(report->sink, '\n');
}

static void write_waits(const Report *report, const Row *row) {
    if (report->view->kind != VIEW_WAIT) return;
    if (row->waits <= 0) {
        sink_repeat(report->sink, ' ', 22);
        return;
    }
    sink_format(report->sink, " %10" PRId64 " %10s", row->waits,
                text_duration((double)row->weight / (double)row->waits).text);
}

static void write_function(const Report *report, uint32_t function, int32_t line) {
    const TychoFrame *frame = report->view->functions[function].frame;
    sink_text(report->sink, "  ");
    size_t used = text_write_limited(report->sink, frame->name, SIZE_MAX);
    if (frame->kind != TYCHO_FRAME_LUA) return;
    sink_repeat(report->sink, ' ', 2 + (used < NAME_WIDTH ? NAME_WIDTH - used : 0));
    source_location_write(report->sink, &report->folder, frame, line);
}

// ---- Tables ----

// Gives `rows` one for each function, with what is charged to it.
static void sum_functions(const Report *report) {
    const View *view = report->view;
    for (uint32_t function = 0; function < view->function_count; function++)
        report->rows[function] = (Row){.function = function, .total = view->functions[function].total};
    for (const Row *cost = report->costs; cost < report->costs + view->cost_count; cost++) {
        report->rows[cost->function].weight += cost->weight;
        report->rows[cost->function].waits += cost->waits;
    }
}

static void write_functions(const Report *report) {
    const View *view = report->view;
    sum_functions(report);
    size_t count = 0;
    for (uint32_t function = 0; function < view->function_count; function++) {
        Row row = report->rows[function];
        bool is_caller = view->functions[function].frame->kind == TYCHO_FRAME_LUA && !report->are_helpers[function];
        if (row.weight > 0 || row.waits > 0 || is_caller) report->rows[count++] = row;
    }
    count = sort_heaviest_first(report, report->rows, count);
    sink_format(report->sink, "\nFunctions that wait\n%18s%18s", "self", "total");
    end_heading(report);
    for (const Row *row = report->rows; row < report->rows + count; row++) {
        top_write_share(report->sink, report->view, row->weight);
        top_write_share(report->sink, report->view, row->total);
        write_waits(report, row);
        write_function(report, row->function, 0);
        sink_byte(report->sink, '\n');
    }
}

static void write_helpers(const Report *report) {
    size_t count = 0;
    for (uint32_t function = 0; function < report->view->function_count; function++) {
        if (report->are_helpers[function])
            report->rows[count++] = (Row){.function = function, .weight = report->view->functions[function].total};
    }
    count = sort_heaviest_first(report, report->rows, count);
    if (count > 0) sink_text(report->sink, "\nHelpers, whose waits count as their callers' own\n");
    for (const Row *row = report->rows; row < report->rows + count; row++) {
        top_write_share(report->sink, report->view, row->weight);
        write_function(report, row->function, 0);
        sink_byte(report->sink, '\n');
    }
}

// Gives `rows` one for each line of each kind of coroutine, and returns how many that is.
static size_t sum_lines(const Report *report) {
    qsort(report->costs, report->view->cost_count, sizeof *report->costs, compare_by_place);
    size_t count = 0;
    for (const Row *cost = report->costs; cost < report->costs + report->view->cost_count; cost++) {
        if (count > 0 && compare_by_place(&report->rows[count - 1], cost) == 0) {
            report->rows[count - 1].weight += cost->weight;
            report->rows[count - 1].waits += cost->waits;
        } else {
            report->rows[count++] = *cost;
        }
    }
    qsort(report->rows, count, sizeof *report->rows, compare_heaviest_root_first);
    return count;
}

static void write_coroutines(const Report *report) {
    const View *view = report->view;
    const Row *end = report->rows + sum_lines(report);
    SourceCache sources = {.view = view};
    size_t root_count = 0;
    for (const Row *row = report->rows; row < end && root_count < report->count; root_count++) {
        uint32_t root = row->root;
        sink_text(report->sink, "\nLines in the coroutines that run ");
        source_location_write_frame(report->sink, &report->folder, view_frame(view, root), 0);
        sink_format(report->sink, " (%s of all)\n%18s",
                    text_percent((double)row->total, (double)view->nodes[0].total).text, "of theirs");
        end_heading(report);
        for (size_t shown = 0; row < end && row->root == root; row++, shown++) {
            if (shown >= report->count) continue;
            write_share(report, row->weight, row->total);
            write_waits(report, row);
            write_function(report, row->function, row->line);
            source_excerpt_write(report->sink, &sources, "  ", view->functions[row->function].frame, row->line);
            sink_byte(report->sink, '\n');
        }
    }
    source_cache_release(&sources);
}

static void write_stacks(const Report *report) {
    const View *view = report->view;
    size_t count = sort_heaviest_first(report, report->costs, view->cost_count);
    sink_text(report->sink, "\nStacks\n");
    for (const Row *row = report->costs; row < report->costs + count; row++) {
        top_write_share(report->sink, report->view, row->weight);
        if (row->waits > 0) sink_format(report->sink, " in %" PRId64 " wait%s", row->waits, row->waits == 1 ? "" : "s");
        sink_byte(report->sink, '\n');
        size_t depth = 0;
        ViewPlace place = view_place_of_cost(row->cost);
        for (bool has_frame = place.node != 0; has_frame; has_frame = view_move_to_caller(view, &place)) {
            if (depth++ >= MAX_STACK_ROWS) continue;
            source_location_write_stack_row(report->sink, &report->folder, WEIGHT_WIDTH, view_frame(view, place.node),
                                            place.line);
            sink_byte(report->sink, '\n');
        }
        if (depth > MAX_STACK_ROWS)
            sink_format(report->sink, "%*s... and %zu more\n", WEIGHT_WIDTH, "", depth - MAX_STACK_ROWS);
    }
}

void wait_report_write(Sink *sink, const View *view, size_t count) {
    view_write_summary(sink, view);
    sink_byte(sink, '\n');
    if (view->cost_count == 0) {
        sink_text(sink, view->kind == VIEW_WAIT ? "No coroutine waited.\n" : "");
        return;
    }
    Report report = {.sink = sink, .view = view, .count = count, .are_helpers = wait_helpers_find(view)};
    report.costs = calloc(view->cost_count, sizeof *report.costs);
    report.rows = calloc(view->cost_count + view->function_count, sizeof *report.rows);
    if (report.are_helpers != NULL && report.costs != NULL && report.rows != NULL) {
        working_folder_read(&report.folder);
        for (size_t index = 0; index < view->cost_count; index++)
            report.costs[index] = make_row(&report, &view->costs[index]);
        write_functions(&report);
        write_helpers(&report);
        write_coroutines(&report);
        write_stacks(&report);
    } else {
        sink_fail(sink, ENOMEM);
    }
    free(report.are_helpers);
    free(report.costs);
    free(report.rows);
}
