// Writes the tables of --cpu-top and of .txt files: functions, lines, cache sites and the call tree.
//
// Thread: any.
#include "profiler/cpu/cpu_profile.h"
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A longer name or location overflows in its own row, and does not widen the column.
enum { WIDEST_COLUMN = 44 };

// The call tree leaves out what is under this share.
static const double smallest_branch = 0.005;

typedef struct Row {
    const TychoFrame *frame;
    int32_t line;
    int64_t weight;
    int64_t total;              // breaks ties
    const TychoCacheSite *site; // NULL except in the table of cache sites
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
    sink_format(sink, "%7s %10s", text_percent((double)weight, (double)view->nodes[0].total).text,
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
        table->rows[table->count++] = (Row){function->frame, 0, function->self, function->total, NULL};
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

// Gives `table` one row for each line with ticks, in the order of compare_by_location.
static void sum_lines(Table *table, const View *view) {
    size_t count = 0;
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        if (cost->line <= 0) continue;
        table->rows[count++] = (Row){view_frame(view, cost->node), cost->line, view_weight(view, cost), 0, NULL};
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

// Ranks the cache sites by their lines' time, since a miss on a cold line is not worth fixing.
static void add_cache_sites(Table *sites, const Table *lines, const TychoCpuProfile *profile) {
    for (size_t i = 0; i < profile->summary.cache_site_count; i++) {
        const TychoCacheSite *site = &profile->cache_sites[i];
        Row row = {site->frame, site->line, 0, site->gave_up ? INT64_MAX : (int64_t)site->count, site};
        const Row *line = bsearch(&row, lines->rows, lines->count, sizeof row, compare_by_location);
        if (line != NULL) row.weight = line->weight;
        sites->rows[sites->count++] = row;
    }
}

static void write_lines(Sink *sink, const View *view, const Table *table, const char *heading, SourceCache *sources) {
    if (table->count > 0) sink_format(sink, "\n%s\n", heading);
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        if (row->site == NULL || row == table->rows || compare_by_location(row, row - 1) != 0) {
            write_share(sink, view, row->weight);
            write_name_and_location(sink, table, row);
            write_excerpt(sink, table, row, sources);
        }
        if (row->site == NULL) continue;
        sink_format(sink, "%22s%s: %s", "", row->site->gave_up ? "gave up" : "missed", row->site->reason);
        if (row->site->count > 1) sink_format(sink, " (%" PRIu64 " times)", row->site->count);
        sink_byte(sink, '\n');
    }
}

static void write_line_tables(Sink *sink, const View *view, const TychoCpuProfile *profile, size_t count) {
    Table *lines = table_create(sink, view->cost_count);
    Table *sites = table_create(sink, profile->summary.cache_site_count);
    if (lines != NULL && sites != NULL) {
        sum_lines(lines, view);
        add_cache_sites(sites, lines, profile);
        table_keep_heaviest(lines, count);
        table_keep_heaviest(sites, count);
        SourceCache sources = {.frames = profile->frames};
        write_lines(sink, view, lines, "Hottest lines", &sources);
        write_lines(sink, view, sites, "Lines that defeated the inline caches", &sources);
        source_cache_release(&sources);
    }
    free(lines);
    free(sites);
    uint64_t dropped = profile->summary.dropped_event_count;
    if (dropped > 0) sink_format(sink, "\n%" PRIu64 " reports from inline caches were dropped.\n", dropped);
}

void top_write_cpu(Sink *sink, const TychoCpuProfile *profile, size_t count) {
    View view;
    if (view_of_cpu_profile(&view, profile)) {
        view_write_summary(sink, &view);
        sink_byte(sink, '\n');
        top_write_functions(sink, &view, count);
        write_line_tables(sink, &view, profile, count);
    } else {
        sink_fail(sink, ENOMEM);
    }
    view_release(&view);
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
