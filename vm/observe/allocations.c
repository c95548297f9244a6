// The allocation inspector. See allocations.h.
#include "vm/observe/allocations.h"

#include "vm/api/index.h"
#include "vm/heap/allocate.h"
#include "vm/object/external.h"
#include "vm/object/function.h"
#include "vm/observe/observation_state.h"

static void report_allocation(lua_State *L, Object *cell, size_t bytes) {
    const Observation *observation = observation_of(L->vm);
    bool is_sampled = observation->inspector != NULL &&
                      observe_allocated_bytes(observation) > observation->inspector_mark &&
                      observation->inspector->on_sample(observation->inspector_context, L->vm->running, cell, bytes);
    if (observation->tracker != NULL)
        observation->tracker->on_allocation(observation->tracker_context, L->vm->running, cell, bytes);
    if (is_sampled || observation->tracker != NULL) cell->flags |= FLAG_SAMPLED;
}

static void report_free(Vm *vm, Object *cell) {
    const Observation *observation = observation_of(vm);
    if (observation->inspector != NULL) observation->inspector->on_free(observation->inspector_context, cell);
    if (observation->tracker != NULL) observation->tracker->on_free(observation->tracker_context, cell);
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
    if (!(moved->flags & FLAG_SAMPLED)) return;
    const Object *old = &block_header(old_code)->header;
    if (observation->inspector != NULL) observation->inspector->on_move(observation->inspector_context, old, moved);
    if (observation->tracker != NULL) observation->tracker->on_move(observation->tracker_context, old, moved);
}

static void update_cell_callbacks(const Observation *observation) {
    bool is_watched = observation->inspector != NULL || observation->tracker != NULL;
    observation->vm->callbacks.on_allocation = is_watched ? report_allocation : NULL;
    observation->vm->callbacks.on_free = is_watched ? report_free : NULL;
}

void observe_set_allocation_tracker(Observation *observation, const AllocationTracker *tracker, void *context) {
    observation->tracker_context = context;
    observation->tracker = tracker;
    update_cell_callbacks(observation);
    observe_sample_after(observation, observation->inspector != NULL ? observation->inspector_mark : NO_MORE_SAMPLES);
}

void observe_set_allocation_inspector(Observation *observation, const AllocationInspector *inspector, void *context) {
    observation->inspector_context = context;
    observation->inspector = inspector;
    update_cell_callbacks(observation);
    observation->vm->callbacks.on_marked = inspector != NULL ? report_marked : NULL;
    observation->vm->callbacks.on_swept = inspector != NULL ? report_swept : NULL;
    observe_sample_after(observation, NO_MORE_SAMPLES);
}

uint64_t observe_allocated_bytes(const Observation *observation) {
    return heap_allocated_bytes(&observation->vm->heap);
}

void observe_sample_after(Observation *observation, uint64_t total_bytes) {
    observation->inspector_mark = total_bytes;
    observation->vm->heap.next_sample = observation->tracker != NULL ? 0 : total_bytes;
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
