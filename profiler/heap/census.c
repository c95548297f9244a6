// Lists the live objects for a snapshot. See census.h.
#include "profiler/heap/census.h"

#include <errno.h>
#include <stdlib.h>

// A snapshot's reader holds offsets into its nodes, of several numbers each, in 32 bits.
enum { MAX_OBJECTS = 1 << 29 };

typedef struct Identities {
    ProfilerPart part;
    CellSet objects;
    uint32_t *ids;
    uint32_t next_id;
} Identities;

typedef struct Count {
    lua_State *L;
    Census *census;
    CellSet objects;
    size_t new_count;
    bool is_out_of_memory;
    const Identities *last;
} Count;

static void identities_destroy(ProfilerPart *part) {
    Identities *identities = (Identities *)part;
    cell_set_clear(&identities->objects);
    free(identities->ids);
    free(identities);
}

static const PartType part_type = {.destroy = identities_destroy};

static Identities *identities_open(Profiler *profiler) {
    Identities *identities = (Identities *)profiler_find_part(profiler, &part_type);
    if (identities != NULL) return identities;
    identities = malloc(sizeof *identities);
    if (identities == NULL) return NULL;
    *identities = (Identities){.next_id = FIRST_OBJECT_ID};
    profiler_add_part(profiler, &identities->part, &part_type);
    return identities;
}

// An object that waited for its finalizer during the last census, and was revived, is known but not listed.
static uint32_t find_last_number(const Identities *last, const HeapCell *cell) {
    return heap_cell_is_known(cell) ? cell_set_find(&last->objects, cell) : NO_CELL;
}

static void list_object(const HeapCell *cell, size_t bytes, void *context) {
    (void)bytes;
    Count *count = context;
    count->new_count += find_last_number(count->last, cell) == NO_CELL;
    if (!cell_set_add(&count->objects, cell)) count->is_out_of_memory = true;
    if (heap_cell_kind(cell) == CELL_STRING && !cell_set_add(&count->census->strings, cell))
        count->is_out_of_memory = true;
}

static void add_bytes(const HeapCell *cell, size_t bytes, void *context) {
    (void)cell;
    uint32_t *size = context;
    *size = bytes < UINT32_MAX - *size ? *size + (uint32_t)bytes : UINT32_MAX;
}

static void measure_object(const HeapCell *cell, size_t bytes, void *context) {
    Count *count = context;
    uint32_t *size = &count->census->sizes[cell_set_find(&count->objects, cell)];
    add_bytes(cell, bytes, size);
    heap_walk_blocks(count->L, cell, add_bytes, size);
}

// Takes over `objects`, unless there is no memory.
static bool renew_identities(Identities *identities, CellSet *objects) {
    uint32_t *ids = malloc(objects->count * sizeof *ids);
    if (ids == NULL) return false;
    CellCursor cursor = {0};
    for (size_t number = 0; number < objects->count; number++) {
        const HeapCell *cell = cell_set_next(objects, &cursor);
        uint32_t last_number = find_last_number(identities, cell);
        ids[number] = last_number != NO_CELL ? identities->ids[last_number] : identities->next_id;
        if (last_number == NO_CELL) identities->next_id += 2;
        heap_cell_set_known(cell);
    }
    cell_set_clear(&identities->objects);
    free(identities->ids);
    identities->objects = *objects;
    identities->ids = ids;
    *objects = (CellSet){0};
    return true;
}

static int count_objects(Count *count, Identities *identities) {
    Census *census = count->census;
    heap_walk_objects(count->L, list_object, count);
    if (count->is_out_of_memory) return ENOMEM;
    if (count->objects.count > MAX_OBJECTS || count->new_count > (UINT32_MAX - identities->next_id) / 2)
        return EOVERFLOW;
    cell_set_number(&count->objects);
    cell_set_number(&census->strings);

    census->sizes = calloc(count->objects.count, sizeof *census->sizes);
    if (census->sizes == NULL) return ENOMEM;
    heap_walk_objects(count->L, measure_object, count);
    heap_walk_blocks(count->L, NULL, add_bytes, &census->vm_bytes);

    if (!renew_identities(identities, &count->objects)) return ENOMEM;
    census->objects = &identities->objects;
    census->ids = identities->ids;
    return 0;
}

int census_take(Profiler *profiler, lua_State *L, Census *census) {
    *census = (Census){0};
    Identities *identities = identities_open(profiler);
    if (identities == NULL) return ENOMEM;
    Count count = {.L = L, .census = census, .last = identities};
    int error = count_objects(&count, identities);
    cell_set_clear(&count.objects);
    return error;
}

void census_release(Census *census) {
    free(census->sizes);
    cell_set_clear(&census->strings);
}
