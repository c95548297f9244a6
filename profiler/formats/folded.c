// Writes a view as folded stacks: "main app.lua:1;update app.lua:12 340". The counts of a CPU profile are samples.
// Any other kind opens with a stack that has a count of 0, which flame graph tools draw as nothing, and says what its
// counts are: "(tycho kind=live unit=bytes interval=524288) 0".
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct FoldedWriter {
    WorkingFolder folder;
    Sink label; // passes what it gets to the output, without the format's own separator
    uint32_t path[];
} FoldedWriter;

static int pass_without_semicolons(void *context, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) sink_byte(context, (char)(bytes[i] == ';' ? ',' : bytes[i]));
    return 0;
}

static void write_frame(FoldedWriter *writer, const TychoFrame *frame, int32_t line) {
    if (frame_has_source(frame)) {
        source_location_write_frame(&writer->label, &writer->folder, frame, line);
    } else {
        text_write_printable(&writer->label, frame->name, strlen(frame->name));
    }
    if (frame->kind == TYCHO_FRAME_MACHINE) sink_text(&writer->label, " [native]");
    sink_flush(&writer->label);
}

static void write_heading(Sink *sink, const View *view) {
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "microseconds", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"};
    if (view->kind == VIEW_CPU || view->kind == VIEW_SAMPLES || view->nodes[0].total == 0) return;
    const ViewKindInfo *kind = &view_kinds[view->kind];
    sink_format(sink, "(tycho kind=%s unit=%s interval=%" PRId64 ") 0\n", kind->name, units[kind->unit],
                view->interval);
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
        write_frame(writer, view_frame(view, writer->path[depth]), line);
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
    write_heading(sink, view);
    for (size_t i = 0; i < view->cost_count;) {
        uint32_t node = view->costs[i].node;
        int64_t count = 0;
        for (; i < view->cost_count && view->costs[i].node == node; i++) {
            const ViewCost *cost = &view->costs[i];
            count += view->kind == VIEW_CPU ? cost->values[VALUE_TICKS] : view_weight(view, cost);
        }
        if (view->kind == VIEW_WAIT) count = (count + 500) / 1000;
        if (count > 0) write_stack(sink, writer, view, node, count);
    }
    free(writer);
}
