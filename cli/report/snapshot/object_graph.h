// A heap snapshot in memory: objects, the references between them, and their names.
//
// Thread: one at a time.
// Invariants:
//   - Object 0 is the root. Every target and every name is in range.
//   - An object's references run from its `first_reference` to the next object's; one more object marks the end.
#ifndef TYCHO_CLI_REPORT_SNAPSHOT_OBJECT_GRAPH_H
#define TYCHO_CLI_REPORT_SNAPSHOT_OBJECT_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NO_OBJECT UINT32_MAX

enum { ROOT_OBJECT = 0, OBJECT_BITS = 29, NAME_BITS = 28 };

// Tycho writes the kinds up to OBJECT_SYNTHETIC, and V8 all.
typedef enum {
    OBJECT_NAMED, // a table, a userdata or a coroutine, whose name is its class
    OBJECT_STRING,
    OBJECT_FUNCTION,
    OBJECT_CODE,
    OBJECT_HIDDEN,
    OBJECT_SYNTHETIC,
    OBJECT_ARRAY, // the storage of another object
    OBJECT_NATIVE,
    OBJECT_OTHER,
} ObjectKind;

typedef enum {
    REFERENCE_VARIABLE,
    REFERENCE_ELEMENT, // its name is a number, as is that of the next
    REFERENCE_HIDDEN,
    REFERENCE_PROPERTY,
    REFERENCE_INTERNAL,
    REFERENCE_SHORTCUT,
    REFERENCE_WEAK,  // it retains nothing, and its name is not used
    REFERENCE_ORPHAN // from the root to what nothing else retains; it has no name
} ReferenceKind;

typedef struct GraphObject {
    uint32_t kind : 32 - NAME_BITS;
    uint32_t name : NAME_BITS;
    uint32_t id;
    uint32_t bytes;
    uint32_t first_reference;
} GraphObject;

typedef struct Reference {
    uint32_t kind : 32 - OBJECT_BITS;
    uint32_t target : OBJECT_BITS;
    uint32_t name;
} Reference;

typedef struct GraphText {
    const char *bytes; // with a zero after the last
    size_t length;
} GraphText;

// An empty one is all zeros.
typedef struct ObjectGraph {
    GraphObject *objects;
    Reference *references;
    char *text;
    size_t *text_ends; // of each name, past its zero
    uint32_t object_count;
    uint32_t reference_count;
    uint32_t name_count;
} ObjectGraph;

void object_graph_release(ObjectGraph *graph);

static inline Reference *references_begin(const ObjectGraph *graph, uint32_t object) {
    return graph->references + graph->objects[object].first_reference;
}

static inline Reference *references_end(const ObjectGraph *graph, uint32_t object) {
    return references_begin(graph, object + 1);
}

static inline bool reference_has_text(Reference reference) {
    return reference.kind == REFERENCE_VARIABLE ||
           (reference.kind >= REFERENCE_PROPERTY && reference.kind <= REFERENCE_SHORTCUT);
}

static inline GraphText object_graph_text(const ObjectGraph *graph, uint32_t name) {
    size_t start = name > 0 ? graph->text_ends[name - 1] : 0;
    return (GraphText){graph->text + start, graph->text_ends[name] - start - 1};
}

static inline GraphText object_graph_name(const ObjectGraph *graph, uint32_t object) {
    return object_graph_text(graph, graph->objects[object].name);
}

static inline bool graph_text_starts_with(GraphText text, const char *start) {
    return text.length >= strlen(start) && memcmp(text.bytes, start, strlen(start)) == 0;
}

static inline bool graph_text_is(GraphText text, const char *other) {
    return text.length == strlen(other) && memcmp(text.bytes, other, text.length) == 0;
}

// Its cost is bounded, however long the text is.
uint64_t graph_text_hash(GraphText text);

// Whether it is a coroutine or the main thread.
bool object_graph_is_thread(const ObjectGraph *graph, uint32_t object);

// Whether it is a table that has neither a class nor the name of a record.
bool object_graph_is_unnamed_table(const ObjectGraph *graph, uint32_t object);

// Whether the reference is a table's entry under a key that is not a string.
bool object_graph_is_item(const ObjectGraph *graph, Reference reference);

// Whether it is an item, or a field of an owner that has too many to be a record.
bool object_graph_is_entry(const ObjectGraph *graph, uint32_t owner, Reference reference);

// A hash of what a path says for the reference, which is the same in every snapshot. All items have the same.
uint64_t object_graph_label(const ObjectGraph *graph, Reference reference);

#define ITEM_LABEL UINT64_C(1)

#endif
