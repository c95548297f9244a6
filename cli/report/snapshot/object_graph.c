// Questions about a snapshot's objects and references. See object_graph.h.
#include "cli/report/snapshot/object_graph.h"

#include "base/hash.h"

#include <stdlib.h>

void object_graph_release(ObjectGraph *graph) {
    free(graph->objects);
    free(graph->references);
    free(graph->text);
    free(graph->text_ends);
    *graph = (ObjectGraph){0};
}

uint64_t graph_text_hash(GraphText text) {
    enum { LONGEST_NAME = 1024 }; // that Tycho or V8 writes
    return hash_fnv(HASH_MULTIPLIER + text.length, text.bytes, text.length < LONGEST_NAME ? text.length : LONGEST_NAME);
}

bool object_graph_is_thread(const ObjectGraph *graph, uint32_t object) {
    if (graph->objects[object].kind != OBJECT_NAMED) return false;
    GraphText name = object_graph_name(graph, object);
    return graph_text_is(name, "coroutine") || graph_text_starts_with(name, "coroutine in ") ||
           graph_text_is(name, "main thread") || graph_text_is(name, "running coroutine");
}

bool object_graph_is_unnamed_table(const ObjectGraph *graph, uint32_t object) {
    return graph->objects[object].kind == OBJECT_NAMED && graph_text_is(object_graph_name(graph, object), "table");
}

// The format has numbers only for small integers. Tycho writes other keys as "[1.5]" or "[Player @12]".
bool object_graph_is_item(const ObjectGraph *graph, Reference reference) {
    if (reference.kind != REFERENCE_PROPERTY) {
        return reference.kind == REFERENCE_ELEMENT || reference.kind == REFERENCE_HIDDEN;
    }
    GraphText name = object_graph_text(graph, reference.name);
    return name.length > 2 && name.bytes[0] == '[' && name.bytes[name.length - 1] == ']';
}

bool object_graph_is_entry(const ObjectGraph *graph, uint32_t owner, Reference reference) {
    enum { MAX_RECORD_REFERENCES = 64 };
    bool is_large = references_end(graph, owner) - references_begin(graph, owner) > MAX_RECORD_REFERENCES;
    return (is_large && reference.kind == REFERENCE_PROPERTY) || object_graph_is_item(graph, reference);
}

uint64_t object_graph_label(const ObjectGraph *graph, Reference reference) {
    if (object_graph_is_item(graph, reference)) return ITEM_LABEL;
    uint64_t hash = reference_has_text(reference) ? graph_text_hash(object_graph_text(graph, reference.name)) : 0;
    return hash_mix(hash + reference.kind, HASH_MULTIPLIER);
}
