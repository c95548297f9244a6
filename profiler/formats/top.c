// Writes the tables of --cpu-top, --heap-top and .txt files: functions, lines, cache sites and the call tree.
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A longer name or location overflows in its own row, and does not widen the column.
enum { WIDEST_COLUMN = 44 };
enum { WEIGHT_WIDTH = 10 };

// The call tree leaves out what is under this share.
static const double smallest_branch = 0.005;

// A cache is not worth fixing on a line whose own instructions have less than this share of the time spent in lines.
static const double smallest_cache_line = 0.01;

typedef struct Row {
    const TychoFrame *frame;
    int32_t line;
    int64_t weight;
    int64_t total; // breaks ties
} Row;

typedef struct Table {
    WorkingFolder folder;
    size_t name_width;
    size_t location_width;
    size_t count;
    Row rows[];
} Table;

static Table *table_create(Sink *sink, size_t capacity) {
    Table *table = calloc(1, sizeof *table + capacity * sizeof table->rows[0]);
    if (table == NULL) {
        sink_fail(sink, ENOMEM);
        return NULL;
    }
    working_folder_read(&table->folder);
    return table;
}

static int compare_by_location(const void *left, const void *right) {
    const Row *a = left;
    const Row *b = right;
    if (a->frame != b->frame) return a->frame->id < b->frame->id ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static int compare_heaviest_first(const void *left, const void *right) {
    const Row *a = left;
    const Row *b = right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    if (a->total != b->total) return a->total > b->total ? -1 : 1;
    return compare_by_location(left, right);
}

static size_t widen(size_t width, size_t needed) {
    return needed > width && needed <= WIDEST_COLUMN ? needed : width;
}

// Keeps the `count` heaviest rows, in order, and fits the columns to them.
static void table_keep_heaviest(Table *table, size_t count) {
    qsort(table->rows, table->count, sizeof table->rows[0], compare_heaviest_first);
    if (table->count > count) table->count = count;
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        table->name_width = widen(table->name_width, text_count_characters(row->frame->name));
        table->location_width =
            widen(table->location_width, source_location_measure(&table->folder, row->frame, row->line));
    }
}

static void pad(Sink *sink, size_t used, size_t width) {
    sink_repeat(sink, ' ', used < width ? width - used : 0);
}

static void write_share(Sink *sink, const View *view, int64_t weight) {
    sink_format(sink, "%7s %*s", text_percent((double)weight, (double)view->nodes[0].total).text, WEIGHT_WIDTH,
                view_format_weight(view, weight).text);
}

static void write_name_and_location(Sink *sink, const Table *table, const Row *row) {
    sink_text(sink, "  ");
    size_t used = text_write_limited(sink, row->frame->name, SIZE_MAX);
    if (row->frame->kind != TYCHO_FRAME_LUA) return;
    pad(sink, used, table->name_width);
    sink_text(sink, "  ");
    source_location_write(sink, &table->folder, row->frame, row->line);
}

// Ends a row with its source text, in a column after the location.
static void write_excerpt(Sink *sink, const Table *table, const Row *row, SourceCache *sources) {
    char gap[WIDEST_COLUMN + 3] = "";
    size_t used = source_location_measure(&table->folder, row->frame, row->line);
    memset(gap, ' ', 2 + (used < table->location_width ? table->location_width - used : 0));
    source_excerpt_write(sink, sources, gap, row->frame, row->line);
    sink_byte(sink, '\n');
}

void top_write_functions(Sink *sink, const View *view, size_t count) {
    Table *table = table_create(sink, view->function_count);
    if (table == NULL) return;
    for (const ViewFunction *function = view->functions; function < view->functions + view->function_count;
         function++) {
        if (function->total == 0 || (function->frame->id == FRAME_ROOT && function->self == 0)) continue;
        table->rows[table->count++] = (Row){function->frame, 0, function->self, function->total};
    }
    table_keep_heaviest(table, count);
    if (table->count > 0) {
        sink_format(sink, "\n%s\n%18s%18s\n", view->kind == VIEW_CPU ? "Hottest functions" : "Largest functions",
                    "self", "total");
    }
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        write_share(sink, view, row->weight);
        write_share(sink, view, row->total);
        write_name_and_location(sink, table, row);
        sink_byte(sink, '\n');
    }
    free(table);
}

// Gives `table` one row for each line with a cost, summed over its callers, in the order of compare_by_location.
static void sum_lines(Table *table, const View *view, bool counts_c_calls) {
    size_t count = 0;
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        Row row = {view_frame(view, cost->node), cost->line, view_weight(view, cost), 0};
        if (cost->caller_line > 0 && counts_c_calls) {
            row.frame = view_frame(view, view_find_lua_caller(view, cost->node));
            row.line = cost->caller_line;
        }
        if (row.line > 0 && row.weight > 0) table->rows[count++] = row;
    }
    qsort(table->rows, count, sizeof table->rows[0], compare_by_location);
    for (size_t i = 0; i < count; i++) {
        if (table->count > 0 && compare_by_location(&table->rows[table->count - 1], &table->rows[i]) == 0) {
            table->rows[table->count - 1].weight += table->rows[i].weight;
        } else {
            table->rows[table->count++] = table->rows[i];
        }
    }
}

