// Paths as text. See path_text.h.
#include "cli/report/snapshot/path_text.h"

#include "profiler/output/text.h"

#include <inttypes.h>

enum { LONGEST_KEY = 60 };

typedef struct Step {
    uint32_t owner;
    uint32_t reference;
    uint8_t flags;
} Step;

typedef struct Path {
    size_t length;
    Step steps[MAX_PATH_STEPS + 1];
} Path;

static void trace_path(const PathTree *tree, uint32_t object, Path *path) {
    path->length = 0;
    for (uint32_t at = object; at != ROOT_OBJECT; at = tree->parents[at]) path->length++;
    size_t index = path->length;
    for (uint32_t at = object; index > 0; at = tree->parents[at]) {
        path->steps[--index] = (Step){tree->parents[at], tree->steps[at], tree->flags[at]};
    }
}

static bool is_identifier(GraphText text) {
    static const char *const keywords[] = {"and",      "break",  "do",   "else", "elseif", "end",  "false", "for",
                                           "function", "goto",   "if",   "in",   "local",  "nil",  "not",   "or",
                                           "repeat",   "return", "then", "true", "until",  "while"};
    static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (text.length == 0 || text.length > LONGEST_KEY || (text.bytes[0] >= '0' && text.bytes[0] <= '9')) return false;
    for (size_t index = 0; index < sizeof keywords / sizeof keywords[0]; index++) {
        if (graph_text_is(text, keywords[index])) return false;
    }
    return strspn(text.bytes, characters) == text.length;
}

static void write_quoted_key(Sink *sink, GraphText key) {
    sink_text(sink, "[\"");
    size_t at = 0;
    while (at < key.length && at < LONGEST_KEY) {
        size_t length = text_printable_length(key.bytes + at, key.length - at);
        if (key.bytes[at] == '"' || key.bytes[at] == '\\') sink_byte(sink, '\\');
        if (length == 0) sink_format(sink, "\\%03d", (uint8_t)key.bytes[at]);
        sink_write(sink, key.bytes + at, length);
        at += length > 0 ? length : 1;
    }
    sink_text(sink, at < key.length ? "...\"]" : "\"]");
}

static void write_key(Sink *sink, const ObjectGraph *graph, Step step, bool is_first) {
    Reference reference = graph->references[step.reference];
    if (step.flags & PATH_IS_FOLDED) {
        sink_text(sink, "[*]");
    } else if (!reference_has_text(reference)) {
        sink_format(sink, "[%" PRIu32 "]", reference.name);
    } else if (object_graph_is_item(graph, reference)) {
        text_write_limited(sink, object_graph_text(graph, reference.name).bytes, LONGEST_KEY);
    } else if (is_identifier(object_graph_text(graph, reference.name))) {
        sink_format(sink, "%s%s", is_first ? "" : ".", object_graph_text(graph, reference.name).bytes);
    } else {
        write_quoted_key(sink, object_graph_text(graph, reference.name));
    }
}

static void write_step(Sink *sink, const ObjectGraph *graph, Step step, bool is_first) {
    Reference reference = graph->references[step.reference];
    const char *arrow = is_first ? "" : " \xE2\x86\x92 ";
    if (reference.kind == REFERENCE_ORPHAN) {
        sink_text(sink, "(unreachable)");
    } else if (step.owner == ROOT_OBJECT || graph->objects[reference.target].kind == OBJECT_SYNTHETIC) {
        sink_text(sink, arrow);
        text_write_limited(sink, object_graph_name(graph, reference.target).bytes, LONGEST_KEY);
    } else if (reference.kind == REFERENCE_VARIABLE) {
        sink_format(sink, "%s%s ", arrow, object_graph_is_thread(graph, step.owner) ? "local" : "upvalue");
        text_write_limited(sink, object_graph_text(graph, reference.name).bytes, LONGEST_KEY);
    } else if (reference.kind == REFERENCE_INTERNAL) {
        sink_text(sink, arrow);
        text_write_limited(sink, object_graph_text(graph, reference.name).bytes, LONGEST_KEY);
    } else {
        write_key(sink, graph, step, is_first);
    }
}

// A global needs no "_G.", nor does a local of the main thread need its thread.
static bool implies_its_owner(const ObjectGraph *graph, Step step) {
    Reference reference = graph->references[step.reference];
    GraphText owner = object_graph_name(graph, step.owner);
    if (reference.kind == REFERENCE_VARIABLE) return graph_text_is(owner, "main thread");
    return reference.kind == REFERENCE_PROPERTY && !(step.flags & PATH_IS_FOLDED) && graph_text_is(owner, "_G") &&
           is_identifier(object_graph_text(graph, reference.name));
}

static void write_path(Sink *sink, const ObjectGraph *graph, const Path *path) {
    size_t first = path->length > 1 && implies_its_owner(graph, path->steps[1]) ? 1 : 0;
    for (size_t index = first; index < path->length; index++) {
        write_step(sink, graph, path->steps[index], index == first);
        if (path->steps[index].flags & PATH_IS_RECURSIVE) sink_text(sink, "(\xE2\x80\xA6)");
    }
}

void path_write(Sink *sink, const PathTree *tree, uint32_t object) {
    Path path;
    trace_path(tree, object, &path);
    write_path(sink, tree->graph, &path);
}

static void trace_example(const PathTree *tree, ReferenceExample example, Path *path) {
    trace_path(tree, example.owner, path);
    path->steps[path->length++] = (Step){example.owner, example.reference, 0};
}

void path_write_alike(Sink *sink, const PathTree *tree, ReferenceExample first, ReferenceExample last) {
    const ObjectGraph *graph = tree->graph;
    Path path;
    Path other;
    trace_example(tree, first, &path);
    trace_example(tree, last, &other);
    for (size_t index = 0; index < path.length && index < other.length; index++) {
        if (path.steps[index].reference == other.steps[index].reference) continue;
        Reference ours = graph->references[path.steps[index].reference];
        Reference theirs = graph->references[other.steps[index].reference];
        if (object_graph_is_item(graph, ours) || object_graph_label(graph, ours) != object_graph_label(graph, theirs)) {
            path.steps[index].flags |= PATH_IS_FOLDED;
        }
    }
    write_path(sink, graph, &path);
}
