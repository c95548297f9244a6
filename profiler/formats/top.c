// Writes the tables of --cpu-top, --heap-top and .txt files: functions, lines, cache sites and the call tree.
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
enum { WEIGHT_WIDTH = 10 };

// The name of a C++ template can fill a screen.
enum { LONGEST_MACHINE_NAME = 120 };

// The call tree leaves out what is under this share.
static const double smallest_branch = 0.005;

// A cache is not worth fixing on a line whose own instructions have less than this share of the time spent in lines.
static const double smallest_cache_line = 0.01;

// An interpreted line is listed if it has this share of the Lua time, and is among so many.
static const double smallest_interpreted_line = 0.02;
enum { MAX_INTERPRETED_LINES = 3 };

// A report suggests native frames if this share of the CPU time, and this many samples, are in C code that it cannot
// see.
static const double much_c_share = 0.2;
enum { MUCH_C_SAMPLES = 20 };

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

void top_write_share(Sink *sink, const View *view, int64_t weight) {
    sink_format(sink, "%7s %*s", text_percent((double)weight, (double)view->nodes[0].total).text, WEIGHT_WIDTH,
                view_format_weight(view, weight).text);
}

static void write_name_and_location(Sink *sink, const Table *table, const Row *row) {
    sink_text(sink, "  ");
    size_t used = text_write_limited(sink, row->frame->name,
                                     row->frame->kind == TYCHO_FRAME_MACHINE ? LONGEST_MACHINE_NAME : SIZE_MAX);
    if (source_location_measure(&table->folder, row->frame, row->line) == 0) return;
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

static const char *choose_superlative(const View *view) {
    if (view->kind == VIEW_CPU || view->kind == VIEW_SAMPLES) return "Hottest";
    return view_is_heap(view) ? "Largest" : "Most waiting";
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
        sink_format(sink, "\n%s functions\n%18s%18s\n", choose_superlative(view), "self", "total");
    }
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        top_write_share(sink, view, row->weight);
        top_write_share(sink, view, row->total);
        write_name_and_location(sink, table, row);
        sink_byte(sink, '\n');
    }
    free(table);
}

typedef enum {
    OWN_LUA_LINES,
    LUA_LINES, // each with the C code that it calls
    MACHINE_LINES
} LineKind;

// The row of a cost that is in no such line has line 0.
static Row find_line(const View *view, const ViewCost *cost, LineKind kind) {
    Row row = {view_frame(view, cost->node), cost->line, view_weight(view, cost), 0};
    if (kind == LUA_LINES && frame_is_c(row.frame)) {
        row.frame = view_frame(view, view_find_lua_caller(view, cost->node));
        row.line = cost->caller_line;
    }
    if (row.frame->kind != (kind == MACHINE_LINES ? TYCHO_FRAME_MACHINE : TYCHO_FRAME_LUA) ||
        !frame_has_source(row.frame))
        row.line = 0;
    return row;
}

// Gives `table` one row for each line with a cost, summed over its callers, in the order of compare_by_location.
// `function` is the only one whose lines count, or NULL for all.
static void sum_lines(Table *table, const View *view, LineKind kind, const TychoFrame *function) {
    size_t count = 0;
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        Row row = find_line(view, cost, kind);
        if (row.line > 0 && row.weight > 0 && (function == NULL || row.frame == function)) table->rows[count++] = row;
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

// `sizes` may be NULL.
static void write_lines(Sink *sink, const View *view, const Table *table, const char *heading,
                        const TychoAllocationReportOptions *sizes) {
    if (table->count > 0) sink_format(sink, "\n%s\n", heading);
    SourceCache sources = {.view = view};
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        if (sizes == NULL) {
            top_write_share(sink, view, row->weight);
        } else {
            sink_format(sink, "%7s ", text_percent((double)row->weight, (double)view->nodes[0].total).text);
            heap_report_write_size(sink, sizes, (uint64_t)row->weight, WEIGHT_WIDTH);
        }
        write_name_and_location(sink, table, row);
        write_excerpt(sink, table, row, &sources);
    }
    source_cache_release(&sources);
}

