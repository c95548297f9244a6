// Reads a .heapsnapshot. See snapshot_reader.h.
#include "cli/report/snapshot/snapshot_reader.h"

#include "base/grow.h"
#include "cli/report/input/json_reader.h"

#include <inttypes.h>

enum { MAX_FIELDS = 32, MAX_TYPES = 64, MAX_NEEDED_FIELDS = 5, ROWS_PER_READ = 128, NO_KIND = UINT8_MAX };

enum { FIELD_TYPE, FIELD_NAME };
enum { NODE_FIELD_ID = 2, NODE_FIELD_BYTES, NODE_FIELD_EDGE_COUNT };
enum { EDGE_FIELD_TARGET = 2 };

typedef struct TypeName {
    const char *name;
    uint8_t kind;
} TypeName;

// The nodes or the edges: an array of numbers, with so many to a row.
typedef struct Section {
    const char *noun;
    const char *needed_fields[MAX_NEEDED_FIELDS];
    const TypeName *type_names; // the last has no name, and gives the kind of all other types
    uint32_t max_rows;

    // From the header.
    uint32_t field_count;
    uint32_t columns[MAX_NEEDED_FIELDS]; // from 1, so 0 if the field is missing
    uint32_t type_counts[MAX_FIELDS];    // for each column that has a list of types
    uint8_t kinds[MAX_FIELDS][MAX_TYPES];
    char unknown_type[48]; // the name of one, if there are any
    int64_t row_count;     // negative if it is not given

    bool is_read;
    SinkMemory early_rows; // as JSON, if they came before the header that says what they mean
} Section;

typedef struct SnapshotReader {
    JsonReader json;
    Input *input;
    ObjectGraph *graph;
    Section nodes;
    Section edges;
    bool has_header;
    bool has_strings;
    uint64_t claimed_edge_count; // by the nodes
    uint32_t object_capacity;
    uint32_t reference_capacity;
    uint32_t name_capacity;
    size_t text_capacity;
} SnapshotReader;

static const TypeName node_types[] = {
    {"object", OBJECT_NAMED},         {"string", OBJECT_STRING},    {"concatenated string", OBJECT_STRING},
    {"sliced string", OBJECT_STRING}, {"closure", OBJECT_FUNCTION}, {"code", OBJECT_CODE},
    {"hidden", OBJECT_HIDDEN},        {"array", OBJECT_ARRAY},      {"synthetic", OBJECT_SYNTHETIC},
    {"native", OBJECT_NATIVE},        {"regexp", OBJECT_OTHER},     {"number", OBJECT_OTHER},
    {"symbol", OBJECT_OTHER},         {"bigint", OBJECT_OTHER},     {"object shape", OBJECT_OTHER},
    {"wasm object", OBJECT_OTHER},    {NULL, OBJECT_OTHER},
};

static const TypeName edge_types[] = {
    {"context", REFERENCE_VARIABLE},  {"element", REFERENCE_ELEMENT},
    {"property", REFERENCE_PROPERTY}, {"internal", REFERENCE_INTERNAL},
    {"hidden", REFERENCE_HIDDEN},     {"shortcut", REFERENCE_SHORTCUT},
    {"weak", REFERENCE_WEAK},         {NULL, NO_KIND},
};

// ---- The header ----

static void read_field_names(SnapshotReader *reader, Section *section) {
    JsonReader *json = &reader->json;
    json_read_array(json);
    while (json_read_item(json) && json_read_string(json)) {
        if (++section->field_count > MAX_FIELDS) {
            input_fail(reader->input, "damaged: its %ss have over %d fields", section->noun, MAX_FIELDS);
        }
        for (int field = 0; field < MAX_NEEDED_FIELDS && section->needed_fields[field] != NULL; field++) {
            if (json_text_is(json, section->needed_fields[field])) section->columns[field] = section->field_count;
        }
    }
}

static void read_type_names(SnapshotReader *reader, Section *section, uint32_t column) {
    JsonReader *json = &reader->json;
    json_read_array(json);
    while (json_read_item(json) && json_read_string(json)) {
        if (section->type_counts[column] == MAX_TYPES) {
            input_fail(reader->input, "damaged: its %ss have over %d types", section->noun, MAX_TYPES);
            return;
        }
        const TypeName *type = section->type_names;
        while (type->name != NULL && !json_text_is(json, type->name)) type++;
        if (type->name == NULL) snprintf(section->unknown_type, sizeof section->unknown_type, "\"%.40s\"", json->text);
        section->kinds[column][section->type_counts[column]++] = type->kind;
    }
}