// `sizes` is NULL in a CPU profile.
static void write_lines(Sink *sink, const View *view, const Table *table, const char *heading,
                        const TychoAllocationReportOptions *sizes) {
    if (table->count > 0) sink_format(sink, "\n%s\n", heading);
    SourceCache sources = {.frames = view->frames};
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        if (sizes == NULL) {
            write_share(sink, view, row->weight);
        } else {
            sink_format(sink, "%7s ", text_percent((double)row->weight, (double)view->nodes[0].total).text);
            allocation_report_write_size(sink, sizes, (uint64_t)row->weight, WEIGHT_WIDTH);
        }
        write_name_and_location(sink, table, row);
        write_excerpt(sink, table, row, &sources);
    }
    source_cache_release(&sources);
}

static void write_heaviest_lines(Sink *sink, const View *view, size_t count,
                                 const TychoAllocationReportOptions *sizes) {
    Table *lines = table_create(sink, view->cost_count);
    if (lines == NULL) return;
    sum_lines(lines, view, true);
    table_keep_heaviest(lines, count);
    write_lines(sink, view, lines, view->kind == VIEW_CPU ? "Hottest lines" : "Largest lines", sizes);
    free(lines);
}

void top_write_heap_lines(Sink *sink, const View *view, const TychoAllocationReportOptions *options) {
    write_heaviest_lines(sink, view, options->top, options);
}

// A cache that has missed a few times and settled costs nothing, and a cache does not slow what its line calls.
static void keep_costly_cache_lines(Table *lines, const View *view) {
    int64_t whole = 0;
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        if (cost->line > 0 || cost->caller_line > 0) whole += view_weight(view, cost);
    }
    for (const TychoCacheSite *site = view->cache_sites; site < view->cache_sites + view->cache_site_count; site++) {
        Row wanted = {.frame = site->frame, .line = site->line};
        Row *line = bsearch(&wanted, lines->rows, lines->count, sizeof wanted, compare_by_location);
        if (line != NULL && site->gave_up) line->total = line->weight;
    }
    size_t count = 0;
    for (const Row *row = lines->rows; row < lines->rows + lines->count; row++) {
        if ((double)row->total >= smallest_cache_line * (double)whole) lines->rows[count++] = *row;
    }
    lines->count = count;
}

static void write_cache_lines(Sink *sink, const View *view, size_t count) {
    Table *lines = view->cache_site_count > 0 ? table_create(sink, view->cost_count) : NULL;
    if (lines == NULL) return;
    sum_lines(lines, view, false);
    keep_costly_cache_lines(lines, view);
    table_keep_heaviest(lines, count);
    write_lines(sink, view, lines, "Lines that defeated the inline caches", NULL);
    if (lines->count > 0) {
        sink_text(
            sink,
            "  Each met too many table shapes, which slows its field accesses. To fix that, give the tables that\n"
            "  reach it the same keys in the same order: list every field in one constructor, even if it is nil.\n");
    }
    free(lines);
}

void top_write_cpu(Sink *sink, const View *view, size_t count) {
    view_write_summary(sink, view);
    sink_byte(sink, '\n');
    top_write_functions(sink, view, count);
    write_heaviest_lines(sink, view, count, NULL);
    write_cache_lines(sink, view, count);
    if (view->dropped_event_count > 0) {
        sink_format(sink, "\n%" PRIu64 " reports from inline caches were dropped.\n", view->dropped_event_count);
    }
}

static bool is_in_tree(const View *view, uint32_t node) {
    return (double)view->nodes[node].total >= smallest_branch * (double)view->nodes[0].total;
}

void top_write_tree(Sink *sink, const View *view) {
    if (view->nodes[0].total == 0) return;
    WorkingFolder folder;
    working_folder_read(&folder);
    sink_format(sink, "\nCall tree, down to %s\n%18s%18s\n", text_percent(smallest_branch, 1).text, "total", "self");
    for (ViewWalk walk = {0}; view_walk_next(view, &walk, is_in_tree(view, walk.node));) {
        if (!is_in_tree(view, walk.node)) continue;
        const ViewNode *node = &view->nodes[walk.node];
        write_share(sink, view, node->total);
        write_share(sink, view, node->self);
        text_write_indent(sink, walk.depth);
        source_location_write_frame(sink, &folder, view_frame(view, walk.node), 0);
        if (node->calling_line > 0) sink_format(sink, ", called from line %d", (int)node->calling_line);
        sink_byte(sink, '\n');
    }
}