typedef struct LineQuery {
    LineKind kind;
    const TychoFrame *function;
    size_t count;
    const TychoAllocationReportOptions *sizes;
} LineQuery;

static void write_heaviest_lines(Sink *sink, const View *view, LineQuery query) {
    Table *lines = table_create(sink, view->cost_count);
    if (lines == NULL) return;
    sum_lines(lines, view, query.kind, query.function);
    table_keep_heaviest(lines, query.count);
    char heading[32];
    snprintf(heading, sizeof heading, "%s lines%s", choose_superlative(view),
             query.kind == MACHINE_LINES ? " of C" : "");
    write_lines(sink, view, lines, heading, query.sizes);
    free(lines);
}

void top_write_heap_lines(Sink *sink, const View *view, const TychoAllocationReportOptions *options) {
    write_heaviest_lines(sink, view, (LineQuery){LUA_LINES, .count = options->top, .sizes = options});
}

void top_write_lines_of(Sink *sink, const View *view, const TychoFrame *frame, size_t count) {
    LineKind kind = frame->kind == TYCHO_FRAME_MACHINE ? MACHINE_LINES : LUA_LINES;
    write_heaviest_lines(sink, view, (LineQuery){kind, frame, .count = count});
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
    sum_lines(lines, view, OWN_LUA_LINES, NULL);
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

static void write_interpreted_lines(Sink *sink, const View *view, const TierTimes *times, size_t count) {
    Table *table = table_create(sink, times->line_count);
    if (table == NULL) return;
    double whole = (double)(times->machine_microseconds + times->interpreted_microseconds);
    for (uint32_t index = 0; index < times->line_count; index++) {
        const InterpretedLine *line = &times->lines[index];
        if ((double)line->microseconds >= smallest_interpreted_line * whole)
            table->rows[table->count++] = (Row){line->frame, line->line, line->microseconds * 1000, index};
    }
    table_keep_heaviest(table, count < MAX_INTERPRETED_LINES ? count : MAX_INTERPRETED_LINES);
    sink_text(sink, table->count > 0 ? " These lines were interpreted:\n" : "\n");
    for (const Row *row = table->rows; row < table->rows + table->count; row++) {
        top_write_share(sink, view, row->weight);
        write_name_and_location(sink, table, row);
        pad(sink, source_location_measure(&table->folder, row->frame, row->line), table->location_width);
        sink_format(sink, "  %s\n", times->lines[row->total].reason);
    }
    free(table);
}

// Returns NULL unless one reason accounts for all the Lua time.
static const char *find_only_reason(const TierTimes *times) {
    if (times->machine_microseconds > 0 || times->line_count == 0) return NULL;
    for (uint32_t index = 1; index < times->line_count; index++) {
        if (times->lines[index].reason != times->lines[0].reason) return NULL;
    }
    return times->lines[0].reason;
}

// The Lua time is that of Lua's own instructions, without C functions and the collector. Files do not keep this.
static void write_tiers(Sink *sink, const View *view, size_t count) {
    if (view->cpu_profile == NULL) return;
    const TierTimes *times = &view->cpu_profile->tier_times;
    double whole = (double)(times->machine_microseconds + times->interpreted_microseconds);
    if (whole == 0) return;
    sink_format(sink, "\nMachine code ran %s of the %s in Lua's own instructions",
                text_percent((double)times->machine_microseconds, whole).text, text_duration(whole * 1000).text);
    const char *reason = find_only_reason(times);
    if (reason != NULL) {
        sink_format(sink, ": %s.\n", reason);
        return;
    }
    sink_byte(sink, '.');
    write_interpreted_lines(sink, view, times, count);
}

// It goes by the name, which is all that a saved profile has.
static bool is_tychos_own(const char *name) {
    static const char *const starts[] = {"coroutine.", "debug.",   "FILE*:",  "io.",    "ipairs ", "math.",
                                         "os.",        "package.", "string.", "table.", "tycho.",  "utf8."};
    static const char *const names[] = {
        "assert",  "collectgarbage", "dofile",       "error",    "getmetatable", "ipairs", "load",   "loadfile",
        "next",    "pairs",          "pcall",        "print",    "rawequal",     "rawget", "rawlen", "rawset",
        "require", "select",         "setmetatable", "tonumber", "tostring",     "type",   "warn",   "xpcall"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        if (strncmp(name, starts[i], strlen(starts[i])) == 0) return true;
    }
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(name, names[i]) == 0) return true;
    }
    return false;
}

