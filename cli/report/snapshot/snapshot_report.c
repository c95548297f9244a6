// Writes the tables of holders and of groups. See snapshot_report.h.
#include "cli/report/snapshot/snapshot_report.h"

#include "cli/report/snapshot/analysis.h"
#include "profiler/output/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { COLUMN_WIDTH = 11, SHARE_WIDTH = 7, LONGEST_GROUP_NAME = 200 };

typedef struct Report {
    Sink *sink;
    const SnapshotReportOptions *options;
    Analysis analysis;
    int64_t bytes[SIDE_COUNT];
    int64_t counts[SIDE_COUNT];
} Report;

// ---- Cells ----

static Quantity format_change(int64_t bytes) {
    Quantity change;
    snprintf(change.text, sizeof change.text, "%s%.30s", bytes > 0 ? "+" : "", text_bytes((double)bytes).text);
    return change;
}

static void write_bytes(const Report *report, int64_t bytes) {
    sink_format(report->sink, "%*s", COLUMN_WIDTH, text_bytes((double)bytes).text);
}

static void write_change(const Report *report, int64_t bytes) {
    const Colors *colors = report->options->colors;
    sink_format(report->sink, "%s%*s%s", bytes > 0 ? colors->grown : colors->shrunk, COLUMN_WIDTH + 1,
                format_change(bytes).text, colors->reset);
}

static void write_share(const Report *report, int64_t bytes) {
    sink_format(report->sink, "%*s", SHARE_WIDTH, text_percent((double)bytes, (double)report->bytes[SIDE_AFTER]).text);
    write_bytes(report, bytes);
}

static void write_heading(const Report *report, const char *title, const char *columns) {
    const Colors *colors = report->options->colors;
    sink_format(report->sink, "\n%s%s%s\n%s\n", colors->heading, title, colors->reset, columns);
}

static void write_group_name(Sink *sink, const Group *group) {
    if (group->is_of_functions) sink_text(sink, "function ");
    text_write_limited(sink, group->name.bytes, LONGEST_GROUP_NAME);
}

// ---- Holders ----

// The group that has most of the members' memory, if one does: a majority vote, by weight.
static uint32_t find_main_group(const PathTree *tree, const Members *members) {
    uint32_t group = tree->group_of[members->largest];
    int64_t lead = 0;
    for (uint32_t index = 0; index < members->count; index++) {
        uint32_t object = members->objects[index];
        lead += tree->group_of[object] == group ? (int64_t)tree->bytes[object] : -(int64_t)tree->bytes[object];
        if (lead >= 0) continue;
        group = tree->group_of[object];
        lead = -lead;
    }
    return group;
}

static int64_t count_in_group(const PathTree *tree, const Members *members, uint32_t group) {
    int64_t count = 0;
    for (uint32_t index = 0; index < members->count; index++) count += tree->group_of[members->objects[index]] == group;
    return count;
}

// Says what is at a place: "Session", "500 × Session, 2 others", or in a comparison "+40 × Session".
static void write_members(const Report *report, const Place *place) {
    const Analysis *analysis = &report->analysis;
    Side side = place_larger_side(place);
    const PathTree *tree = &analysis->trees[side];
    uint32_t largest = place->sides[side].largest;
    bool is_one = place_is_one_object(place);
    if (is_one && (object_graph_is_unnamed_table(tree->graph, largest) || tree->parents[largest] == ROOT_OBJECT))
        return;

    uint32_t group = find_main_group(tree, &place->sides[side]);
    int64_t count_after = count_in_group(&analysis->trees[SIDE_AFTER], &place->sides[SIDE_AFTER], group);
    int64_t count = count_after - count_in_group(&analysis->trees[SIDE_BEFORE], &place->sides[SIDE_BEFORE], group);
    int64_t others = (int64_t)place->sides[SIDE_AFTER].count - place->sides[SIDE_BEFORE].count - count;
    Sink *sink = report->sink;
    sink_format(sink, "  %s", report->options->colors->faint);
    if (!is_one) {
        sink_format(sink, "%s%" PRId64 " \xC3\x97 ", analysis->is_comparison && count > 0 ? "+" : "",
                    count != 0 ? count : count_after);
    }
    write_group_name(sink, &analysis->groups.groups[group]);
    if (!is_one && others != 0) {
        sink_format(sink, ", %s%" PRId64 " other%s", analysis->is_comparison && others > 0 ? "+" : "", others,
                    llabs(others) == 1 ? "" : "s");
    }
    sink_text(sink, report->options->colors->reset);
}