static void read_field_types(SnapshotReader *reader, Section *section) {
    JsonReader *json = &reader->json;
    json_read_array(json);
    for (uint32_t column = 0; json_read_item(json); column++) {
        if (column < MAX_FIELDS && json_read_type(json) == JSON_VALUE_ARRAY) {
            read_type_names(reader, section, column);
        } else {
            json_read_skip(json);
        }
    }
}

static void read_meta(SnapshotReader *reader) {
    JsonReader *json = &reader->json;
    json_read_object(json);
    while (json_read_key(json)) {
        if (json_text_is(json, "node_fields") || json_text_is(json, "edge_fields")) {
            read_field_names(reader, json_text_is(json, "node_fields") ? &reader->nodes : &reader->edges);
        } else if (json_text_is(json, "node_types") || json_text_is(json, "edge_types")) {
            read_field_types(reader, json_text_is(json, "node_types") ? &reader->nodes : &reader->edges);
        } else {
            json_read_skip(json);
        }
    }
}

static void check_layout(SnapshotReader *reader, const Section *section) {
    for (int field = 0; field < MAX_NEEDED_FIELDS && section->needed_fields[field] != NULL; field++) {
        if (section->columns[field] > 0) continue;
        input_fail(reader->input, "damaged: its header's %s_fields lack \"%s\"", section->noun,
                   section->needed_fields[field]);
    }
    if (section->row_count < 0) input_fail(reader->input, "damaged: its header has no %s_count", section->noun);
    if (section->row_count > section->max_rows) {
        input_fail(reader->input, "its header counts %" PRId64 " %ss, and the limit is %" PRIu32, section->row_count,
                   section->noun, section->max_rows);
    }
}

static void read_header(SnapshotReader *reader) {
    JsonReader *json = &reader->json;
    int64_t root = 0;
    json_read_object(json);
    while (json_read_key(json)) {
        if (json_text_is(json, "meta")) {
            read_meta(reader);
        } else if (json_text_is(json, "node_count")) {
            json_read_integer(json, &reader->nodes.row_count);
        } else if (json_text_is(json, "edge_count")) {
            json_read_integer(json, &reader->edges.row_count);
        } else if (json_text_is(json, "root_index")) {
            json_read_integer(json, &root);
        } else {
            json_read_skip(json);
        }
    }
    check_layout(reader, &reader->nodes);
    check_layout(reader, &reader->edges);
    if (root != 0) input_fail(reader->input, "its root is not its first node, which is not supported");
}

// ---- Nodes and edges ----

static uint64_t field_of(const Section *section, const uint64_t *row, int field) {
    return row[section->columns[field] - 1];
}

static uint8_t kind_of(const Section *section, const uint64_t *row) {
    uint32_t column = section->columns[FIELD_TYPE] - 1;
    return row[column] < section->type_counts[column] ? section->kinds[column][row[column]] : NO_KIND;
}

static bool fail_row(SnapshotReader *reader, const Section *section, uint32_t number, const char *fault) {
    return input_fail(reader->input, "damaged: %s %" PRIu32 " %s", section->noun, number, fault);
}

// Makes room for the object that marks the end, or for the next.
static bool reserve_object(SnapshotReader *reader) {
    ObjectGraph *graph = reader->graph;
    GraphObject *objects = grow_array(graph->objects, graph->object_count, &reader->object_capacity, sizeof *objects);
    if (objects == NULL) return input_fail_no_memory(reader->input);
    graph->objects = objects;
    objects[graph->object_count] = (GraphObject){.first_reference = (uint32_t)reader->claimed_edge_count};
    return true;
}

static bool add_node(SnapshotReader *reader, const uint64_t *row) {
    const Section *nodes = &reader->nodes;
    ObjectGraph *graph = reader->graph;
    uint32_t number = graph->object_count;
    uint8_t kind = kind_of(nodes, row);
    uint64_t name = field_of(nodes, row, FIELD_NAME);
    uint64_t bytes = field_of(nodes, row, NODE_FIELD_BYTES);
    reader->claimed_edge_count += field_of(nodes, row, NODE_FIELD_EDGE_COUNT);
    if (kind == NO_KIND) return fail_row(reader, nodes, number, "has an unknown type");
    if (name >> NAME_BITS != 0) return fail_row(reader, nodes, number, "has a name that is not among the strings");
    if (bytes > UINT32_MAX) return fail_row(reader, nodes, number, "has a size that does not fit in 32 bits");
    if (reader->claimed_edge_count > (uint64_t)reader->edges.row_count) {
        return fail_row(reader, nodes, number, "has more edges than the header counts");
    }
    GraphObject *object = &graph->objects[graph->object_count++];
    *object = (GraphObject){kind, (uint32_t)name, (uint32_t)field_of(nodes, row, NODE_FIELD_ID), (uint32_t)bytes,
                            object->first_reference};
    return reserve_object(reader);
}

