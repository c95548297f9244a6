// Writes a source file with the cost of each line: its own, and its total with all that it calls.
//
// Thread: any.
// Invariant: a stack counts once in a line's total, however often it passes through that line.
#include "profiler/formats/formats.h"
#include "profiler/formats/source_excerpt.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { SHARE_WIDTH = 18, TAB_WIDTH = 4 };

typedef struct Line {
    int64_t self;
    int64_t total;
    const ViewCost *last_cost; // that was added to the total
} Line;

typedef struct Listing {
    const View *view;
    bool *is_in_file; // by function
    Line *lines;      // by number; the one at 0 stands for any that the text does not have
    size_t line_count;
    bool lacks_lines; // some cost has no line, and counts where its function begins
} Listing;

static void add_cost(Listing *listing, const ViewCost *cost) {
    const View *view = listing->view;
    int64_t weight = view_weight(view, cost);
    if (weight == 0) return;
    ViewPlace place = view_place_of_cost(cost);
    do {
        if (!listing->is_in_file[view->nodes[place.node].function]) continue;
        int32_t number = place.line > 0 ? place.line : view_frame(view, place.node)->line;
        if (place.line <= 0) listing->lacks_lines = true;
        Line *line = &listing->lines[number > 0 && (size_t)number <= listing->line_count ? number : 0];
        if (place.node == cost->node) line->self += weight;
        if (line->last_cost != cost) line->total += weight;
        line->last_cost = cost;
    } while (view_move_to_caller(view, &place));
}

static void write_share(Sink *sink, const View *view, int64_t weight) {
    if (weight > 0) {
        top_write_share(sink, view, weight);
    } else {
        sink_repeat(sink, ' ', SHARE_WIDTH);
    }
}

static void write_source_line(Sink *sink, const char *at, const char *end) {
    if (at < end) sink_text(sink, "  ");
    for (; at < end && (*at == ' ' || *at == '\t'); at++) sink_repeat(sink, ' ', *at == '\t' ? TAB_WIDTH : 1);
    text_write_printable(sink, at, (size_t)(end - at));
    sink_byte(sink, '\n');
}

static void write_listing(Sink *sink, const Listing *listing, const char *url, const char *text, const char *end) {
    const View *view = listing->view;
    WorkingFolder folder;
    working_folder_read(&folder);
    int number_width = snprintf(NULL, 0, "%llu", (unsigned long long)listing->line_count) + 2;
    sink_byte(sink, '\n');
    text_write_limited(sink, source_location_shorten(&folder, url), SIZE_MAX);
    sink_format(sink, "\n%*s%*s\n", SHARE_WIDTH, "self", SHARE_WIDTH, "total");
    for (size_t number = 1; number <= listing->line_count; number++) {
        write_share(sink, view, listing->lines[number].self);
        write_share(sink, view, listing->lines[number].total);
        sink_format(sink, "%*zu", number_width, number);
        const char *start = text;
        write_source_line(sink, start, source_find_line_end(start, end, &text));
    }
    if (listing->lines[0].total > 0) {
        sink_format(sink, "\n%s is on lines that the file does not have. It may have changed since.\n",
                    view_format_weight(view, listing->lines[0].total).text);
    }
    if (!listing->lacks_lines) return;
    sink_text(
        sink,
        "\nWhere the line of a call was not recorded, it counts at the first line of the function that made it.\n");
    if (view->kind == VIEW_CPU) sink_text(sink, "--cpu-prof-lines records the line of every call.\n");
}

void annotated_source_write(Sink *sink, const View *view, const char *url, const char *text, size_t length) {
    Listing listing = {.view = view};
    const char *end = text + length;
    for (const char *at = text; at < end; listing.line_count++) source_find_line_end(at, end, &at);
    listing.lines = calloc(listing.line_count + 1, sizeof *listing.lines);
    listing.is_in_file = calloc(view->function_count, sizeof *listing.is_in_file);
    if (listing.lines != NULL && listing.is_in_file != NULL) {
        for (uint32_t i = 0; i < view->function_count; i++) {
            const TychoFrame *frame = view->functions[i].frame;
            listing.is_in_file[i] = frame_has_source(frame) && strcmp(frame->url, url) == 0;
        }
        for (size_t i = 0; i < view->cost_count; i++) add_cost(&listing, &view->costs[i]);
        write_listing(sink, &listing, url, text, end);
    } else {
        sink_fail(sink, ENOMEM);
    }
    free(listing.lines);
    free(listing.is_in_file);
}
