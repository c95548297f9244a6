// The live heap in a snapshot's terms. See snapshot_graph.h.
#include "profiler/heap/snapshot_graph.h"

#include "base/grow.h"
#include "base/hash.h"
#include "profiler/output/source_location.h"
#include "profiler/stacks/code_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// A value that a table with weak keys holds for as long as its key lives. It is the key that retains it.
typedef struct EphemeronEntry {
    uint32_t key;
    uint32_t value;
} EphemeronEntry;

// ---- Names ----

static uint32_t add_name(Graph *graph, const char *bytes, size_t length) {
    uint32_t number = text_set_add(&graph->names, bytes, length < MAX_NAME_BYTES ? length : MAX_NAME_BYTES);
    if (number == NO_TEXT) graph->is_out_of_memory = true;
    return number;
}

static uint32_t add_label(Graph *graph, const char *label) {
    return add_name(graph, label, strlen(label));
}

static uint32_t index_of_name(const Graph *graph, uint32_t number) {
    return (uint32_t)(graph->census.strings.count + graph->formatted_key_count) + number;
}

uint32_t graph_add_string(Graph *graph, const char *text) {
    return index_of_name(graph, add_label(graph, text));
}

// Returns NO_TEXT if it has no class.
static uint32_t name_class(Graph *graph, const HeapCell *cell) {
    const HeapCell *metatable = heap_cell_metatable(cell);
    if (metatable == NULL) return NO_TEXT;
    size_t slot = (size_t)((uintptr_t)metatable * HASH_MULTIPLIER >> 32) % CLASS_CACHE_SIZE;
    if (graph->classes[slot].metatable != metatable) {
        CellText name = heap_class_name(graph->L, metatable);
        graph->classes[slot].metatable = metatable;
        graph->classes[slot].name = name.length > 0 ? add_name(graph, name.bytes, name.length) : NO_TEXT;
    }
    return graph->classes[slot].name;
}

static uint32_t name_instance(Graph *graph, const HeapCell *cell) {
    bool is_table = heap_cell_kind(cell) == CELL_TABLE;
    uint32_t name = name_class(graph, cell);
    if (name == NO_TEXT && is_table) name = records_find_name(&graph->records, cell);
    return name != NO_TEXT ? name : add_label(graph, is_table ? "table" : "userdata");
}

static const TychoFrame *find_frame(const Graph *graph, const Prototype *prototype) {
    FrameId id = code_map_find_prototype(graph->profiler->code_map, prototype);
    return frame_table_get(graph->profiler->frames, id);
}

// A file that is opened on its own shows no links to source, so a function without a name of its own gets its file and
// line.
static uint32_t name_function(Graph *graph, const HeapCell *function) {
    const TychoFrame *frame = find_frame(graph, heap_cell_prototype(function));
    bool is_vague = strchr(frame->name, '(') != NULL || frame->qualifier != NULL;
    if (!is_vague || frame->kind != TYCHO_FRAME_LUA) return add_label(graph, frame->name);
    char name[MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s %s%s", frame->name, source_location_file_name(frame->url),
             source_location_format_line(frame, 0).text);
    return add_label(graph, name);
}

// "coroutine in await net.lua:8 < sleep net.lua:12 < pay app.lua:15". A program's coroutines often all yield in one
// function of its scheduler, so it takes the callers to tell them apart.
static uint32_t name_coroutine(Graph *graph, const HeapCell *thread) {
    enum { NAMED_FRAMES = 4, MAX_PART_BYTES = 100 };
    char name[MAX_NAME_BYTES] = "coroutine";
    size_t length = strlen(name);
    FrameWalk walk = observe_walk_frames(heap_yielded_coroutine(thread));
    ObservedFrame observed;
    for (int count = 0; count < NAMED_FRAMES && observe_next_frame(&walk, &observed);) {
        if (observed.prototype == NULL) continue;
        const TychoFrame *frame = find_frame(graph, observed.prototype);
        int line = observe_find_line(observed.prototype, observed.offset);
        length += (size_t)snprintf(name + length, sizeof name - length, " %s %.*s", count++ == 0 ? "in" : "<",
                                   MAX_PART_BYTES, frame->name);
        if (line == 0 || frame->kind != TYCHO_FRAME_LUA) continue;
        length += (size_t)snprintf(name + length, sizeof name - length, " %.*s:%d", MAX_PART_BYTES,
                                   source_location_file_name(frame->url), line);
    }
    return add_name(graph, name, length);
}

