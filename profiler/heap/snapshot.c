// Writes a snapshot's graph in DevTools' format. See snapshot.h.
//
// DevTools scans the text rather than parsing it, so the order of the keys matters, and the counts must be exact.
#include "profiler/heap/snapshot.h"

#include "profiler/heap/snapshot_graph.h"
#include "profiler/output/json.h"
#include "profiler/output/stream.h"

#include <errno.h>

typedef struct Writer {
    Json *json;
    Graph *graph;
    const SnapshotExtension *extension; // or NULL
    bool has_stacks;
} Writer;

static void write_meta(const Writer *writer) {
    Json *json = writer->json;
    json_begin_object(json);
    json_raw(json_key(json, "node_fields"), "[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\"");
    sink_text(json->sink, writer->has_stacks ? ",\"trace_node_id\"]" : "]");
    json_raw(json_key(json, "node_types"),
             "[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\",\"number\",\"native\","
             "\"synthetic\"],\"string\",\"number\",\"number\",\"number\"");
    sink_text(json->sink, writer->has_stacks ? ",\"number\"]" : "]");
    json_raw(json_key(json, "edge_fields"), "[\"type\",\"name_or_index\",\"to_node\"]");
    json_raw(json_key(json, "edge_types"),
             "[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\",\"weak\"],"
             "\"string_or_number\",\"node\"]");
    if (writer->has_stacks) {
        json_raw(json_key(json, "trace_function_info_fields"),
                 "[\"function_id\",\"name\",\"script_name\",\"script_id\",\"line\",\"column\"]");
        json_raw(json_key(json, "trace_node_fields"),
                 "[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"]");
    }
    if (writer->extension != NULL) json_raw(json_key(json, "sample_fields"), "[\"timestamp_us\",\"last_assigned_id\"]");
    json_raw(json_key(json, "location_fields"), "[\"object_index\",\"script_id\",\"line\",\"column\"]");
    json_end_object(json);
}

static void write_node_offset(const Writer *writer, uint32_t number) {
    enum { PLAIN_FIELD_COUNT = 5 };
    json_unsigned(writer->json, (uint64_t)number * (PLAIN_FIELD_COUNT + (uint64_t)writer->has_stacks));
}

static void write_node(Writer *writer, const GraphNode *node) {
    Json *json = writer->json;
    NodeFields fields = graph_describe(writer->graph, node);
    json_unsigned(json, fields.type);
    json_unsigned(json, fields.name);
    json_unsigned(json, fields.id);
    json_unsigned(json, fields.bytes);
    json_unsigned(json, graph_count_edges(writer->graph, node));
    if (!writer->has_stacks) return;
    const SnapshotExtension *extension = writer->extension;
    json_unsigned(json, node->cell != NULL ? extension->find_trace_node(extension->context, node->cell) : 0);
}

static void write_edge(GraphEdge edge, void *context) {
    const Writer *writer = context;
    json_unsigned(writer->json, edge.type);
    json_unsigned(writer->json, edge.name_or_index);
    write_node_offset(writer, edge.target);
}

static void write_edges(Writer *writer, const GraphNode *node) {
    graph_visit_edges(writer->graph, node, write_edge, writer);
}

static void write_location(Writer *writer, const GraphNode *node) {
    const TychoFrame *frame = graph_locate(writer->graph, node);
    if (frame == NULL) return;
    write_node_offset(writer, node->number);
    json_unsigned(writer->json, frame->script_id);
    json_integer(writer->json, frame->line > 0 ? frame->line - 1 : 0);
    json_integer(writer->json, frame->column > 0 ? frame->column : 0);
}

static void write_string(const char *bytes, size_t length, void *json) {
    json_bytes(json, bytes, length);
}

static void write_section(Writer *writer, const char *name, void (*write)(Writer *, const GraphNode *)) {
    Json *json = writer->json;
    const Graph *graph = writer->graph;
    json_begin_array(json_key(json, name));
    for (GraphNode node = {0}; node.number < graph->node_count && json->sink->error == 0; graph_advance(graph, &node)) {
        write(writer, &node);
    }
    json_end_array(json);
}

static void write_graph(Json *json, Graph *graph, const SnapshotExtension *extension) {
    Writer writer = {json, graph, extension, extension != NULL && extension->trace_function_count > 0};
    json_begin_object(json);
    json_begin_object(json_key(json, "snapshot"));
    json_key(json, "meta");
    write_meta(&writer);
    json_unsigned(json_key(json, "node_count"), graph->node_count);
    json_unsigned(json_key(json, "edge_count"), graph->edge_count);
    if (writer.has_stacks) json_unsigned(json_key(json, "trace_function_count"), extension->trace_function_count);
    json_end_object(json);
    write_section(&writer, "nodes", write_node);
    write_section(&writer, "edges", write_edges);
    if (extension != NULL) extension->write_sections(extension->context, json, graph);
    write_section(&writer, "locations", write_location);
    json_begin_array(json_key(json, "strings"));
    if (json->sink->error == 0) graph_visit_strings(graph, write_string, json);
    json_end_array(json);
    json_end_object(json);
}

void snapshot_write_extended(lua_State *L, Sink *sink, const SnapshotExtension *extension) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL || !heap_walk_begin(L)) {
        sink_fail(sink, ENOMEM);
        return;
    }
    Graph graph;
    int error = graph_create(&graph, profiler, L);
    if (error == 0) write_graph(&(Json){.sink = sink}, &graph, extension);
    if (error != 0 || graph.is_out_of_memory) sink_fail(sink, error != 0 ? error : ENOMEM);
    graph_release(&graph);
    heap_walk_end(L);
}

void snapshot_write(lua_State *L, Sink *sink) {
    snapshot_write_extended(L, sink, NULL);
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
