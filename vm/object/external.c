// External sizes. See external.h.
#include "vm/object/external.h"

#include "base/grow.h"
#include "vm/heap/collector.h"
#include "vm/heap/pages.h"

#include <errno.h>

#define NO_SIZE UINT32_MAX

// ---- The sizes, by address ----

bool external_open(Heap *heap, ExternalReporter report) {
    if (heap->external != NULL) return true;
    heap->external = malloc(sizeof *heap->external);
    if (heap->external != NULL) *heap->external = (ExternalSizes){.first_unused = NO_SIZE, .report = report};
    return heap->external != NULL;
}

void external_destroy(Heap *heap) {
    ExternalSizes *sizes = heap->external;
    if (sizes == NULL) return;
    address_map_clear(&sizes->objects);
    address_map_clear(&sizes->classes);
    for (uint32_t index = 0; index < sizes->chunk_count; index++) free(sizes->chunks[index]);
    free((void *)sizes->chunks);
    free(sizes);
    heap->external = NULL;
}

static ExternalSize *size_at(const ExternalSizes *sizes, uint32_t number) {
    return &sizes->chunks[number / EXTERNAL_CHUNK_SIZES][number % EXTERNAL_CHUNK_SIZES];
}

ExternalSize *external_look_up(const ExternalSizes *sizes, const AddressMap *map, const Object *object) {
    const uint32_t *number = address_map_find(map, (uintptr_t)object);
    return number != NULL ? size_at(sizes, *number) : NULL;
}

static bool add_chunk(ExternalSizes *sizes) {
    if (sizes->chunk_count == NO_SIZE / EXTERNAL_CHUNK_SIZES) return false;
    ExternalSize **chunks = (ExternalSize **)grow_array((void *)sizes->chunks, sizes->chunk_count,
                                                        &sizes->chunk_capacity, sizeof(ExternalSize *));
    if (chunks == NULL) return false;
    sizes->chunks = chunks;
    chunks[sizes->chunk_count] = malloc(EXTERNAL_CHUNK_SIZES * sizeof(ExternalSize));
    if (chunks[sizes->chunk_count] == NULL) return false;
    sizes->chunk_count++;
    return true;
}

// A new size is of no bytes. Returns NULL if there is no memory.
static ExternalSize *find_or_add(ExternalSizes *sizes, AddressMap *map, Object *object) {
    ExternalSize *size = external_look_up(sizes, map, object);
    if (size != NULL) return size;
    bool reuses = sizes->first_unused != NO_SIZE;
    if (!reuses && sizes->size_count == sizes->chunk_count * EXTERNAL_CHUNK_SIZES && !add_chunk(sizes)) return NULL;
    uint32_t number = reuses ? sizes->first_unused : sizes->size_count;
    if (!address_map_put(map, (uintptr_t)object, number)) return NULL;
    size = size_at(sizes, number);
    if (reuses) sizes->first_unused = size->next_unused;
    if (!reuses) sizes->size_count++;
    *size = (ExternalSize){.header.tag = TAG_BLOCK};
    object->flags |= FLAG_EXTERNAL;
    return size;
}

static void remove_size(ExternalSizes *sizes, AddressMap *map, const Object *object) {
    uint32_t number = NO_SIZE;
    if (!address_map_take(map, (uintptr_t)object, &number)) return;
    size_at(sizes, number)->next_unused = sizes->first_unused;
    sizes->first_unused = number;
}

// ---- Counting ----

// To the inspector, a change is a free and an allocation.
static void resize(Vm *vm, ExternalSize *size, uint64_t bytes, bool is_from_malloc) {
    ExternalSizes *sizes = vm->heap.external;
    if (size->bytes == bytes && size->is_from_malloc == is_from_malloc) return;
    if (size->header.flags & FLAG_SAMPLED) VM_NOTIFY(vm, on_free, vm, &size->header);
    sizes->total_bytes += bytes - size->bytes;
    if (sizes->total_bytes < sizes->bytes_after_major) sizes->bytes_after_major = sizes->total_bytes;
    size->bytes = bytes;
    size->is_from_malloc = is_from_malloc;
    size->header.flags = bytes > 0 && sizes->report(vm, &size->header, bytes, is_from_malloc) ? FLAG_SAMPLED : 0;
}

static uint64_t growth_to(const ExternalSize *size, uint64_t bytes) {
    uint64_t old_bytes = size != NULL ? size->bytes : 0;
    return bytes > old_bytes ? bytes - old_bytes : 0;
}

