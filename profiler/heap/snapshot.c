// Writes a snapshot's graph in DevTools' format. See snapshot.h.
//
// DevTools scans the text rather than parsing it, so the order of the keys matters, and the counts must be exact.
#include "profiler/heap/snapshot.h"

#include "profiler/heap/snapshot_graph.h"
#include "profiler/output/json.h"
#include "profiler/output/stream.h"

#include <errno.h>

enum { NODE_FIELD_COUNT = 5 };

static const char meta[] =
    "{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\","
    "\"synthetic\"],\"string\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
    "\"string_or_number\",\"node\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]}";

static void write_node(Json *json, Graph *graph, const GraphNode *node) {
    NodeFields fields = graph_describe(graph, node);
    json_unsigned(json, fields.type);
    json_unsigned(json, fields.name);
    json_unsigned(json, fields.id);
    json_unsigned(json, fields.bytes);
    json_unsigned(json, graph_count_edges(graph, node));
}

static void write_edge(GraphEdge edge, void *json) {
    json_unsigned(json, edge.type);
    json_unsigned(json, edge.name_or_index);
    json_unsigned(json, (uint64_t)edge.target * NODE_FIELD_COUNT);
}

static void write_edges(Json *json, Graph *graph, const GraphNode *node) {
    graph_visit_edges(graph, node, write_edge, json);
}

static void write_location(Json *json, Graph *graph, const GraphNode *node) {
    const TychoFrame *frame = graph_locate(graph, node);
    if (frame == NULL) return;
    json_unsigned(json, (uint64_t)node->number * NODE_FIELD_COUNT);
    json_unsigned(json, frame->script_id);
    json_integer(json, frame->line > 0 ? frame->line - 1 : 0);
    json_integer(json, frame->column > 0 ? frame->column : 0);
}

static void write_string(const char *bytes, size_t length, void *json) {
    json_bytes(json, bytes, length);
}

static void write_section(Json *json, const char *name, Graph *graph,
                          void (*write)(Json *, Graph *, const GraphNode *)) {
    json_begin_array(json_key(json, name));
    for (GraphNode node = {0}; node.number < graph->node_count && json->sink->error == 0; graph_advance(graph, &node)) {
        write(json, graph, &node);
    }
    json_end_array(json);
}

static void write_graph(Json *json, Graph *graph) {
    json_begin_object(json);
    json_begin_object(json_key(json, "snapshot"));
    json_raw(json_key(json, "meta"), meta);
    json_unsigned(json_key(json, "node_count"), graph->node_count);
    json_unsigned(json_key(json, "edge_count"), graph->edge_count);
    json_end_object(json);
    write_section(json, "nodes", graph, write_node);
    write_section(json, "edges", graph, write_edges);
    write_section(json, "locations", graph, write_location);
    json_begin_array(json_key(json, "strings"));
    if (json->sink->error == 0) graph_visit_strings(graph, write_string, json);
    json_end_array(json);
    json_end_object(json);
}

void snapshot_write(lua_State *L, Sink *sink) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL || !heap_walk_begin(L)) {
        sink_fail(sink, ENOMEM);
        return;
    }
    Graph graph;
    int error = graph_create(&graph, profiler, L);
    if (error == 0) write_graph(&(Json){.sink = sink}, &graph);
    if (error != 0 || graph.is_out_of_memory) sink_fail(sink, error != 0 ? error : ENOMEM);
    graph_release(&graph);
    heap_walk_end(L);
}

static void write_state(Sink *sink, const void *L) {
    snapshot_write((lua_State *)L, sink);
}

TychoStatus Tycho_WriteHeapSnapshot(lua_State *L, TychoWriter write, void *data) {
    return write != NULL ? stream_to_writer(write, data, write_state, L) : TYCHO_ERROR_INVALID_ARGUMENT;
}

TychoStatus Tycho_SaveHeapSnapshot(lua_State *L, const char *path) {
    return path != NULL ? stream_status(save_file(path, write_state, L)) : TYCHO_ERROR_INVALID_ARGUMENT;
}
