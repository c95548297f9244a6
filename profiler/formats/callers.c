// Writes one function of a view, with the functions that call it, those that it calls, and its own lines.
//
// Thread: any.
// Invariant: a caller's or callee's weight is that of the stacks which have that call, each counted once however often
// it does. So under recursion the rows may add up to more than the function's total, but none exceeds it.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Neighbour {
    uint32_t function;
    uint32_t open_calls; // on the path to the present node
    int64_t weight;
} Neighbour;

typedef struct Search {
    const View *view;
    uint32_t function;
    Neighbour *callers; // these two are by function
    Neighbour *callees;
} Search;

static void count_call(Neighbour *neighbours, uint32_t function, int64_t weight, bool is_entering) {
    Neighbour *neighbour = &neighbours[function];
    neighbour->function = function;
    if (is_entering && neighbour->open_calls++ == 0) neighbour->weight += weight;
    if (!is_entering) neighbour->open_calls--;
}

static void visit_node(void *context, uint32_t index, bool is_entering) {
    const Search *search = context;
    if (index == 0) return;
    const ViewNode *node = &search->view->nodes[index];
    uint32_t caller = search->view->nodes[node->parent].function;
    if (node->function == search->function) count_call(search->callers, caller, node->total, is_entering);
    if (caller == search->function) count_call(search->callees, node->function, node->total, is_entering);
}

static int compare_heaviest_first(const void *left_item, const void *right_item) {
    const Neighbour *left = left_item, *right = right_item;
    if (left->weight != right->weight) return left->weight > right->weight ? -1 : 1;
    return (left->function > right->function) - (left->function < right->function);
}

static void write_neighbours(Sink *sink, const Search *search, const WorkingFolder *folder, bool are_callers,
                             size_t count) {
    const View *view = search->view;
    Neighbour *neighbours = are_callers ? search->callers : search->callees;
    qsort(neighbours, view->function_count, sizeof *neighbours, compare_heaviest_first);
    size_t found = 0;
    while (found < view->function_count && neighbours[found].weight > 0) found++;
    if (found > 0) sink_text(sink, are_callers ? "\nCallers\n" : "\nCallees\n");
    for (size_t i = 0; i < found && i < count; i++) {
        top_write_share(sink, view, neighbours[i].weight);
        sink_text(sink, "  ");
        source_location_write_frame(sink, folder, view->functions[neighbours[i].function].frame, 0);
        sink_text(sink, neighbours[i].function == search->function ? " (itself)\n" : "\n");
    }
    if (found > count) sink_format(sink, "  ... and %zu more\n", found - count);
}

static void write_function(Sink *sink, Search *search, size_t count) {
    const View *view = search->view;
    const ViewFunction *function = &view->functions[search->function];
    WorkingFolder folder;
    working_folder_read(&folder);
    sink_format(sink, "\n%18s%18s\n", "self", "total");
    top_write_share(sink, view, function->self);
    top_write_share(sink, view, function->total);
    sink_text(sink, "  ");
    source_location_write_frame(sink, &folder, function->frame, 0);
    sink_byte(sink, '\n');
    view_visit(view, visit_node, search);
    write_neighbours(sink, search, &folder, true, count);
    write_neighbours(sink, search, &folder, false, count);
    top_write_lines_of(sink, view, function->frame, count);
}

void callers_write(Sink *sink, const View *view, uint32_t function, size_t count) {
    Neighbour *neighbours = calloc(2 * (size_t)view->function_count, sizeof *neighbours);
    if (neighbours == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    write_function(sink, &(Search){view, function, neighbours, neighbours + view->function_count}, count);
    free(neighbours);
}