// Returns a number in `names`.
static uint32_t name_object(Graph *graph, const HeapCell *cell) {
    const uint32_t *root_name = address_map_find(&graph->root_names, (uintptr_t)cell);
    if (root_name != NULL) return *root_name;
    const char *given_name = heap_given_name(graph->L, cell);
    if (given_name != NULL) return add_label(graph, given_name);
    switch (heap_cell_kind(cell)) {
    case CELL_TABLE:
    case CELL_USERDATA: return name_instance(graph, cell);
    case CELL_LUA_FUNCTION:
    case CELL_CODE: return name_function(graph, cell);
    case CELL_C_FUNCTION: return add_label(graph, "(C function)");
    case CELL_THREAD: return name_coroutine(graph, cell);
    case CELL_UPVALUE: return add_label(graph, "(upvalue cell)");
    default: return add_label(graph, "(shape)");
    }
}

// The locale's decimal point, which may take several bytes, becomes a dot.
static void format_float_key(char *out, size_t size, double number) {
    char text[64];
    snprintf(text, sizeof text, "%.14g", number);
    size_t whole = strspn(text, "-0123456789");
    size_t point = strcspn(text + whole, "0123456789ein");
    snprintf(out, size, "[%.*s%s%s]", (int)whole, text, point > 0 ? "." : "", text + whole + point);
}

static void format_key(Graph *graph, EdgeKey key, char *out, size_t size) {
    switch (key.kind) {
    case KEY_BOOLEAN: snprintf(out, size, "[%s]", key.integer ? "true" : "false"); break;
    case KEY_INTEGER: snprintf(out, size, "[%" PRId64 "]", key.integer); break;
    case KEY_FLOAT: format_float_key(out, size, key.number); break;
    case KEY_POINTER: snprintf(out, size, "[0x%" PRIx64 "]", (uint64_t)key.integer); break;
    case KEY_CELL: {
        uint32_t name = name_object(graph, key.cell);
        snprintf(out, size, "[%.200s @%" PRIu32 "]", name != NO_TEXT ? graph->names.texts[name].bytes : "",
                 graph->census.ids[cell_set_find(graph->census.objects, key.cell)]);
    }
    }
}

// ---- Nodes ----

void graph_advance(const Graph *graph, GraphNode *node) {
    if (++node->number >= FIRST_OBJECT_NODE) node->cell = cell_set_next(graph->census.objects, &node->cursor);
}

static uint32_t node_of(const Graph *graph, const HeapCell *cell) {
    return FIRST_OBJECT_NODE + cell_set_find(graph->census.objects, cell);
}

NodeFields graph_describe(Graph *graph, const GraphNode *node) {
    static const NodeType types[] = {
        [CELL_STRING] = NODE_STRING,      [CELL_TABLE] = NODE_OBJECT,    [CELL_LUA_FUNCTION] = NODE_CLOSURE,
        [CELL_C_FUNCTION] = NODE_CLOSURE, [CELL_USERDATA] = NODE_OBJECT, [CELL_THREAD] = NODE_OBJECT,
        [CELL_CODE] = NODE_CODE,          [CELL_UPVALUE] = NODE_HIDDEN,  [CELL_LAYOUT] = NODE_HIDDEN,
    };
    const Census *census = &graph->census;
    if (node->cell == NULL) {
        bool is_vm = node->number == VM_NODE;
        uint32_t name = index_of_name(graph, add_label(graph, is_vm ? "(VM)" : ""));
        return (NodeFields){NODE_SYNTHETIC, name, 2 * node->number + 1, is_vm ? census->vm_bytes : 0};
    }
    NodeType type = types[heap_cell_kind(node->cell)];
    uint32_t name = type == NODE_STRING ? cell_set_find(&census->strings, node->cell)
                                        : index_of_name(graph, name_object(graph, node->cell));
    uint32_t number = node->number - FIRST_OBJECT_NODE;
    return (NodeFields){type, name, census->ids[number], census->sizes[number]};
}