static bool add_edge(SnapshotReader *reader, const uint64_t *row) {
    const Section *edges = &reader->edges;
    ObjectGraph *graph = reader->graph;
    uint32_t number = graph->reference_count;
    uint8_t kind = kind_of(edges, row);
    uint64_t name = field_of(edges, row, FIELD_NAME);
    uint64_t offset = field_of(edges, row, EDGE_FIELD_TARGET);
    uint64_t target = offset / reader->nodes.field_count;
    if (kind == NO_KIND) return fail_row(reader, edges, number, "has an unknown type");
    if (name > UINT32_MAX) return fail_row(reader, edges, number, "has a name that does not fit in 32 bits");
    if (offset % reader->nodes.field_count != 0 || target >= (uint64_t)reader->nodes.row_count) {
        return fail_row(reader, edges, number, "leads to no node");
    }
    Reference *references = grow_array(graph->references, number, &reader->reference_capacity, sizeof *references);
    if (references == NULL) return input_fail_no_memory(reader->input);
    graph->references = references;
    references[graph->reference_count++] = (Reference){kind, (uint32_t)target, (uint32_t)name};
    return true;
}

// A tool that sorts keys, as `jq -S` does, puts the rows before the header.
static bool keep_early_rows(SnapshotReader *reader, Section *section) {
    uint64_t numbers[ROWS_PER_READ];
    Sink sink;
    sink_to_memory(&sink, &section->early_rows);
    sink_byte(&sink, '[');
    json_read_array(&reader->json);
    for (size_t count = ROWS_PER_READ, total = 0; count == ROWS_PER_READ;) {
        count = json_read_naturals(&reader->json, numbers, ROWS_PER_READ);
        for (size_t at = 0; at < count; at++) {
            if (total++ > 0) sink_byte(&sink, ',');
            sink_integer(&sink, (int64_t)numbers[at]);
        }
    }
    sink_byte(&sink, ']');
    return sink_flush(&sink) == 0 || input_fail_no_memory(reader->input);
}

static bool read_rows(SnapshotReader *reader, JsonReader *json, Section *section) {
    if (!reader->has_header) return keep_early_rows(reader, section);
    uint64_t numbers[ROWS_PER_READ * MAX_FIELDS];
    size_t capacity = (size_t)ROWS_PER_READ * section->field_count;
    uint64_t expected = (uint64_t)section->row_count * section->field_count;
    uint64_t total = 0;
    json_read_array(json);
    for (size_t count = capacity; count == capacity;) {
        count = json_read_naturals(json, numbers, capacity);
        total += count;
        if (total > expected) {
            return input_fail(reader->input, "damaged: it has more %ss than its header counts", section->noun);
        }
        for (size_t at = 0; at + section->field_count <= count; at += section->field_count) {
            if (!(section == &reader->nodes ? add_node : add_edge)(reader, numbers + at)) return false;
        }
    }
    return total == expected ||
           input_fail(reader->input, "damaged: it has fewer %ss than its header counts", section->noun);
}

static void read_early_rows(SnapshotReader *reader, Section *section) {
    SinkMemory *rows = &section->early_rows;
    if (rows->length == 0 || input_has_failed(reader->input)) return;
    Input input;
    JsonReader json = {0};
    if (input_open_memory(&input, reader->input->name, (const uint8_t *)rows->bytes, rows->length,
                          reader->input->failure) &&
        json_reader_open(&json, &input)) {
        read_rows(reader, &json, section);
    }
    json_reader_close(&json);
    input_close(&input);
    free(rows->bytes);
    *rows = (SinkMemory){0};
}

// ---- Strings ----

