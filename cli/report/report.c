// See report.h.
#include "cli/report/report.h"

#include "cli/report/comparison.h"
#include "cli/report/details.h"
#include "cli/report/file_list.h"
#include "cli/report/snapshot/snapshot_report.h"
#include "profiler/formats/formats.h"

#include <math.h>
#include <string.h>

typedef struct Report {
    const Arguments *arguments;
    Sink *text;
    Failure *failure;
    const Colors *colors;
    FileList list;
    ProfileSet sides[2];
    ReadingHints hints;
    const char *first_name;
    bool has_bytes[2]; // a file of that side is not empty
    bool is_past_gate;
} Report;

// ---- Reading ----

static const char *describe_kind(ViewKind kind) {
    static const char *const descriptions[VIEW_KIND_COUNT] = {[VIEW_CPU] = "a CPU profile",
                                                              [VIEW_LIVE_HEAP] = "a heap profile of live memory",
                                                              [VIEW_ALLOCATED_HEAP] =
                                                                  "a heap profile of allocated memory",
                                                              [VIEW_PEAK_HEAP] = "a heap profile of the peak",
                                                              [VIEW_WAIT] = "a profile of time waited",
                                                              [VIEW_COROUTINES] = "a count of coroutines",
                                                              [VIEW_SAMPLES] = "a profile of counts with no unit"};
    return descriptions[kind];
}

static bool fail_mix(Input *input, const char *what, const char *other_name, const char *other, const char *advice) {
    return input_fail(input, "cannot mix kinds: this is %s, but %s is %s%s", what, other_name, other, advice);
}

static bool check_kind(Report *report, Input *input, const SavedProfile *profile) {
    ViewKind kind = profile->view.kind, wanted = report->hints.wanted_kind, others = report->hints.others_kind;
    if (wanted != NO_KIND && kind != wanted) {
        return input_fail(input, "this is %s, which --kind=%s cannot show", describe_kind(kind),
                          view_kinds[wanted].name);
    }
    if (others != NO_KIND && kind != others) {
        bool has_choice = (kind == VIEW_LIVE_HEAP && others == VIEW_ALLOCATED_HEAP) ||
                          (kind == VIEW_ALLOCATED_HEAP && others == VIEW_LIVE_HEAP);
        return fail_mix(input, describe_kind(kind), report->first_name, describe_kind(others),
                        has_choice ? "; pick one with --kind=live or --kind=allocated" : "");
    }
    report->hints.others_kind = kind;
    if (report->hints.sample_weight == 0 && kind == VIEW_CPU) report->hints.sample_weight = profile->sample_weight;
    return true;
}

static bool add_profile(Report *report, Input *input, uint32_t side, const char **out_assumed_name) {
    if (saved_profile_is_snapshot(input)) {
        return fail_mix(input, "a heap snapshot", report->first_name, describe_kind(report->hints.others_kind), "");
    }
    if (input_peek(input) != INPUT_END) report->has_bytes[side] = true;
    SavedProfile profile;
    bool is_added = saved_profile_read(&profile, input, &report->hints) && check_kind(report, input, &profile) &&
                    profile_set_add(&report->sides[side], &profile, report->failure);
    if (profile.has_assumed_kind) *out_assumed_name = input->name;
    saved_profile_release(&profile);
    return is_added;
}

// `input` is open on the first file.
static bool read_profiles(Report *report, Input *input) {
    const FileList *list = &report->list;
    const char *assumed_name = NULL;
    for (uint32_t i = 0; i < list->count; i++) {
        if (i > 0) {
            input_close(input);
            if (!input_open(input, list->files[i].path, report->failure)) return false;
        }
        input->shows_progress = list->count <= 2;
        if (!input->shows_progress) progress_show("Reading profiles", i, list->count);
        if (!add_profile(report, input, list->files[i].side, &assumed_name)) return false;
    }
    progress_show("Adding up", 0, 0);
    for (int side = 0; side <= report->arguments->is_comparison; side++) {
        if (!profile_set_finish(&report->sides[side], report->failure)) return false;
    }
    if (assumed_name != NULL) {
        failure_warn(assumed_name, "its counts have no unit, and were taken for %s like %s",
                     describe_kind(report->hints.others_kind), report->first_name);
    }
    return true;
}

// ---- Writing ----

