// Writes a comparison for a terminal. See comparison.h.
#include "cli/report/comparison.h"

#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// A longer name overflows in its own row, and does not widen the column.
enum { WIDEST_NAME = 44 };

static const double noteworthy_crowding = 0.25;

typedef struct Row {
    const TychoFrame *frame;
    const Change *change;
    bool is_new;
    bool is_gone;
} Row;

typedef struct Writer {
    Sink *sink;
    const Comparison *comparison;
    const Colors *colors;
    WorkingFolder folder;
    size_t row_limit;
    Row *rows;
} Writer;

static Quantity format_cost(const Comparison *comparison, double cost) {
    return view_format_weight(&comparison->after->view, llround(cost));
}

static Quantity with_sign(double number, Quantity magnitude) {
    Quantity result;
    snprintf(result.text, sizeof result.text, "%c%.38s", number < 0 ? '-' : '+', magnitude.text);
    return result;
}

static Quantity format_difference(const Comparison *comparison, const Change *change) {
    return with_sign(change_difference(change), format_cost(comparison, fabs(change_difference(change))));
}

static Quantity format_percent(const Change *change) {
    if (change->before == 0 && change->after > 0) return (Quantity){"from 0"};
    return with_sign(change_difference(change), text_percent(fabs(change_difference(change)), change->before));
}

static const char *choose_color(const Colors *colors, const Change *change) {
    return !change->is_real ? colors->faint : change_difference(change) > 0 ? colors->grown : colors->shrunk;
}

static const char *name_measure(ViewKind kind) {
    static const char *const names[VIEW_KIND_COUNT] = {
        [VIEW_CPU] = "CPU time",          [VIEW_LIVE_HEAP] = "Live memory", [VIEW_ALLOCATED_HEAP] = "Allocated memory",
        [VIEW_PEAK_HEAP] = "Peak memory", [VIEW_WAIT] = "Time waited",      [VIEW_COROUTINES] = "Suspended coroutines",
        [VIEW_SAMPLES] = "Samples"};
    return names[kind];
}

static void write_totals(const Writer *writer) {
    Sink *sink = writer->sink;
    const Comparison *comparison = writer->comparison;
    const Change *total = &comparison->total;
    sink_format(sink, "%s: %s before, %s after: %s%s%s", name_measure(comparison->after->view.kind),
                format_cost(comparison, total->before).text, format_cost(comparison, total->after).text,
                choose_color(writer->colors, total), format_percent(total).text, writer->colors->reset);
    if (total->noise >= 1 && total->before > 0) {
        sink_format(sink, ", %s the noise of %s", total->is_real ? "beyond" : "within",
                    text_percent(total->noise, total->before).text);
    } else if (comparison->before->view.interval == 1 && comparison->after->view.interval == 1) {
        sink_text(sink, ", counted exactly");
    }
    const char *doubt = comparison->after->doubt != NULL ? comparison->after->doubt : comparison->before->doubt;
    if (doubt != NULL) sink_format(sink, "; %s", doubt);
    sink_byte(sink, '\n');
    uint32_t old_runs = comparison->before->run_count, new_runs = comparison->after->run_count;
    if (old_runs > 1 || new_runs > 1) {
        static const char *const orders[] = {[ORDER_IN_TURNS] = ", recorded in turns",
                                             [ORDER_ADJACENT] = "",
                                             [ORDER_FAR_APART] = ", recorded far apart"};
        sink_format(sink, "Means of %" PRIu32 " run%s before and %" PRIu32 " after%s.\n", old_runs,
                    old_runs == 1 ? "" : "s", new_runs, comparison->after->is_time ? orders[comparison->order] : "");
    } else if (comparison->after->is_time) {
        sink_text(sink, "One run of each cannot tell a slower program from a slower machine, unless only a part of it "
                        "changed.\nA folder of runs for each side can.\n");
    }
    if (comparison->crowding <= noteworthy_crowding) return;
    sink_format(sink, "The machine was busy: a side spent %s of its time waiting for a processor, which adds noise.\n",
                text_percent(comparison->crowding, 1).text);
    if (comparison->timing == WITH_RUNNABLE) {
        sink_text(sink, "That time counts on both sides, since one of the files does not tell it from CPU time.\n");
    }
}

