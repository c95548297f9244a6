// See go_text.h.
#include "inspector/pprof/go_text.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Record {
    const PprofPart *part;
    const ViewCost *cost;
} Record;

static int64_t weigh(const Record *record) {
    return view_weight(record->part->view, record->cost);
}

static int compare_heaviest_first(const void *left, const void *right) {
    const Record *a = left, *b = right;
    if (weigh(a) != weigh(b)) return weigh(a) > weigh(b) ? -1 : 1;
    if (a->part != b->part) return a->part < b->part ? -1 : 1;
    return (a->cost > b->cost) - (a->cost < b->cost);
}

static void write_text(Sink *sink, const char *text) {
    text_write_printable(sink, text, strlen(text));
}

// Readers of this text tell stacks apart by their addresses.
static uint64_t make_address(const TychoStack *stack) {
    uint64_t hash = hash_fnv((uint32_t)stack->line + HASH_MULTIPLIER, stack->frame->name, strlen(stack->frame->name));
    return hash_fnv(hash, stack->frame->url, strlen(stack->frame->url)) >> 16;
}

static void write_place(Sink *sink, const TychoStack *stack) {
    write_text(sink, stack->frame->kind == TYCHO_FRAME_LUA ? stack->frame->url : "[C]");
    sink_format(sink, ":%d\n", (int)stack->line);
}

static void write_label(Sink *sink, const char *label) {
    sink_text(sink, "{\"state\":");
    json_string(&(Json){.sink = sink}, label);
    sink_byte(sink, '}');
}

static void write_count(Sink *sink, const Record *record, bool has_label) {
    sink_format(sink, "%" PRId64, weigh(record));
    if (record->part->view->kind == VIEW_WAIT) sink_format(sink, " %" PRId64, record->cost->values[VALUE_WAITS]);
    sink_text(sink, " @");
    for (const TychoStack *stack = record->cost->stack; stack != NULL; stack = stack->caller)
        sink_format(sink, " 0x%" PRIx64, make_address(stack));
    if (has_label) {
        sink_text(sink, "\n# labels: ");
        write_label(sink, record->part->label);
    }
    sink_byte(sink, '\n');
    for (const TychoStack *stack = record->cost->stack; stack != NULL; stack = stack->caller) {
        sink_format(sink, "#\t0x%" PRIx64 "\t", make_address(stack));
        write_text(sink, stack->frame->name);
        sink_text(sink, "+0x0\t");
        write_place(sink, stack);
    }
}

static void write_traceback(Sink *sink, const Record *record, size_t number, bool has_label) {
    sink_format(sink, "goroutine %zu [suspended", number);
    if (weigh(record) > 1) sink_format(sink, ", %" PRId64 " coroutines", weigh(record));
    if (has_label) {
        sink_text(sink, " labels:");
        write_label(sink, record->part->label);
    }
    sink_text(sink, "]:\n");
    for (const TychoStack *stack = record->cost->stack; stack != NULL; stack = stack->caller) {
        write_text(sink, stack->frame->name);
        sink_text(sink, "(...)\n\t");
        write_place(sink, stack);
    }
}

static void write_notes(Sink *sink, const PprofPart *parts, size_t part_count) {
    for (const PprofPart *part = parts; part < parts + part_count; part++) {
        if (part->view->note == NULL) continue;
        sink_text(sink, "# state ");
        write_text(sink, part->label);
        sink_format(sink, ": %s\n", part->view->note);
    }
}

void go_text_write(Sink *sink, ViewKind kind, GoTextLevel level, const PprofPart *parts, size_t part_count) {
    size_t count = 0;
    for (size_t index = 0; index < part_count; index++) count += parts[index].view->cost_count;
    Record *records = calloc(count + 1, sizeof *records), *end = records;
    if (records == NULL) {
        sink_fail(sink, ENOMEM);
        return;
    }
    int64_t coroutine_count = 0;
    for (const PprofPart *part = parts; part < parts + part_count; part++) {
        for (size_t index = 0; index < part->view->cost_count; index++)
            *end++ = (Record){part, &part->view->costs[index]};
        if (kind == VIEW_COROUTINES) coroutine_count += part->view->nodes[0].total;
    }
    qsort(records, count, sizeof *records, compare_heaviest_first);

    bool has_tracebacks = kind == VIEW_COROUTINES && level == GO_TEXT_TRACEBACKS;
    if (kind == VIEW_WAIT) {
        sink_text(sink, "--- contention:\ncycles/second=1000000000\n");
    } else if (!has_tracebacks) {
        sink_format(sink, "goroutine profile: total %" PRId64 "\n", coroutine_count);
    }
    for (size_t index = 0; index < count; index++) {
        if (has_tracebacks) {
            write_traceback(sink, &records[index], index + 1, part_count > 1);
        } else {
            write_count(sink, &records[index], part_count > 1);
        }
        sink_byte(sink, '\n');
    }
    write_notes(sink, parts, part_count);
    free(records);
}
