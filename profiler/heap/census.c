// Lists the live objects for a snapshot. See census.h.
#include "profiler/heap/census.h"

#include "vm/observe/allocations.h"

#include <errno.h>
#include <stdlib.h>

// A snapshot's reader holds offsets into its nodes, of several numbers each, in 32 bits.
enum { MAX_OBJECTS = 1 << 29 };

typedef struct ObjectIds {
    ProfilerPart part;
    CellSet objects;
    uint32_t *ids;
    uint32_t next_id;
    IdSource source;
    void *source_context;
} ObjectIds;

typedef struct CensusBuilder {
    lua_State *L;
    Census *census;
    CellSet objects;
    size_t new_count;
    bool is_out_of_memory;
    const ObjectIds *previous;
} CensusBuilder;

static void object_ids_destroy(ProfilerPart *part) {
    ObjectIds *object_ids = (ObjectIds *)part;
    cell_set_clear(&object_ids->objects);
    free(object_ids->ids);
    free(object_ids);
}

static const PartType part_type = {.destroy = object_ids_destroy};

static ObjectIds *object_ids_open(Profiler *profiler) {
    ObjectIds *object_ids = (ObjectIds *)profiler_find_part(profiler, &part_type);
    if (object_ids != NULL) return object_ids;
    object_ids = malloc(sizeof *object_ids);
    if (object_ids == NULL) return NULL;
    *object_ids = (ObjectIds){.next_id = FIRST_OBJECT_ID};
    profiler_add_part(profiler, &object_ids->part, &part_type);
    return object_ids;
}

// An object that waited for its finalizer during the last census, and was revived, is known but not listed.
static uint32_t find_previous_number(const ObjectIds *previous, const HeapCell *cell) {
    return heap_cell_is_known(cell) ? cell_set_find(&previous->objects, cell) : NO_CELL;
}

static void list_object(const HeapCell *cell, size_t bytes, void *context) {
    (void)bytes;
    CensusBuilder *builder = context;
    builder->new_count += find_previous_number(builder->previous, cell) == NO_CELL;
    if (!cell_set_add(&builder->objects, cell)) builder->is_out_of_memory = true;
    if (heap_cell_kind(cell) == CELL_STRING && !cell_set_add(&builder->census->strings, cell))
        builder->is_out_of_memory = true;
}

static void add_bytes(const HeapCell *cell, size_t bytes, void *context) {
    (void)cell;
    uint32_t *size = context;
    *size = bytes < UINT32_MAX - *size ? *size + (uint32_t)bytes : UINT32_MAX;
}

static void measure_object(const HeapCell *cell, size_t bytes, void *context) {
    CensusBuilder *builder = context;
    uint32_t *size = &builder->census->sizes[cell_set_find(&builder->objects, cell)];
    add_bytes(cell, bytes, size);
    heap_walk_blocks(builder->L, cell, add_bytes, size);
    add_bytes(cell, heap_cell_external_bytes(builder->L, cell), size);
}

// Half of all ids are left for the censuses to come.
uint32_t census_set_ids_aside(Profiler *profiler, uint32_t count) {
    ObjectIds *object_ids = (ObjectIds *)profiler_find_part(profiler, &part_type);
    if (object_ids == NULL || (count > 0 && object_ids->next_id + 2 * (uint64_t)count > UINT32_MAX / 2)) return 0;
    object_ids->next_id += 2 * count;
    return object_ids->next_id - 2 * count;
}

void census_set_id_source(Profiler *profiler, IdSource source, void *context) {
    ObjectIds *object_ids = (ObjectIds *)profiler_find_part(profiler, &part_type);
    if (object_ids == NULL) return;
    object_ids->source = source;
    object_ids->source_context = context;
}

static uint32_t take_id(ObjectIds *object_ids, const HeapCell *cell) {
    uint32_t id = object_ids->source != NULL ? object_ids->source(object_ids->source_context, cell) : 0;
    if (id != 0) return id;
    object_ids->next_id += 2;
    return object_ids->next_id - 2;
}

// Takes over `objects`, unless there is no memory.
static bool assign_ids(ObjectIds *object_ids, CellSet *objects) {
    uint32_t *ids = malloc(objects->count * sizeof *ids);
    if (ids == NULL) return false;
    CellCursor cursor = {0};
    for (size_t number = 0; number < objects->count; number++) {
        const HeapCell *cell = cell_set_next(objects, &cursor);
        uint32_t previous_number = find_previous_number(object_ids, cell);
        ids[number] = previous_number != NO_CELL ? object_ids->ids[previous_number] : take_id(object_ids, cell);
        heap_cell_set_known(cell);
    }
    cell_set_clear(&object_ids->objects);
    free(object_ids->ids);
    object_ids->objects = *objects;
    object_ids->ids = ids;
    *objects = (CellSet){0};
    return true;
}

static int count_objects(CensusBuilder *builder, ObjectIds *object_ids) {
    Census *census = builder->census;
    heap_walk_objects(builder->L, list_object, builder);
    if (builder->is_out_of_memory) return ENOMEM;
    if (builder->objects.count > MAX_OBJECTS || builder->new_count > (UINT32_MAX - object_ids->next_id) / 2)
        return EOVERFLOW;
    cell_set_number(&builder->objects);
    cell_set_number(&census->strings);

    census->sizes = calloc(builder->objects.count, sizeof *census->sizes);
    if (census->sizes == NULL) return ENOMEM;
    heap_walk_objects(builder->L, measure_object, builder);
    heap_walk_blocks(builder->L, NULL, add_bytes, &census->vm_bytes);

    if (!assign_ids(object_ids, &builder->objects)) return ENOMEM;
    census->objects = &object_ids->objects;
    census->ids = object_ids->ids;
    return 0;
}

int census_take(Profiler *profiler, lua_State *L, Census *census) {
    *census = (Census){0};
    ObjectIds *object_ids = object_ids_open(profiler);
    if (object_ids == NULL) return ENOMEM;
    CensusBuilder builder = {.L = L, .census = census, .previous = object_ids};
    int error = count_objects(&builder, object_ids);
    cell_set_clear(&builder.objects);
    return error;
}

void census_release(Census *census) {
    free(census->sizes);
    cell_set_clear(&census->strings);
}