const TychoFrame *graph_locate(const Graph *graph, const GraphNode *node) {
    if (node->cell == NULL || heap_cell_kind(node->cell) != CELL_LUA_FUNCTION) return NULL;
    const TychoFrame *frame = find_frame(graph, heap_cell_prototype(node->cell));
    return frame->kind == TYCHO_FRAME_LUA ? frame : NULL;
}

// ---- Edges ----

// A weak table's entry is left out once its key or its value is dead.
static bool is_shown(const HeapEdge *edge) {
    if (edge->condition != NULL) return heap_cell_is_live(edge->condition);
    if (!edge->is_weak) return true;
    bool has_dead_key = edge->kind == EDGE_ENTRY && edge->key.kind == KEY_CELL && !heap_cell_is_live(edge->key.cell);
    return !has_dead_key && heap_cell_is_live(edge->target);
}

// The format has no weak edge with a number for a name.
static bool is_element(const HeapEdge *edge) {
    return edge->key.kind == KEY_INTEGER && (uint64_t)edge->key.integer <= INT32_MAX && !edge->is_weak;
}

static bool has_formatted_key(const HeapEdge *edge) {
    return edge->kind == EDGE_ENTRY && !is_element(edge);
}

static void walk_node(const Graph *graph, const GraphNode *node, EdgeVisitor visit, void *context) {
    if (node->cell != NULL) {
        heap_walk_edges(graph->L, node->cell, visit, context);
    } else {
        (node->number == ROOT_NODE ? heap_walk_roots : heap_walk_internal_roots)(graph->L, visit, context);
    }
}