static int compare_largest_first(const void *left, const void *right) {
    const Row *a = left, *b = right;
    if (a->change->is_real != b->change->is_real) return a->change->is_real ? -1 : 1;
    // What the machine explains counts last.
    double sizes[2][2] = {{fabs(a->change->net), fabs(b->change->net)},
                          {fabs(change_difference(a->change)), fabs(change_difference(b->change))}};
    for (size_t i = a->change->is_real; i < 2; i++) {
        if (sizes[i][0] != sizes[i][1]) return sizes[i][0] > sizes[i][1] ? -1 : 1;
    }
    if (a->frame->kind != b->frame->kind) return a->frame->kind < b->frame->kind ? -1 : 1;
    if (a->change->after != b->change->after) return a->change->after < b->change->after ? -1 : 1;
    return a->change < b->change ? -1 : 1;
}

static void write_row(const Writer *writer, const Row *row, size_t name_width) {
    Sink *sink = writer->sink;
    const Comparison *comparison = writer->comparison;
    const Change *change = row->change;
    Quantity percent = row->is_new ? (Quantity){"new"} : row->is_gone ? (Quantity){"gone"} : format_percent(change);
    sink_format(sink, "%s%12s %8s %-7s%s %10s %10s  ", choose_color(writer->colors, change),
                format_difference(comparison, change).text, percent.text, change->is_real ? "" : "(noise)",
                writer->colors->reset, format_cost(comparison, change->before).text,
                format_cost(comparison, change->after).text);
    size_t used = text_write_limited(sink, row->frame->name, SIZE_MAX);
    if (source_location_measure(&writer->folder, row->frame, 0) > 0) {
        sink_repeat(sink, ' ', 2 + (used < name_width ? name_width - used : 0));
        source_location_write(sink, &writer->folder, row->frame, 0);
    }
    sink_byte(sink, '\n');
}

// With callees it lists only real changes that the function's own cost does not account for.
static bool belongs(const FunctionChange *function, CostScope scope, double sign) {
    if (scope == COST_OWN) return sign * change_difference(&function->own) >= 0.5;
    double own = function->own.is_real ? fabs(change_difference(&function->own)) : 0;
    return function->with_callees.is_real && sign * change_difference(&function->with_callees) > 1.25 * own;
}

// Returns how many functions belong in it.
static size_t write_table(const Writer *writer, const char *heading, CostScope scope, double sign) {
    size_t count = 0, name_width = 0;
    for (size_t i = 0; i < writer->comparison->function_count; i++) {
        const FunctionChange *function = &writer->comparison->functions[i];
        if (!belongs(function, scope, sign)) continue;
        const Change *all = &function->with_callees;
        writer->rows[count++] = (Row){function->frame, scope == COST_OWN ? &function->own : all,
                                      sign > 0 && all->before == 0, sign < 0 && all->after == 0};
    }
    if (count == 0) return 0;
    qsort(writer->rows, count, sizeof *writer->rows, compare_largest_first);
    size_t shown = count < writer->row_limit ? count : writer->row_limit;
    for (size_t i = 0; i < shown; i++) {
        size_t width = text_count_characters(writer->rows[i].frame->name);
        if (width > name_width && width <= WIDEST_NAME) name_width = width;
    }
    sink_format(writer->sink, "\n%s%s%s\n%21s %18s %10s\n", writer->colors->heading, heading, writer->colors->reset,
                "change", "before", "after");
    for (size_t i = 0; i < shown; i++) write_row(writer, &writer->rows[i], name_width);
    return count;
}