static void write_place(const Report *report, const Place *place, const char *remark) {
    Side side = place_larger_side(place);
    path_write(report->sink, &report->analysis.trees[side], place->sides[side].largest);
    sink_text(report->sink, remark);
    write_members(report, place);
    sink_byte(report->sink, '\n');
}

// The lines under a holder have their sizes where its path starts.
static void start_detail(const Report *report, const char *size) {
    size_t indent = report->analysis.is_comparison ? 2 * COLUMN_WIDTH + 1 : SHARE_WIDTH + 2 * COLUMN_WIDTH;
    sink_repeat(report->sink, ' ', indent);
    sink_format(report->sink, "    %s ", size);
}

// In a comparison it is the growth that matters, and what a holder shares may have been there all along.
static bool shares_much(const Report *report, const Holder *holder, int64_t shared) {
    int64_t bytes = holder->bytes[SIDE_AFTER];
    if (shared == 0 || shared < bytes / 10 || holder_growth(holder) < 0) return false;
    return !report->analysis.is_comparison || shared >= bytes / 2 || holder_growth(holder) > bytes - shared;
}

static void write_holder(const Report *report, uint32_t number) {
    const Analysis *analysis = &report->analysis;
    const Holder *holder = &analysis->holders.holders[number];
    const Sharing *sharing = &analysis->sharings[number];
    Sink *sink = report->sink;
    if (analysis->is_comparison) {
        write_change(report, holder_growth(holder));
        write_bytes(report, holder->bytes[SIDE_AFTER]);
    } else {
        write_share(report, holder->bytes[SIDE_AFTER]);
        write_bytes(report, sharing->retained_bytes);
    }
    sink_text(sink, "  ");
    write_place(report, &holder->place, holder->has_holders_below ? " (the rest)" : "");

    for (const Place *part = holder->parts; part < holder->parts + holder->part_count; part++) {
        int64_t growth = place_growth(part);
        start_detail(report, (analysis->is_comparison ? format_change(growth) : text_bytes((double)growth)).text);
        sink_text(sink, "in ");
        write_place(report, part, "");
    }
    int64_t shared = holder->bytes[SIDE_AFTER] - sharing->retained_bytes;
    if (sharing->sharer.bytes == 0 || !shares_much(report, holder, shared)) return;
    start_detail(report, text_bytes((double)shared).text);
    sink_text(sink, "is also held from elsewhere, such as ");
    path_write_alike(sink, &analysis->trees[SIDE_AFTER], sharing->sharer.first, sharing->sharer.last);
    sink_byte(sink, '\n');
}

// Writes those that grew, or with a `sign` of -1 those that shrank, the most first. Returns how many there were.
static size_t write_holders(const Report *report, int sign, const char *title, const char *columns) {
    const Holders *holders = &report->analysis.holders;
    uint32_t row = 0;
    for (; row < holders->count && row < report->options->rows; row++) {
        uint32_t number = sign > 0 ? row : holders->count - 1 - row;
        if (sign * holder_growth(&holders->holders[number]) < 0) break;
        if (row == 0) write_heading(report, title, columns);
        write_holder(report, number);
    }
    return row;
}

// ---- Groups ----