static bool add_string(SnapshotReader *reader, const char *bytes, size_t length) {
    ObjectGraph *graph = reader->graph;
    if (graph->name_count >> NAME_BITS != 0) return input_fail(reader->input, "it has over %d strings", 1 << NAME_BITS);
    size_t *ends = grow_array(graph->text_ends, graph->name_count, &reader->name_capacity, sizeof *ends);
    if (ends == NULL) return input_fail_no_memory(reader->input);
    graph->text_ends = ends;
    size_t start = graph->name_count > 0 ? ends[graph->name_count - 1] : 0;
    size_t end = start + length + 1;
    if (end > reader->text_capacity) {
        char *text = realloc(graph->text, 2 * end);
        if (text == NULL) return input_fail_no_memory(reader->input);
        graph->text = text;
        reader->text_capacity = 2 * end;
    }
    memcpy(graph->text + start, bytes, length + 1);
    ends[graph->name_count++] = end;
    return true;
}

static void read_strings(SnapshotReader *reader) {
    JsonReader *json = &reader->json;
    json_read_array(json);
    while (json_read_item(json) && json_read_string(json)) add_string(reader, json->text, json->length);
}

// ---- The whole ----

static bool check_names(SnapshotReader *reader) {
    static const char fault[] = "has a name that is not among the strings";
    const ObjectGraph *graph = reader->graph;
    for (uint32_t number = 0; number < graph->object_count; number++) {
        if (graph->objects[number].name >= graph->name_count) return fail_row(reader, &reader->nodes, number, fault);
    }
    for (uint32_t number = 0; number < graph->reference_count; number++) {
        Reference reference = graph->references[number];
        if (reference_has_text(reference) && reference.name >= graph->name_count) {
            return fail_row(reader, &reader->edges, number, fault);
        }
    }
    return true;
}

static bool check_whole(SnapshotReader *reader) {
    Input *input = reader->input;
    if (!reader->has_header) return input_fail(input, "not a heap snapshot: it has no \"snapshot\" header");
    if (reader->graph->object_count == 0) return input_fail(input, "damaged: it has no nodes");
    if (!reader->edges.is_read) return input_fail(input, "damaged: it has no \"edges\"");
    if (!reader->has_strings) return input_fail(input, "damaged: it has no \"strings\"");
    if (reader->claimed_edge_count != reader->graph->reference_count) {
        return input_fail(input, "damaged: its nodes have fewer edges than its header counts");
    }
    return check_names(reader);
}

// Whether the latest key is `name`, for the first time.
static bool begins_section(SnapshotReader *reader, const char *name, bool *is_read) {
    if (!json_text_is(&reader->json, name)) return false;
    if (*is_read) return input_fail(reader->input, "damaged: it has \"%s\" twice", name);
    *is_read = true;
    return true;
}

static bool read_sections(SnapshotReader *reader) {
    JsonReader *json = &reader->json;
    json_read_object(json);
    while (!input_has_failed(reader->input) && json_read_key(json)) {
        if (begins_section(reader, "snapshot", &reader->has_header)) {
            read_header(reader);
            read_early_rows(reader, &reader->nodes);
            read_early_rows(reader, &reader->edges);
        } else if (begins_section(reader, "nodes", &reader->nodes.is_read)) {
            read_rows(reader, json, &reader->nodes);
        } else if (begins_section(reader, "edges", &reader->edges.is_read)) {
            read_rows(reader, json, &reader->edges);
        } else if (begins_section(reader, "strings", &reader->has_strings)) {
            read_strings(reader);
        } else {
            json_read_skip(json);
        }
    }
    return json_read_end(json) && !input_has_failed(reader->input) && check_whole(reader);
}

bool snapshot_read(Input *input, ObjectGraph *out_graph) {
    *out_graph = (ObjectGraph){0};
    SnapshotReader reader = {
        .input = input,
        .graph = out_graph,
        .nodes =
            {"node", {"type", "name", "id", "self_size", "edge_count"}, node_types, 1 << OBJECT_BITS, .row_count = -1},
        .edges = {"edge", {"type", "name_or_index", "to_node"}, edge_types, INT32_MAX, .row_count = -1},
    };
    // Even with no references, their array must be one that can be pointed into.
    out_graph->references = grow_array(NULL, 0, &reader.reference_capacity, sizeof(Reference));
    if (out_graph->references == NULL) return input_fail_no_memory(input);
    bool is_read = json_reader_open(&reader.json, input) && reserve_object(&reader) && read_sections(&reader);
    json_reader_close(&reader.json);
    free(reader.nodes.early_rows.bytes);
    free(reader.edges.early_rows.bytes);
    // A newer V8 may have more types, and their sizes still count.
    if (is_read && reader.nodes.unknown_type[0] != '\0') {
        failure_warn(input->name, "nodes of the unknown type %s are grouped as (other)", reader.nodes.unknown_type);
    }
    return is_read;
}