void comparison_write(Sink *sink, const Comparison *comparison, size_t rows, const Colors *colors) {
    Writer writer = {.sink = sink, .comparison = comparison, .colors = colors, .row_limit = rows};
    writer.rows = calloc(comparison->function_count + 1, sizeof *writer.rows);
    if (writer.rows == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    working_folder_read(&writer.folder);
    write_totals(&writer);
    size_t count = write_table(&writer, "Grew", COST_OWN, 1);
    count += write_table(&writer, "Shrank", COST_OWN, -1);
    count += write_table(&writer, "Grew with the functions that they call", COST_WITH_CALLEES, 1);
    count += write_table(&writer, "Shrank with the functions that they call", COST_WITH_CALLEES, -1);
    if (count == 0) sink_text(sink, "\nNo function changed.\n");
    free(writer.rows);
}

static void write_cause(Sink *sink, const Comparison *comparison, Verdict verdict) {
    if (verdict.frame != NULL) {
        WorkingFolder folder;
        working_folder_read(&folder);
        source_location_write_frame(sink, &folder, verdict.frame, 0);
    } else {
        sink_text(sink, "the total");
    }
    if (verdict.scope == COST_WITH_CALLEES) sink_text(sink, ", with the functions that it calls,");
    bool is_proven = verdict.outcome == GATE_FAILED;
    double growth = is_proven ? change_difference(verdict.change) : verdict.change->suspected;
    sink_text(sink, is_proven ? " grew" : " may have grown");
    if (verdict.change->before > 0) {
        sink_format(sink, " by %s", text_percent(growth, verdict.change->before).text);
    } else {
        sink_format(sink, " from nothing to %s", format_cost(comparison, growth).text);
    }
    if (growth != change_difference(verdict.change)) sink_text(sink, " against the rest");
}

static const char *choose_advice(const Comparison *comparison) {
    if (view_is_heap(&comparison->after->view)) {
        return comparison->before->view.interval == 1 && comparison->after->view.interval == 1
                   ? "record with --hash-seed, or give each side more runs"
                   : "count exactly, with --heap-prof-interval=1";
    }
    if (!comparison->after->is_time) return "give each side more runs";
    return comparison->order == ORDER_IN_TURNS
               ? "record more runs or longer ones"
               : "give each side a folder of 20 runs, recorded in turns on one machine: old, new, old, new";
}

// Returns whether the noise is over the limit, in the total or in the largest function.
static bool write_blind_spot(Sink *sink, const Comparison *comparison, double percent) {
    const Change *total = &comparison->total, *largest = total;
    for (size_t i = 0; i < comparison->function_count; i++) {
        const Change *own = &comparison->functions[i].own;
        if (own->before > 0 && (largest == total || own->before > largest->before)) largest = own;
    }
    if (total->before == 0 || fmax(total->noise / total->before, largest->noise / largest->before) <= percent / 100)
        return false;
    sink_format(sink, "The noise could hide %s in the total, and %s in the largest function.\n",
                text_percent(total->noise, total->before).text, text_percent(largest->noise, largest->before).text);
    return true;
}

void comparison_write_gate(Sink *sink, const Comparison *comparison, Verdict verdict, double percent,
                           const Colors *colors) {
    if (verdict.outcome == GATE_PASSED) {
        sink_format(sink, "\n%sPassed%s: nothing grew by over %g%% and beyond the noise.\n", colors->shrunk,
                    colors->reset, percent);
    } else {
        bool has_failed = verdict.outcome == GATE_FAILED;
        sink_format(sink, "\n%s%s%s: ", has_failed ? colors->grown : colors->heading,
                    has_failed ? "Failed" : "Inconclusive", colors->reset);
        write_cause(sink, comparison, verdict);
        sink_format(sink, ", and the limit is %g%%.\n", percent);
        if (has_failed) return;
    }
    if (write_blind_spot(sink, comparison, percent) || verdict.outcome == GATE_INCONCLUSIVE) {
        sink_format(sink, "To see more, %s.\n", choose_advice(comparison));
    }
}
