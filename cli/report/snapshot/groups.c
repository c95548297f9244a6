// Groups of objects. See groups.h.
#include "cli/report/snapshot/groups.h"

#include "base/grow.h"
#include "base/hash.h"

#define NO_GROUP UINT32_MAX

// Two runs of a program may list a record's keys in different orders.
static uint64_t hash_name(GraphText name) {
    enum { LONGEST_RECORD_NAME = 256 };
    if (name.length < 2 || name.length > LONGEST_RECORD_NAME || name.bytes[0] != '{') return graph_text_hash(name);
    uint64_t hash = 0;
    for (size_t at = 1; at < name.length;) {
        size_t length = strcspn(name.bytes + at, ",}");
        hash += hash_mix(graph_text_hash((GraphText){name.bytes + at, length}), HASH_MULTIPLIER);
        at += length + strlen(", ");
    }
    return hash;
}

// What all objects of the kind are called, or NULL if each goes by its own name.
static const char *name_kind(ObjectKind kind) {
    switch (kind) {
    case OBJECT_STRING: return "(string)";
    case OBJECT_CODE: return "(compiled code)";
    case OBJECT_HIDDEN: return "(system)";
    case OBJECT_ARRAY: return "(array)";
    case OBJECT_OTHER: return "(other)";
    default: return NULL;
    }
}

static uint32_t find_group(Groups *groups, const ObjectGraph *graph, GraphObject object) {
    const char *kind_name = name_kind(object.kind);
    Group group = {
        .is_of_functions = object.kind == OBJECT_FUNCTION,
        .name = kind_name != NULL ? (GraphText){kind_name, strlen(kind_name)} : object_graph_text(graph, object.name),
    };
    uintptr_t key = hash_name(group.name) << 2 | (uintptr_t)group.is_of_functions << 1 | 1;
    const uint32_t *number = address_map_find(&groups->numbers, key);
    if (number != NULL) return *number;
    Group *grown = grow_array(groups->groups, groups->count, &groups->capacity, sizeof *grown);
    if (grown == NULL) return NO_GROUP;
    groups->groups = grown;
    if (!address_map_put(&groups->numbers, key, groups->count)) return NO_GROUP;
    grown[groups->count] = group;
    return groups->count++;
}

uint32_t *groups_add(Groups *groups, const ObjectGraph *graph, Side side) {
    enum { CACHE_SIZE = 509 };
    struct {
        uint64_t key; // 0 in a free slot
        uint32_t group;
    } cache[CACHE_SIZE] = {0};
    uint32_t *group_of = malloc(graph->object_count * sizeof *group_of);
    if (group_of == NULL) return NULL;
    for (uint32_t number = 0; number < graph->object_count; number++) {
        GraphObject object = graph->objects[number];
        uint64_t key = ((uint64_t)object.kind + 1) << NAME_BITS | (name_kind(object.kind) != NULL ? 0U : object.name);
        size_t slot = key % CACHE_SIZE;
        if (cache[slot].key != key) cache[slot].group = find_group(groups, graph, object);
        cache[slot].key = key;
        if (cache[slot].group == NO_GROUP) {
            free(group_of);
            return NULL;
        }
        group_of[number] = cache[slot].group;
        groups->groups[group_of[number]].counts[side] += object.bytes > 0;
        groups->groups[group_of[number]].bytes[side] += object.bytes;
    }
    return group_of;
}

// Lines the objects up so that each is followed by all that it dominates, and gives the end of each one's run.
static void line_up(const ObjectGraph *graph, const Dominators *dominators, uint32_t *line, uint32_t *ends) {
    for (uint32_t index = graph->object_count; index-- > 0;) {
        uint32_t object = dominators->order[index];
        ends[object]++;
        if (object != ROOT_OBJECT) ends[dominators->of[object]] += ends[object];
    }
    // So far those are the lengths of the runs. Once an object is placed, its end moves on as its run fills.
    line[0] = ROOT_OBJECT;
    ends[ROOT_OBJECT] = 1;
    for (uint32_t index = 1; index < graph->object_count; index++) {
        uint32_t object = dominators->order[index];
        uint32_t start = ends[dominators->of[object]];
        ends[dominators->of[object]] += ends[object];
        line[start] = object;
        ends[object] = start + 1;
    }
}

bool groups_sum_retained(Groups *groups, const ObjectGraph *graph, const uint32_t *group_of,
                         const Dominators *dominators) {
    uint64_t *sizes = dominators_sum_sizes(graph, dominators);
    uint32_t *line = calloc(graph->object_count, sizeof *line);
    uint32_t *ends = calloc(graph->object_count, sizeof *ends);
    uint32_t *counted_up_to = calloc(groups->count, sizeof *counted_up_to);
    bool has_memory = sizes != NULL && line != NULL && ends != NULL && counted_up_to != NULL;
    if (has_memory) {
        line_up(graph, dominators, line, ends);
        for (uint32_t index = 0; index < graph->object_count; index++) {
            uint32_t object = line[index];
            if (graph->objects[object].bytes == 0 || index < counted_up_to[group_of[object]]) continue;
            groups->groups[group_of[object]].retained_bytes += sizes[object];
            counted_up_to[group_of[object]] = ends[object];
        }
    }
    free(sizes);
    free(line);
    free(ends);
    free(counted_up_to);
    return has_memory;
}

void groups_release(Groups *groups) {
    free(groups->groups);
    address_map_clear(&groups->numbers);
    *groups = (Groups){0};
}
