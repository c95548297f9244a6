// Writes a view as folded stacks: "main app.lua:1;update app.lua:12 340".
//
// Thread: any.
#include "profiler/formats/formats.h"
#include "profiler/output/source_location.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Folder {
    Places places;
    Sink label; // passes what it gets to the output, without the format's own separator
    uint32_t path[];
} Folder;

static int pass_without_semicolons(void *context, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) sink_byte(context, (char)(bytes[i] == ';' ? ',' : bytes[i]));
    return 0;
}

static void write_stack(Sink *sink, Folder *folder, const View *view, uint32_t node, int64_t count) {
    // The root is named only for a cost of its own.
    uint32_t depth = 0;
    do {
        folder->path[depth++] = node;
        node = view->nodes[node].parent;
    } while (node != 0);
    while (depth-- > 0) {
        places_write_frame(&folder->label, &folder->places, view_frame(view, folder->path[depth]), 0);
        sink_flush(&folder->label);
        sink_byte(sink, depth > 0 ? ';' : ' ');
    }
    sink_integer(sink, count);
    sink_byte(sink, '\n');
}

void folded_write(Sink *sink, const View *view) {
    Folder *folder = malloc(sizeof *folder + (view->max_depth + 1) * sizeof folder->path[0]);
    if (folder == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    places_init(&folder->places);
    sink_to_callback(&folder->label, pass_without_semicolons, sink);
    for (size_t i = 0; i < view->charge_count;) {
        uint32_t node = view->charges[i].node;
        int64_t count = 0;
        for (; i < view->charge_count && view->charges[i].node == node; i++) {
            const ViewCharge *charge = &view->charges[i];
            count += view->kind == VIEW_CPU ? charge->values[VALUE_TICKS] : view_weight(view, charge);
        }
        if (count > 0) write_stack(sink, folder, view, node, count);
    }
    free(folder);
}