// The index of the first ephemeron entry of `key` or of a later node.
static uint32_t find_ephemerons(const Graph *graph, uint32_t key) {
    uint32_t low = 0;
    for (uint32_t high = graph->ephemeron_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (graph->ephemerons[middle].key < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void count_edge(const HeapEdge *edge, void *count) {
    *(uint32_t *)count += is_shown(edge);
}

uint32_t graph_count_edges(Graph *graph, const GraphNode *node) {
    uint32_t count = node->number == ROOT_NODE;
    walk_node(graph, node, count_edge, &count);
    return count + find_ephemerons(graph, node->number + 1) - find_ephemerons(graph, node->number);
}

typedef struct EdgeOutput {
    Graph *graph;
    GraphEdgeVisitor visit;
    void *context;
} EdgeOutput;

static void translate_edge(const HeapEdge *edge, void *context) {
    if (!is_shown(edge)) return;
    const EdgeOutput *output = context;
    Graph *graph = output->graph;
    GraphEdge result = {GRAPH_EDGE_PROPERTY, 0, node_of(graph, edge->target)};
    if (has_formatted_key(edge)) {
        result.name_or_index = (uint32_t)graph->census.strings.count + graph->next_formatted_key++;
    } else if (edge->kind == EDGE_ENTRY) {
        result.type = GRAPH_EDGE_ELEMENT;
        result.name_or_index = (uint32_t)edge->key.integer;
    } else if (edge->kind == EDGE_INTERNAL) {
        result.type = GRAPH_EDGE_INTERNAL;
        result.name_or_index = index_of_name(graph, add_label(graph, edge->label));
    } else {
        result.type = edge->kind == EDGE_VARIABLE ? GRAPH_EDGE_CONTEXT : GRAPH_EDGE_PROPERTY;
        result.name_or_index = cell_set_find(&graph->census.strings, edge->name);
    }
    if (edge->is_weak) result.type = GRAPH_EDGE_WEAK;
    output->visit(result, output->context);
}

void graph_visit_edges(Graph *graph, const GraphNode *node, GraphEdgeVisitor visit, void *context) {
    walk_node(graph, node, translate_edge, &(EdgeOutput){graph, visit, context});
    if (node->number == ROOT_NODE) visit((GraphEdge){GRAPH_EDGE_ELEMENT, 1, VM_NODE}, context);
    for (uint32_t index = find_ephemerons(graph, node->number);
         index < graph->ephemeron_count && graph->ephemerons[index].key == node->number; index++) {
        uint32_t name = index_of_name(graph, add_label(graph, "(its value in a table with weak keys)"));
        visit((GraphEdge){GRAPH_EDGE_INTERNAL, name, graph->ephemerons[index].value}, context);
    }
}

// ---- Strings ----

typedef struct StringOutput {
    Graph *graph;
    GraphStringVisitor visit;
    void *context;
} StringOutput;

static void output_formatted_key(const HeapEdge *edge, void *context) {
    if (!is_shown(edge) || !has_formatted_key(edge)) return;
    const StringOutput *output = context;
    char text[256];
    format_key(output->graph, edge->key, text, sizeof text);
    output->visit(text, strlen(text), output->context);
}

void graph_visit_strings(Graph *graph, GraphStringVisitor visit, void *context) {
    CellCursor cursor = {0};
    for (const HeapCell *string; (string = cell_set_next(&graph->census.strings, &cursor)) != NULL;) {
        CellText text = heap_string_text(string);
        visit(text.bytes, text.length < MAX_NAME_BYTES ? text.length : MAX_NAME_BYTES, context);
    }
    uint32_t end = graph->formatted_key_count > 0 ? graph->node_count : 0;
    for (GraphNode node = {0}; node.number < end; graph_advance(graph, &node)) {
        walk_node(graph, &node, output_formatted_key, &(StringOutput){graph, visit, context});
    }
    for (uint32_t number = 0; number < graph->names.count; number++) {
        visit(graph->names.texts[number].bytes, graph->names.texts[number].length, context);
    }
}

// ---- The first pass, which counts for the header and for the names of records ----

static void count_edge_for_header(const HeapEdge *edge, void *context) {
    if (!is_shown(edge)) return;
    Graph *graph = context;
    graph->edge_count++;
    graph->formatted_key_count += has_formatted_key(edge);
    if (!edge->is_weak || edge->condition == NULL) return;
    EphemeronEntry *ephemerons =
        grow_array(graph->ephemerons, graph->ephemeron_count, &graph->ephemeron_capacity, sizeof *ephemerons);
    if (ephemerons == NULL) {
        graph->is_out_of_memory = true;
        return;
    }
    graph->ephemerons = ephemerons;
    ephemerons[graph->ephemeron_count++] =
        (EphemeronEntry){node_of(graph, edge->condition), node_of(graph, edge->target)};
}

static void name_root(const HeapEdge *edge, void *context) {
    Graph *graph = context;
    uint32_t name = add_label(graph, edge->label);
    if (!address_map_put(&graph->root_names, (uintptr_t)edge->target, name)) graph->is_out_of_memory = true;
}

static int compare_ephemerons(const void *left, const void *right) {
    uint32_t left_key = ((const EphemeronEntry *)left)->key;
    uint32_t right_key = ((const EphemeronEntry *)right)->key;
    return (left_key > right_key) - (left_key < right_key);
}

int graph_create(Graph *graph, Profiler *profiler, lua_State *L) {
    *graph = (Graph){.profiler = profiler, .L = L};
    int error = census_take(profiler, L, &graph->census);
    if (error != 0) return error;
    graph->node_count = FIRST_OBJECT_NODE + (uint32_t)graph->census.objects->count;
    if (!records_create(&graph->records, L)) return ENOMEM;
    heap_walk_roots(L, name_root, graph);
    for (GraphNode node = {0}; node.number < graph->node_count; graph_advance(graph, &node)) {
        walk_node(graph, &node, count_edge_for_header, graph);
        bool is_table = node.cell != NULL && heap_cell_kind(node.cell) == CELL_TABLE;
        if (is_table && name_class(graph, node.cell) == NO_TEXT) records_count(&graph->records, node.cell);
    }
    if (!records_choose_names(&graph->records, &graph->names)) return ENOMEM;
    if (graph->ephemeron_count > 0)
        qsort(graph->ephemerons, graph->ephemeron_count, sizeof(EphemeronEntry), compare_ephemerons);
    graph->edge_count += graph->ephemeron_count + 1; // and the root's to the VM
    if (graph->edge_count > INT32_MAX) return EOVERFLOW;
    return graph->is_out_of_memory ? ENOMEM : 0;
}

void graph_release(Graph *graph) {
    census_release(&graph->census);
    records_release(&graph->records);
    text_set_clear(&graph->names);
    address_map_clear(&graph->root_names);
    free(graph->ephemerons);
}
