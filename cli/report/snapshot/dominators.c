// Lengauer and Tarjan's algorithm, in its simple form, with path compression alone. See dominators.h.
//
// A *vertex* is an object's number in the order of a depth-first search, and the algorithm works on those.
#include "cli/report/snapshot/dominators.h"

#include "cli/report/input/terminal.h"

#include <stdlib.h>

#define NO_VERTEX UINT32_MAX

enum { PROGRESS_INTERVAL = 1 << 16 };

typedef struct Vertex {
    uint32_t ancestor; // at first its parent in the search; compression moves it up
    uint32_t semi;     // its semidominator
    uint32_t best;     // the vertex with the least semidominator from here up to, but without, `ancestor`
    uint32_t bucket;   // the first vertex that has this one for its semidominator, and waits for its dominator
    union {
        uint32_t next_reference; // during the search
        uint32_t next_in_bucket;
        uint32_t dominator;
    };
} Vertex;

typedef struct Search {
    const ObjectGraph *graph;
    uint32_t *vertex_of; // by object
    uint32_t *object_of; // by vertex
    Vertex *vertices;
    uint32_t *first_predecessor; // by vertex, and one more
    uint32_t *predecessors;
    uint32_t *path; // for `evaluate`
} Search;

static void add_vertex(Search *search, uint32_t vertex, uint32_t object, uint32_t parent) {
    search->vertex_of[object] = vertex;
    search->object_of[vertex] = object;
    search->vertices[vertex] =
        (Vertex){parent, vertex, vertex, NO_VERTEX, .next_reference = search->graph->objects[object].first_reference};
}

static void number_vertices(Search *search) {
    const ObjectGraph *graph = search->graph;
    memset(search->vertex_of, UINT8_MAX, graph->object_count * sizeof *search->vertex_of);
    uint32_t count = 0;
    add_vertex(search, count++, ROOT_OBJECT, NO_VERTEX);
    for (uint32_t current = 0; current != NO_VERTEX;) {
        Vertex *vertex = &search->vertices[current];
        if (vertex->next_reference == graph->objects[search->object_of[current] + 1].first_reference) {
            current = vertex->ancestor;
            continue;
        }
        Reference reference = graph->references[vertex->next_reference++];
        if (reference.kind == REFERENCE_WEAK || search->vertex_of[reference.target] != NO_VERTEX) continue;
        add_vertex(search, count, reference.target, current);
        current = count++;
    }
}

// Each vertex's entry first marks the end of its list, and moves down to the start as the list fills.
static void list_predecessors(Search *search) {
    const ObjectGraph *graph = search->graph;
    uint32_t *first = search->first_predecessor;
    for (const Reference *at = graph->references; at < graph->references + graph->reference_count; at++) {
        if (at->kind != REFERENCE_WEAK) first[search->vertex_of[at->target]]++;
    }
    for (uint32_t vertex = 1; vertex <= graph->object_count; vertex++) first[vertex] += first[vertex - 1];
    for (uint32_t object = 0; object < graph->object_count; object++) {
        for (const Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
            if (at->kind == REFERENCE_WEAK) continue;
            search->predecessors[--first[search->vertex_of[at->target]]] = search->vertex_of[object];
        }
    }
}

// The vertices from `first_linked` on are linked to their parents. Returns the one with the least semidominator on the
// way up from `start` through those, or `start` if it is not linked.
static uint32_t evaluate(Search *search, uint32_t start, uint32_t first_linked) {
    Vertex *vertices = search->vertices;
    if (start < first_linked) return start;
    size_t length = 0;
    for (uint32_t at = start; vertices[at].ancestor >= first_linked; at = vertices[at].ancestor) {
        search->path[length++] = at;
    }
    while (length > 0) {
        Vertex *vertex = &vertices[search->path[--length]];
        const Vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semi < vertices[vertex->best].semi) vertex->best = above->best;
        vertex->ancestor = above->ancestor;
    }
    return vertices[start].best;
}

static void find_dominators(Search *search) {
    Vertex *vertices = search->vertices;
    uint32_t count = search->graph->object_count;
    for (uint32_t current = count - 1; current > 0; current--) {
        if (current % PROGRESS_INTERVAL == 0) progress_show("Finding retained sizes", count - current, count);
        Vertex *vertex = &vertices[current];
        for (uint32_t at = search->first_predecessor[current]; at < search->first_predecessor[current + 1]; at++) {
            uint32_t semi = vertices[evaluate(search, search->predecessors[at], current + 1)].semi;
            if (semi < vertex->semi) vertex->semi = semi;
        }
        vertex->next_in_bucket = vertices[vertex->semi].bucket;
        vertices[vertex->semi].bucket = current;

        uint32_t parent = vertex->ancestor;
        while (vertices[parent].bucket != NO_VERTEX) {
            uint32_t waiting = vertices[parent].bucket;
            vertices[parent].bucket = vertices[waiting].next_in_bucket;
            uint32_t best = evaluate(search, waiting, current);
            vertices[waiting].dominator = vertices[best].semi < parent ? best : parent;
        }
    }
    // Where that is not the semidominator, it is a vertex with the same dominator.
    vertices[0].dominator = 0;
    for (Vertex *vertex = vertices + 1; vertex < vertices + count; vertex++) {
        if (vertex->dominator != vertex->semi) vertex->dominator = vertices[vertex->dominator].dominator;
    }
}

bool dominators_find(const ObjectGraph *graph, Dominators *out) {
    size_t count = graph->object_count;
    *out = (Dominators){.of = malloc(count * sizeof(uint32_t)), .order = calloc(count, sizeof(uint32_t))};
    Search search = {
        .graph = graph,
        .vertex_of = out->of,
        .object_of = out->order,
        .vertices = calloc(count, sizeof(Vertex)),
        .first_predecessor = calloc(count + 1, sizeof(uint32_t)),
        .predecessors = calloc((size_t)graph->reference_count + 1, sizeof(uint32_t)),
        .path = malloc(count * sizeof(uint32_t)),
    };
    bool has_memory = out->of != NULL && out->order != NULL && search.vertices != NULL &&
                      search.first_predecessor != NULL && search.predecessors != NULL && search.path != NULL;
    if (has_memory) {
        number_vertices(&search);
        list_predecessors(&search);
        find_dominators(&search);
        for (size_t vertex = 0; vertex < count; vertex++) {
            out->of[out->order[vertex]] = out->order[search.vertices[vertex].dominator];
        }
    }
    free(search.vertices);
    free(search.first_predecessor);
    free(search.predecessors);
    free(search.path);
    return has_memory;
}

void dominators_release(Dominators *dominators) {
    free(dominators->of);
    free(dominators->order);
    *dominators = (Dominators){0};
}

uint64_t *dominators_sum_sizes(const ObjectGraph *graph, const Dominators *dominators) {
    uint64_t *sizes = calloc(graph->object_count, sizeof *sizes);
    if (sizes == NULL) return NULL;
    for (uint32_t index = graph->object_count; index-- > 0;) {
        uint32_t object = dominators->order[index];
        sizes[object] += graph->objects[object].bytes;
        if (object != ROOT_OBJECT) sizes[dominators->of[object]] += sizes[object];
    }
    return sizes;
}