static void suggest_native_frames(Sink *sink, const View *view) {
    int64_t nanoseconds = 0, ticks = 0;
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        const TychoFrame *frame = view_frame(view, cost->node);
        bool is_host = frame->kind == TYCHO_FRAME_SPECIAL && strcmp(frame->name, "(program)") == 0;
        if (!is_host && (frame->kind != TYCHO_FRAME_NATIVE || is_tychos_own(frame->name))) continue;
        nanoseconds += cost->values[VALUE_CPU_NANOSECONDS];
        ticks += cost->values[VALUE_TICKS];
    }
    double whole = (double)view_total_value(view, VALUE_CPU_NANOSECONDS);
    if (ticks < MUCH_C_SAMPLES || nanoseconds == 0 || (double)nanoseconds < much_c_share * whole) return;
    sink_format(sink, "\n%s of the CPU time is in the host or in C modules; --cpu-prof-native would show where.\n",
                text_percent((double)nanoseconds, whole).text);
}

void top_write_cpu(Sink *sink, const View *view, size_t count) {
    view_write_summary(sink, view);
    sink_byte(sink, '\n');
    top_write_functions(sink, view, count);
    write_heaviest_lines(sink, view, (LineQuery){LUA_LINES, .count = count});
    bool is_native = view_has_machine_frames(view);
    if (is_native) write_heaviest_lines(sink, view, (LineQuery){MACHINE_LINES, .count = count});
    write_cache_lines(sink, view, count);
    if (view->dropped_event_count > 0) {
        sink_format(sink, "\n%" PRIu64 " reports from inline caches were dropped.\n", view->dropped_event_count);
    }
    if (view->kind == VIEW_CPU && !is_native) suggest_native_frames(sink, view);
    write_tiers(sink, view, count);
}

static bool is_in_tree(const View *view, uint32_t node) {
    return (double)view->nodes[node].total >= smallest_branch * (double)view->nodes[0].total;
}

static void write_outline(Sink *sink, const Outline *outline) {
    const View *tree = &outline->tree;
    WorkingFolder folder;
    working_folder_read(&folder);
    sink_format(sink, "\nCall tree, down to %s\n%18s%18s\n", text_percent(smallest_branch, 1).text, "total", "self");
    for (ViewWalk walk = {0}; view_walk_next(tree, &walk, is_in_tree(tree, walk.node));) {
        if (!is_in_tree(tree, walk.node)) continue;
        const ViewNode *node = &tree->nodes[walk.node];
        top_write_share(sink, tree, node->total);
        top_write_share(sink, tree, node->self);
        text_write_indent(sink, walk.depth);
        source_location_write_frame(sink, &folder, view_frame(tree, walk.node), 0);
        outline_write_remarks(sink, outline, walk.node);
        sink_byte(sink, '\n');
    }
}

void top_write_tree(Sink *sink, const View *view) {
    if (view->nodes[0].total == 0) return;
    Outline outline;
    if (outline_fold(&outline, view, NULL)) {
        write_outline(sink, &outline);
    } else {
        sink_fail(sink, ENOMEM);
    }
    outline_release(&outline);
}
