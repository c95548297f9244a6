// Writes a view as folded stacks: "main app.lua:1;update app.lua:12 340".
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>

typedef struct FoldedWriter {
    WorkingFolder folder;
    Sink label; // passes what it gets to the output, without the format's own separator
    uint32_t path[];
} FoldedWriter;

static int pass_without_semicolons(void *context, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) sink_byte(context, (char)(bytes[i] == ';' ? ',' : bytes[i]));
    return 0;
}

static void write_stack(Sink *sink, FoldedWriter *writer, const View *view, uint32_t node, int64_t count) {
    // The root is named only for a cost of its own.
    uint32_t depth = 0;
    do {
        writer->path[depth++] = node;
        node = view->nodes[node].parent;
    } while (node != 0);
    while (depth-- > 0) {
        int32_t line = depth > 0 ? view->nodes[writer->path[depth - 1]].calling_line : 0;
        source_location_write_frame(&writer->label, &writer->folder, view_frame(view, writer->path[depth]), line);
        sink_flush(&writer->label);
        sink_byte(sink, depth > 0 ? ';' : ' ');
    }
    sink_integer(sink, count);
    sink_byte(sink, '\n');
}

void folded_write(Sink *sink, const View *view) {
    FoldedWriter *writer = malloc(sizeof *writer + (view->max_depth + 1) * sizeof writer->path[0]);
    if (writer == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    working_folder_read(&writer->folder);
    sink_to_callback(&writer->label, pass_without_semicolons, sink);
    for (size_t i = 0; i < view->cost_count;) {
        uint32_t node = view->costs[i].node;
        int64_t count = 0;
        for (; i < view->cost_count && view->costs[i].node == node; i++) {
            const ViewCost *cost = &view->costs[i];
            count += view->kind == VIEW_CPU ? cost->values[VALUE_TICKS] : view_weight(view, cost);
        }
        if (count > 0) write_stack(sink, writer, view, node, count);
    }
    free(writer);
}