typedef struct Drawing {
    const View *view;
    FlameGraphOptions options;
} Drawing;

static void draw(Sink *sink, const void *content) {
    const Drawing *drawing = content;
    flame_graph_write_with(sink, drawing->view, drawing->options);
}

static bool save_flame_graph(const Report *report, const View *view, const Baseline *baseline) {
    Drawing drawing = {view, {.is_bottom_up = report->arguments->is_bottom_up, .baseline = baseline}};
    return save_file(report->arguments->output, draw, &drawing) == 0 ||
           failure_set(report->failure, NULL, "%s", save_last_error());
}

static bool save_profile(const Report *report, const View *view) {
    const char *path = report->arguments->output;
    progress_show("Writing", 0, 0);
    if (format_of_path(path) == FORMAT_SVG) return save_flame_graph(report, view, NULL);
    if (save_has_extension(path, view_is_heap(view) ? ".cpuprofile" : ".heapprofile")) {
        return failure_set(report->failure, path, "%s cannot be saved in this format", describe_kind(view->kind));
    }
    return format_save(view, path) == TYCHO_OK || failure_set(report->failure, NULL, "%s", save_last_error());
}

static bool has_lines(const View *view) {
    for (const ViewCost *cost = view->costs; cost < view->costs + view->cost_count; cost++) {
        if (cost->line > 0 || cost->caller_line > 0) return true;
    }
    return false;
}

static bool write_merged(const Report *report) {
    const Arguments *arguments = report->arguments;
    const View *view = &report->sides[0].view;
    Sink *text = report->text;
    if (!arguments_want_text(arguments)) return save_profile(report, view);
    if (arguments->function != NULL || arguments->source != NULL) {
        view_write_summary(text, view);
        sink_byte(text, '\n');
        return (arguments->function == NULL ||
                details_write_function(text, view, arguments->function, arguments->rows, report->failure)) &&
               (arguments->source == NULL || details_write_source(text, view, arguments->source, report->failure));
    }
    if (arguments->output != NULL && !arguments->has_rows) {
        format_write(text, view, FORMAT_TEXT);
        return true;
    }
    format_write_report(text, view, arguments->rows);
    // A format without lines or counts leaves little in the heap report, and a file has the functions anyway.
    if (view_is_heap(view) && (arguments->output != NULL || !has_lines(view))) {
        top_write_functions(text, view, arguments->rows);
    }
    if (arguments->output != NULL) top_write_tree(text, view);
    return true;
}

// A recording that failed must not pass a gate. But a small heap may well have no samples, and a program no waits.
static bool check_side(const Report *report, int side) {
    const View *view = &report->sides[side].view;
    bool may_be_empty = view->kind != VIEW_CPU && view->kind != VIEW_SAMPLES && report->has_bytes[side];
    return view->nodes[0].total > 0 || may_be_empty ||
           failure_set(report->failure, report->arguments->paths[side], "it has no samples to compare");
}

static bool write_comparison(Report *report) {
    if (!check_side(report, 0) || !check_side(report, 1)) return false;
    const Arguments *arguments = report->arguments;
    const ProfileSet *before = &report->sides[0], *after = &report->sides[1];
    Comparison comparison;
    bool is_written = comparison_make(&comparison, before, after) || failure_set_no_memory(report->failure);
    if (is_written) comparison_write(report->text, &comparison, arguments->rows, report->colors);
    if (is_written && arguments->has_gate) {
        Verdict verdict = comparison_check_gate(&comparison, arguments->gate_percent);
        comparison_write_gate(report->text, &comparison, verdict, arguments->gate_percent, report->colors);
        report->is_past_gate = verdict.outcome == GATE_FAILED;
    }
    if (is_written && !arguments_want_text(arguments)) {
        Baseline baseline = {.view = &before->view,
                             .functions = comparison.partners,
                             .scale = 1.0 / before->run_count,
                             .newer_scale = 1.0 / after->run_count,
                             .sample_weight = fmax((double)before->sample_weight, (double)after->sample_weight),
                             .counts_runnable = comparison.timing == WITH_RUNNABLE};
        is_written = save_flame_graph(report, &after->view, &baseline);
    }
    comparison_release(&comparison);
    return is_written;
}

// ---- Snapshots ----

static bool is_snapshot(const Input *input) {
    return saved_profile_is_snapshot(input) || save_has_extension(input->name, ".heapsnapshot");
}

