// The allocation inspector. See allocations.h.
#include "vm/observe/allocations.h"

#include "vm/api/index.h"
#include "vm/heap/allocate.h"
#include "vm/object/external.h"
#include "vm/object/function.h"
#include "vm/observe/observation_state.h"

static void report_allocation(lua_State *L, Object *cell, size_t bytes) {
    const Observation *observation = observation_of(L->vm);
    if (observation->inspector->on_sample(observation->inspector_context, L->vm->running, cell, bytes)) {
        cell->flags |= FLAG_SAMPLED;
    }
}

static void report_free(Vm *vm, Object *cell) {
    const Observation *observation = observation_of(vm);
    observation->inspector->on_free(observation->inspector_context, cell);
}

// A host that sets the collector's mode collects before there is a program, which says nothing about that.
static void report_marked(Vm *vm, bool is_minor) {
    if (vm->last_prototype_id == 0) return;
    observation_of(vm)->inspector->on_marked(observation_of(vm)->inspector_context, is_minor);
}

static void report_swept(Vm *vm) {
    observation_of(vm)->inspector->on_swept(observation_of(vm)->inspector_context);
}

void allocations_report_move(const Observation *observation, const Prototype *prototype, const Instruction *old_code) {
    const Object *moved = &block_header(prototype->code)->header;
    if (observation->inspector == NULL || !(moved->flags & FLAG_SAMPLED)) return;
    observation->inspector->on_move(observation->inspector_context, &block_header(old_code)->header, moved);
}

void observe_set_allocation_inspector(Observation *observation, const AllocationInspector *inspector, void *context) {
    observation->inspector_context = context;
    observation->inspector = inspector;
    observation->vm->callbacks.on_allocation = inspector != NULL ? report_allocation : NULL;
    observation->vm->callbacks.on_free = inspector != NULL ? report_free : NULL;
    observation->vm->callbacks.on_marked = inspector != NULL ? report_marked : NULL;
    observation->vm->callbacks.on_swept = inspector != NULL ? report_swept : NULL;
    observe_sample_after(observation, NO_MORE_SAMPLES);
}

uint64_t observe_allocated_bytes(const Observation *observation) {
    return heap_allocated_bytes(&observation->vm->heap);
}

void observe_sample_after(Observation *observation, uint64_t total_bytes) {
    observation->vm->heap.next_sample = total_bytes;
    heap_update_budget(observation->vm);
}

uint64_t observe_used_bytes(const Observation *observation) {
    return heap_used_bytes(&observation->vm->heap);
}

bool observe_has_whole_heap(const Observation *observation) {
    return !(observation->vm->heap.paused & (PAUSED_BY_START | PAUSED_BY_CLOSE));
}

bool observe_is_collecting(const Observation *observation) {
    return (observation->vm->heap.paused & PAUSED_BY_COLLECTION) != 0;
}

// ---- External sizes ----

static bool report_external(Vm *vm, const Object *cell, uint64_t bytes, bool is_from_malloc) {
    const Observation *observation = observation_of(vm);
    const AllocationInspector *inspector = observation != NULL ? observation->inspector : NULL;
    if (inspector == NULL || inspector->on_external == NULL) return false;
    return inspector->on_external(observation->inspector_context, vm->running, cell, bytes, is_from_malloc);
}

static Declaration declaration_of(ExternalStatus status) {
    return status == EXTERNAL_OK          ? DECLARED
           : status == EXTERNAL_TOO_LARGE ? DECLARED_TOO_MUCH
                                          : DECLARED_WITHOUT_MEMORY;
}

Declaration observe_set_external_size(lua_State *L, int index, uint64_t bytes, bool is_from_malloc) {
    if (!external_open(&L->vm->heap, report_external)) return DECLARED_WITHOUT_MEMORY;
    return declaration_of(external_set(L, index_to_value(L, index)->as.object, bytes, is_from_malloc));
}

Declaration observe_set_class_external_size(lua_State *L, int index, uint64_t bytes, bool is_from_malloc) {
    if (!external_open(&L->vm->heap, report_external)) return DECLARED_WITHOUT_MEMORY;
    return declaration_of(external_set_class(L, index_to_value(L, index)->as.table, bytes, is_from_malloc));
}

uint64_t heap_cell_external_bytes(lua_State *L, const HeapCell *cell) {
    const ExternalSize *size = external_find(&L->vm->heap, cell);
    return size != NULL ? size->bytes : 0;
}

uint64_t observe_external_size(lua_State *L, int index) {
    const Value *value = index_to_value(L, index);
    return value_is_object(value) ? heap_cell_external_bytes(L, value->as.object) : 0;
}

uint64_t observe_external_total(lua_State *L) {
    const ExternalSizes *sizes = L->vm->heap.external;
    return sizes != NULL ? sizes->total_bytes : 0;
}