static int64_t group_growth(const Group *group) {
    return group->bytes[SIDE_AFTER] - group->bytes[SIDE_BEFORE];
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = left;
    const Group *b = right;
    if (llabs(group_growth(a)) != llabs(group_growth(b)))
        return llabs(group_growth(a)) > llabs(group_growth(b)) ? -1 : 1;
    int order = strcmp(a->name.bytes, b->name.bytes);
    return order != 0 ? order : a->is_of_functions - b->is_of_functions;
}

// It sorts the groups, so their numbers mean nothing afterwards.
static void write_groups(Report *report, const char *title, const char *columns) {
    Groups *groups = &report->analysis.groups;
    qsort(groups->groups, groups->count, sizeof(Group), compare_groups);
    for (uint32_t row = 0; row < groups->count && row < report->options->rows; row++) {
        const Group *group = &groups->groups[row];
        if (group_growth(group) == 0) break;
        if (row == 0) write_heading(report, title, columns);
        if (report->analysis.is_comparison) {
            write_change(report, group_growth(group));
            write_bytes(report, group->bytes[SIDE_AFTER]);
            sink_format(report->sink, "%+*" PRId64 "  ", COLUMN_WIDTH,
                        group->counts[SIDE_AFTER] - group->counts[SIDE_BEFORE]);
        } else {
            write_share(report, group->bytes[SIDE_AFTER]);
            write_bytes(report, (int64_t)group->retained_bytes);
            sink_format(report->sink, "%*" PRId64 "  ", COLUMN_WIDTH, group->counts[SIDE_AFTER]);
        }
        write_group_name(report->sink, group);
        sink_byte(report->sink, '\n');
    }
}

// ---- Reports ----

static bool report_create(Report *report, Input *before, Input *after) {
    if (!analysis_create(&report->analysis, before, after)) return false;
    const Groups *groups = &report->analysis.groups;
    for (const Group *group = groups->groups; group < groups->groups + groups->count; group++) {
        for (Side side = 0; side < SIDE_COUNT; side++) {
            report->bytes[side] += group->bytes[side];
            report->counts[side] += group->counts[side];
        }
    }
    return true;
}

static void write_summary(const Report *report, const char *label, Side side, const Input *input) {
    sink_format(report->sink, "%s%s in %" PRId64 " objects, from ", label, text_bytes((double)report->bytes[side]).text,
                report->counts[side]);
    text_write_limited(report->sink, input->name, SIZE_MAX);
    sink_byte(report->sink, '\n');
}

bool snapshot_report_write(Sink *sink, Input *input, const SnapshotReportOptions *options) {
    Report report = {.sink = sink, .options = options};
    bool is_done = report_create(&report, NULL, input);
    if (is_done) {
        write_summary(&report, "Heap snapshot: ", SIDE_AFTER, input);
        write_holders(&report, 1, "Largest holders", "              size   retained");
        write_groups(&report, "Largest groups", "              self   retained    objects");
    }
    analysis_release(&report.analysis);
    return is_done;
}

bool snapshot_report_compare(Sink *sink, Input *before, Input *after, const SnapshotReportOptions *options,
                             double *out_growth_percent) {
    static const char columns[] = "      change        now";
    Report report = {.sink = sink, .options = options};
    bool is_done = report_create(&report, before, after);
    if (is_done) {
        int64_t growth = report.bytes[SIDE_AFTER] - report.bytes[SIDE_BEFORE];
        *out_growth_percent = 100 * (double)growth / fmax((double)report.bytes[SIDE_BEFORE], 1);
        write_summary(&report, "Old: ", SIDE_BEFORE, before);
        write_summary(&report, "New: ", SIDE_AFTER, after);
        sink_format(sink, "Change: %s (%s%s%%)\n", format_change(growth).text, growth > 0 ? "+" : "",
                    text_decimal(*out_growth_percent, 1).text);
        size_t count = write_holders(&report, 1, "What grew", columns);
        count += write_holders(&report, -1, "What shrank", columns);
        if (count == 0) sink_text(sink, "\nNo holder grew or shrank.\n");
        write_groups(&report, "Groups that changed", "      change        now    objects");
    }
    analysis_release(&report.analysis);
    return is_done;
}