// What a finalizer releases was garbage of an earlier cycle, and makes no room in this one.
static ExternalStatus declare(Vm *vm, Object *object, const ExternalSize *wanted) {
    ExternalSizes *sizes = vm->heap.external;
    uint64_t growth = growth_to(external_find(&vm->heap, object), wanted->bytes);
    if (growth > MAX_EXTERNAL_TOTAL_BYTES - sizes->total_bytes) return EXTERNAL_TOO_LARGE;
    ExternalSize *size = find_or_add(sizes, &sizes->objects, object);
    if (size == NULL) return EXTERNAL_NO_MEMORY;
    if (growth > 0) {
        if (sizes->new_bytes < MAX_EXTERNAL_TOTAL_BYTES) sizes->new_bytes += growth;
    } else if (!(vm->heap.paused & PAUSED_BY_FINALIZER)) {
        uint64_t released = size->bytes - wanted->bytes;
        sizes->new_bytes -= released < sizes->new_bytes ? released : sizes->new_bytes;
    }
    size->is_own = wanted->is_own;
    resize(vm, size, wanted->bytes, wanted->is_from_malloc);
    return EXTERNAL_OK;
}

static ExternalStatus pace_and_declare(lua_State *L, Object *object, const ExternalSize *wanted) {
    uint64_t growth = growth_to(external_find(&L->vm->heap, object), wanted->bytes);
    if (growth > 0) collector_pace_external(L, growth);
    return declare(L->vm, object, wanted);
}

ExternalStatus external_set(lua_State *L, Object *object, uint64_t bytes, bool is_from_malloc) {
    return pace_and_declare(L, object,
                            &(ExternalSize){.bytes = bytes, .is_from_malloc = is_from_malloc, .is_own = true});
}

void external_forget(Vm *vm, const Object *object) {
    if (object->tag != TAG_TABLE && object->tag != TAG_USERDATA) return;
    ExternalSizes *sizes = vm->heap.external;
    ExternalSize *size = external_find(&vm->heap, object);
    if (size != NULL) {
        resize(vm, size, 0, false);
        remove_size(sizes, &sizes->objects, object);
    }
    if (object->tag == TAG_TABLE) remove_size(sizes, &sizes->classes, object);
}

// ---- Classes ----

static const Table *metatable_of(const Object *object) {
    if (object->tag == TAG_TABLE) return ((const Table *)object)->metatable;
    return object->tag == TAG_USERDATA ? ((const Userdata *)object)->metatable : NULL;
}

static ExternalSize *find_class(const ExternalSizes *sizes, const Table *metatable) {
    if (metatable == NULL || !(metatable->header.flags & FLAG_EXTERNAL)) return NULL;
    return external_look_up(sizes, &sizes->classes, &metatable->header);
}

static bool needs_class_size(const Heap *heap, const Object *object, const ExternalSize *class) {
    const ExternalSize *size = external_find(heap, object);
    return size != NULL ? !size->is_own : class != NULL && class->bytes > 0;
}

void external_follow_class(lua_State *L, Object *object) {
    ExternalSize *class = find_class(L->vm->heap.external, metatable_of(object));
    if (!needs_class_size(&L->vm->heap, object, class)) return;
    int host_error = errno;
    ExternalStatus status = pace_and_declare(L, object, class != NULL ? class : &(ExternalSize){0});
    errno = host_error;
    if (status != EXTERNAL_OK && class != NULL) class->is_incomplete = true;
}

typedef struct ClassChange {
    Vm *vm;
    const Table *metatable;
    const ExternalSize *class;
    ExternalStatus status;
} ClassChange;

static void apply_change(Object *object, size_t bytes, void *context) {
    (void)bytes;
    ClassChange *change = context;
    if (object->tag == TAG_SHAPE) ((Shape *)object)->metamethods |= 1U << META_GC;
    if (metatable_of(object) != change->metatable || !needs_class_size(&change->vm->heap, object, change->class))
        return;
    ExternalStatus status = declare(change->vm, object, change->class);
    if (status != EXTERNAL_OK) change->status = status;
}

ExternalStatus external_set_class(lua_State *L, Table *metatable, uint64_t bytes, bool is_from_malloc) {
    ExternalSizes *sizes = L->vm->heap.external;
    ExternalSize *class = find_or_add(sizes, &sizes->classes, &metatable->header);
    if (class == NULL) return EXTERNAL_NO_MEMORY;
    if (class->bytes == bytes && class->is_from_malloc == is_from_malloc && !class->is_incomplete) return EXTERNAL_OK;
    class->bytes = bytes;
    class->is_from_malloc = is_from_malloc;
    ClassChange change = {L->vm, metatable, class, EXTERNAL_OK};
    heap_for_each_object(L->vm, apply_change, &change);
    class->is_incomplete = change.status != EXTERNAL_OK;
    return change.status;
}
