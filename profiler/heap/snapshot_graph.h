// The live heap in a snapshot's terms: numbered nodes and edges, whose names are indexes into one list of strings.
//
// That list is in three parts, so that names cost no memory for each object or edge:
//   1. the text of each live Lua string, which also serves every field and variable that it names;
//   2. one for each edge whose key has to be formatted as text, such as "[1.5]", in the order of those edges;
//   3. class names, function names and labels, each once.
//
// Thread: the VM thread, between heap_walk_begin and heap_walk_end.
#ifndef TYCHO_PROFILER_HEAP_SNAPSHOT_GRAPH_H
#define TYCHO_PROFILER_HEAP_SNAPSHOT_GRAPH_H

#include "base/text_set.h"
#include "profiler/heap/census.h"
#include "profiler/heap/snapshot_records.h"

// These are the positions of the types in a snapshot's header.
typedef enum {
    NODE_HIDDEN,
    NODE_ARRAY,
    NODE_STRING,
    NODE_OBJECT,
    NODE_CODE,
    NODE_CLOSURE,
    NODE_REGEXP,
    NODE_NUMBER,
    NODE_NATIVE,
    NODE_SYNTHETIC,
} NodeType;

typedef enum {
    GRAPH_EDGE_CONTEXT,
    GRAPH_EDGE_ELEMENT,
    GRAPH_EDGE_PROPERTY,
    GRAPH_EDGE_INTERNAL,
    GRAPH_EDGE_HIDDEN,
    GRAPH_EDGE_SHORTCUT,
    GRAPH_EDGE_WEAK
} GraphEdgeType;

// The objects' nodes follow these, in the census's order.
enum { ROOT_NODE, VM_NODE, FIRST_OBJECT_NODE };

enum { CLASS_CACHE_SIZE = 256, MAX_NAME_BYTES = 1024 };

typedef struct GraphNode {
    uint32_t number;
    const HeapCell *cell; // NULL before FIRST_OBJECT_NODE
    CellCursor cursor;
} GraphNode;

typedef struct NodeFields {
    NodeType type;
    uint32_t name;
    uint32_t id;
    uint32_t bytes;
} NodeFields;

// An edge as the file has it.
typedef struct GraphEdge {
    GraphEdgeType type;
    uint32_t name_or_index;
    uint32_t target;
} GraphEdge;

typedef struct Graph {
    Profiler *profiler;
    lua_State *L;
    Census census;
    uint32_t node_count;
    uint64_t edge_count;
    bool is_out_of_memory; // so at least one name is wrong

    uint64_t formatted_key_count;
    uint32_t next_formatted_key;
    TextSet names;
    AddressMap root_names;
    Records records;
    struct {
        const HeapCell *metatable;
        uint32_t name; // in `names`, or NO_TEXT
    } classes[CLASS_CACHE_SIZE];

    // The values of tables with weak keys, by their keys' nodes.
    struct EphemeronEntry *ephemerons;
    uint32_t ephemeron_count;
    uint32_t ephemeron_capacity;
} Graph;

// Returns 0 or an errno value. Either way, graph_release must follow.
int graph_create(Graph *graph, Profiler *profiler, lua_State *L);
void graph_release(Graph *graph);

// `for (GraphNode node = {0}; node.number < graph->node_count; graph_advance(graph, &node))` visits them all.
void graph_advance(const Graph *graph, GraphNode *node);

NodeFields graph_describe(Graph *graph, const GraphNode *node);

// Where a Lua function was defined; NULL for any other node.
const TychoFrame *graph_locate(const Graph *graph, const GraphNode *node);

uint32_t graph_count_edges(Graph *graph, const GraphNode *node);

// Call it once for each node, in order.
typedef void (*GraphEdgeVisitor)(GraphEdge edge, void *context);
void graph_visit_edges(Graph *graph, const GraphNode *node, GraphEdgeVisitor visit, void *context);

// Returns the index of `text` in the list of strings.
uint32_t graph_add_string(Graph *graph, const char *text);

// Visits the list of strings. Call it last.
typedef void (*GraphStringVisitor)(const char *bytes, size_t length, void *context);
void graph_visit_strings(Graph *graph, GraphStringVisitor visit, void *context);

#endif