static bool open_snapshot(const Report *report, Input *input, uint32_t index) {
    if (!input_open(input, report->list.files[index].path, report->failure)) return false;
    return is_snapshot(input) || fail_mix(input, "no heap snapshot", report->first_name, "one", "");
}

// They cannot be merged. `input` is open on the first.
static bool write_each_snapshot(const Report *report, Input *input, const SnapshotReportOptions *options) {
    for (uint32_t i = 1; snapshot_report_write(report->text, input, options); i++) {
        if (i == report->list.count) return true;
        sink_byte(report->text, '\n');
        input_close(input);
        if (!open_snapshot(report, input, i)) break;
    }
    return false;
}

static bool compare_snapshots(Report *report, Input *before, Input *after, const SnapshotReportOptions *options) {
    const Arguments *arguments = report->arguments;
    double percent = 0;
    if (!snapshot_report_compare(report->text, before, after, options, &percent)) return false;
    if (!arguments->has_gate) return true;
    report->is_past_gate = percent > arguments->gate_percent;
    sink_format(report->text, "\n%s%s%s: the heap %s by %.1f%%, and the limit is %g%%.\n",
                report->is_past_gate ? report->colors->grown : report->colors->shrunk,
                report->is_past_gate ? "Failed" : "Passed", report->colors->reset, percent < 0 ? "shrank" : "grew",
                fabs(percent), arguments->gate_percent);
    return true;
}

// `input` is open on the first file.
static bool write_snapshots(Report *report, Input *input) {
    const Arguments *arguments = report->arguments;
    const FileList *list = &report->list;
    if (!arguments_want_text(arguments) || arguments->function != NULL || arguments->source != NULL ||
        arguments->kind != NO_KIND) {
        return input_fail(input, "a heap snapshot takes only --top, --diff, --fail-above and --output=FILE.txt");
    }
    SnapshotReportOptions options = {.rows = arguments->rows, .colors = report->colors};
    if (!arguments->is_comparison) return write_each_snapshot(report, input, &options);

    Input second;
    bool is_written = open_snapshot(report, &second, 1);
    if (is_written && list->count > 2) {
        is_written = input_fail(&second, "--diff takes one heap snapshot for each side, and no more");
    } else if (is_written) {
        bool is_in_order = list->files[0].side == 0;
        is_written = compare_snapshots(report, is_in_order ? input : &second, is_in_order ? &second : input, &options);
    }
    input_close(&second);
    return is_written;
}

// ---- The whole ----

static bool list_files(Report *report) {
    const Arguments *arguments = report->arguments;
    for (size_t i = 0; i < arguments->path_count; i++) {
        uint32_t side = arguments->is_comparison ? (uint32_t)i : 0;
        if (!file_list_add(&report->list, arguments->paths[i], side, report->failure)) return false;
    }
    file_list_sort(&report->list);
    return true;
}

static bool read_and_write(Report *report, Input *first) {
    if (!input_open(first, report->list.files[0].path, report->failure)) return false;
    report->first_name = first->name;
    if (is_snapshot(first)) return write_snapshots(report, first);
    if (!read_profiles(report, first)) return false;
    return report->arguments->is_comparison ? write_comparison(report) : write_merged(report);
}

ReportStatus report_run(const Arguments *arguments, Sink *text, Failure *failure) {
    // Runs of one program may come from several checkouts. Files to merge may be of different programs.
    PathMatching matching = arguments->is_comparison ? MATCH_ANY_ROOT : MATCH_SAME_ROOT;
    bool saves_text = arguments->output != NULL && arguments_want_text(arguments);
    Report report = {.arguments = arguments,
                     .text = text,
                     .failure = failure,
                     .colors = saves_text ? &colors_none : colors_for_standard_output(),
                     .list.output = arguments->output,
                     .sides = {{.matching = matching}, {.matching = matching}},
                     .hints = {.wanted_kind = arguments->kind, .others_kind = NO_KIND}};
    Input input = {0};
    bool is_done = list_files(&report) && read_and_write(&report, &input);
    input_close(&input);
    profile_set_release(&report.sides[0]);
    profile_set_release(&report.sides[1]);
    file_list_release(&report.list);
    return !is_done ? REPORT_FAILED : report.is_past_gate ? REPORT_PAST_GATE : REPORT_OK;
}
