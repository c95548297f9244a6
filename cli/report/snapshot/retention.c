// DevTools' rules for what retains what. See retention.h.
//
// Tycho's own snapshots need only the first: they mark what is weak, give an ephemeron's value to its key, and hold
// nothing unreachable. The rest is for V8's.
#include "cli/report/snapshot/retention.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MANY_OWNERS (NO_OBJECT - 1)

// ---- Sizes ----

static bool is_part(const ObjectGraph *graph, uint32_t object) {
    ObjectKind kind = graph->objects[object].kind;
    return kind == OBJECT_HIDDEN || kind == OBJECT_ARRAY ||
           (kind == OBJECT_NATIVE && graph_text_is(object_graph_name(graph, object), "system / ExternalStringData"));
}

// A part is visited at most twice: for its first owner, and on meeting another.
static void claim_parts(const ObjectGraph *graph, uint32_t owner, uint32_t *owners, uint32_t *pending) {
    size_t count = 0;
    for (pending[count++] = owner; count > 0;) {
        uint32_t object = pending[--count];
        for (const Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
            uint32_t known = owners[at->target];
            if (at->kind == REFERENCE_WEAK || known == at->target || known == owner || known == MANY_OWNERS) continue;
            owners[at->target] = known == NO_OBJECT ? owner : MANY_OWNERS;
            pending[count++] = at->target;
        }
    }
}

static bool has_program_root(const ObjectGraph *graph) {
    for (const Reference *at = references_begin(graph, ROOT_OBJECT); at < references_end(graph, ROOT_OBJECT); at++) {
        if (graph->objects[at->target].kind != OBJECT_SYNTHETIC) return true;
    }
    return false;
}

static void give_parts_to_owners(ObjectGraph *graph, uint32_t *owners, uint32_t *pending) {
    if (!has_program_root(graph)) return;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        owners[object] = is_part(graph, object) ? NO_OBJECT : object;
    }
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (owners[object] == object) claim_parts(graph, object, owners, pending);
    }
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (owners[object] == object || owners[object] == ROOT_OBJECT || owners[object] >= MANY_OWNERS) continue;
        GraphObject *part = &graph->objects[object];
        GraphObject *owner = &graph->objects[owners[object]];
        if (owner->kind == OBJECT_SYNTHETIC || part->bytes > UINT32_MAX - owner->bytes) continue;
        owner->bytes += part->bytes;
        part->bytes = 0;
    }
}

// ---- References ----

static void mark_reachable(const ObjectGraph *graph, uint32_t start, bool *is_marked, uint32_t *pending) {
    size_t count = 0;
    is_marked[start] = true;
    for (pending[count++] = start; count > 0;) {
        uint32_t object = pending[--count];
        for (const Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
            if (at->kind == REFERENCE_WEAK || is_marked[at->target]) continue;
            is_marked[at->target] = true;
            pending[count++] = at->target;
        }
    }
}

// V8 writes a WeakMap's value as held by both its key and its table, under a name that ends with the table's id.
static bool is_from_weak_map(const ObjectGraph *graph, uint32_t owner, Reference reference) {
    if (reference.kind != REFERENCE_INTERNAL) return false;
    GraphText name = object_graph_text(graph, reference.name);
    if (name.bytes[0] < '0' || name.bytes[0] > '9' || name.bytes[name.length - 1] != ')') return false;
    char end[64];
    size_t length = (size_t)snprintf(end, sizeof end, "pair in WeakMap (table @%" PRIu32 ")", graph->objects[owner].id);
    return name.length > length && memcmp(name.bytes + name.length - length, end, length) == 0;
}

// What V8's global object reaches belongs to the program, and the engine's references to it do not count.
static void weaken_references(ObjectGraph *graph, bool *is_programs, uint32_t *pending) {
    for (const Reference *at = references_begin(graph, ROOT_OBJECT); at < references_end(graph, ROOT_OBJECT); at++) {
        if (at->kind != REFERENCE_SHORTCUT || is_programs[at->target]) continue;
        mark_reachable(graph, at->target, is_programs, pending);
    }
    for (uint32_t object = ROOT_OBJECT + 1; object < graph->object_count; object++) {
        for (Reference *at = references_begin(graph, object); at < references_end(graph, object); at++) {
            if (at->kind == REFERENCE_SHORTCUT || at->target == object ||
                (is_programs[at->target] && !is_programs[object]) || is_from_weak_map(graph, object, *at)) {
                at->kind = REFERENCE_WEAK;
            }
        }
    }
}

// ---- Unreachable objects ----

static bool add_root_references(ObjectGraph *graph, const uint32_t *targets, uint32_t count) {
    if (count == 0) return true;
    Reference *references = realloc(graph->references, ((size_t)graph->reference_count + count) * sizeof *references);
    if (references == NULL) return false;
    uint32_t start = graph->objects[ROOT_OBJECT + 1].first_reference;
    memmove(references + start + count, references + start, (graph->reference_count - start) * sizeof *references);
    for (uint32_t index = 0; index < count; index++) {
        references[start + index] = (Reference){REFERENCE_ORPHAN, targets[index], 0};
    }
    for (uint32_t object = ROOT_OBJECT + 1; object <= graph->object_count; object++) {
        graph->objects[object].first_reference += count;
    }
    graph->references = references;
    graph->reference_count += count;
    return true;
}

// The root adopts what nothing retains, and then each object of the cycles that are left.
static bool adopt_orphans(ObjectGraph *graph, bool *is_reached, uint32_t *orphans, uint32_t *pending) {
    bool *is_retained = calloc(graph->object_count, sizeof *is_retained);
    if (is_retained == NULL) return false;
    for (const Reference *at = graph->references; at < graph->references + graph->reference_count; at++) {
        if (at->kind != REFERENCE_WEAK) is_retained[at->target] = true;
    }
    mark_reachable(graph, ROOT_OBJECT, is_reached, pending);
    uint32_t count = 0;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (is_reached[object] || is_retained[object]) continue;
        orphans[count++] = object;
        mark_reachable(graph, object, is_reached, pending);
    }
    free(is_retained);
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (!is_reached[object]) orphans[count++] = object;
    }
    return add_root_references(graph, orphans, count);
}

bool retention_apply(ObjectGraph *graph) {
    uint32_t *numbers = malloc(graph->object_count * sizeof *numbers);
    uint32_t *pending = malloc(graph->object_count * sizeof *pending);
    bool *marks = calloc(graph->object_count, sizeof *marks);
    bool is_done = numbers != NULL && pending != NULL && marks != NULL;
    if (is_done) {
        give_parts_to_owners(graph, numbers, pending);
        weaken_references(graph, marks, pending);
        memset(marks, 0, graph->object_count * sizeof *marks);
        is_done = adopt_orphans(graph, marks, numbers, pending);
    }
    free(numbers);
    free(pending);
    free(marks);
    return is_done;
}
