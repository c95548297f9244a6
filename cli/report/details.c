// See details.h.
#include "cli/report/details.h"

#include "base/paths.h"
#include "cli/report/input/input.h"
#include "cli/report/source_files.h"
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <stdlib.h>
#include <string.h>

typedef enum { FIT_NONE, FIT_PART_OF_NAME, FIT_INNER_LINE, FIT_LAST_NAME, FIT_EXACT } Fit;

static bool ends_with(const char *text, const char *end, size_t end_length, const char *separators) {
    size_t length = strlen(text);
    if (end_length > length || memcmp(text + length - end_length, end, end_length) != 0) return false;
    return end_length == length || strchr(separators, text[length - end_length - 1]) != NULL;
}

// Whether `place` is the end of the frame's path, with or without a line: `inner_line`, or for 0 its first.
static bool is_at(const TychoFrame *frame, int32_t inner_line, const char *place) {
    Quantity line = source_location_format_line(frame, inner_line);
    size_t length = strlen(place), line_length = strlen(line.text);
    if (length > line_length && strcmp(place + length - line_length, line.text) == 0) length -= line_length;
    return length > 0 && ends_with(frame->url, place, length, "/");
}

static Fit measure_fit(const TychoFrame *frame, const char *wanted) {
    size_t name_length = strlen(frame->name);
    if (strncmp(wanted, frame->name, name_length) == 0) {
        const char *rest = wanted + name_length;
        if (rest[0] == '\0' || (rest[0] == ' ' && is_at(frame, 0, rest + strspn(rest, " ")))) return FIT_EXACT;
    }
    if (ends_with(frame->name, wanted, strlen(wanted), ".:") || is_at(frame, 0, wanted)) return FIT_LAST_NAME;
    return strstr(frame->name, wanted) != NULL ? FIT_PART_OF_NAME : FIT_NONE;
}

typedef struct Found {
    Fit fit;
    int64_t total;
    uint32_t function;
} Found;

static int compare_best_first(const void *left, const void *right) {
    const Found *a = left, *b = right;
    if (a->fit != b->fit) return a->fit > b->fit ? -1 : 1;
    if (a->total != b->total) return a->total > b->total ? -1 : 1;
    return a->function < b->function ? -1 : 1;
}

// The tables of lines and of stacks name lines inside functions, so a user may well give one of those.
static void fit_inner_lines(const View *view, const char *wanted, Found *found) {
    const char *colon = strrchr(wanted, ':');
    long line = colon != NULL ? strtol(colon + 1, NULL, 10) : 0;
    for (const ViewCost *cost = view->costs; line > 0 && cost < view->costs + view->cost_count; cost++) {
        ViewPlace place = view_place_of_cost(cost);
        do {
            Found *function = &found[view->nodes[place.node].function];
            if (place.line == line && function->fit < FIT_INNER_LINE && function->total > 0 &&
                is_at(view_frame(view, place.node), place.line, wanted)) {
                function->fit = FIT_INNER_LINE;
            }
        } while (view_move_to_caller(view, &place));
    }
}

bool details_write_function(Sink *sink, const View *view, const char *wanted, size_t rows, Failure *failure) {
    Found *found = calloc(view->function_count, sizeof *found);
    if (found == NULL) return failure_set_no_memory(failure);
    for (uint32_t i = 0; i < view->function_count; i++) {
        const ViewFunction *function = &view->functions[i];
        found[i] = (Found){function->total > 0 ? measure_fit(function->frame, wanted) : FIT_NONE, function->total, i};
    }
    fit_inner_lines(view, wanted, found);
    qsort(found, view->function_count, sizeof *found, compare_best_first);
    Found best = found[0];
    size_t count = 0;
    for (; best.fit >= FIT_INNER_LINE && count < view->function_count && found[count].fit == best.fit; count++) {
        if (count < rows) callers_write(sink, view, found[count].function, rows);
    }
    if (count > rows)
        sink_format(sink, "\n... and %zu more that fit; add the file and line to pick one\n", count - rows);
    free(found);
    if (best.fit == FIT_PART_OF_NAME) {
        return failure_set(failure, NULL, "the profile has no function '%s', but it has '%s'", wanted,
                           view->functions[best.function].frame->name);
    }
    return count > 0 || failure_set(failure, NULL, "the profile has no function '%s'", wanted);
}

// Returns the url that shares the most steps with the path, or NULL after setting `failure`.
static const char *find_url(const View *view, const char *path, Failure *failure) {
    char *real_path = path_resolve(path, NULL);
    const char *best = NULL, *rival = NULL;
    uint32_t best_score = 0;
    for (uint32_t i = 0; i < view->function_count; i++) {
        const TychoFrame *frame = view->functions[i].frame;
        uint32_t steps = source_files_count_common_steps(frame->url, path);
        uint32_t real_steps = real_path != NULL ? source_files_count_common_steps(frame->url, real_path) : 0;
        if (real_steps > steps) steps = real_steps;
        if (steps == 0 || !frame_has_source(frame)) continue;
        // A url that is all matched has no folder that speaks against it.
        uint32_t score = 2 * steps + (steps == source_files_count_common_steps(frame->url, frame->url));
        if (best != NULL && score == best_score && strcmp(best, frame->url) != 0) rival = frame->url;
        if (score <= best_score) continue;
        best_score = score;
        best = frame->url;
        rival = NULL;
    }
    free(real_path);
    if (best == NULL) failure_set(failure, path, "the profile has no cost in this file");
    if (best != NULL && rival != NULL)
        failure_set(failure, path, "it could be the profile's '%s' or its '%s'", best, rival);
    return failure->is_set ? NULL : best;
}

bool details_write_source(Sink *sink, const View *view, const char *path, Failure *failure) {
    Input input;
    SinkMemory text = {0};
    bool is_read = input_open(&input, path, failure) && input_take_rest(&input, &text);
    const char *url = is_read ? find_url(view, path, failure) : NULL;
    if (url != NULL) annotated_source_write(sink, view, url, text.bytes, text.length);
    input_close(&input);
    free(text.bytes);
    return url != NULL;
}
