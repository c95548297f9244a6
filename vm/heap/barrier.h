// Write barriers. They keep a black object from pointing at a white one unnoticed, which serves both collector modes:
// black means scanned in an incremental cycle, and old in a generational one. A store into a stack needs none, but the
// thread as a whole does, since an incremental cycle does not scan again the threads that have been left alone.
//
// While the heap is surveyed, every barrier takes its slow path, which tells the survey first.
//
// A barrier never collects or raises.
#ifndef TYCHO_VM_HEAP_BARRIER_H
#define TYCHO_VM_HEAP_BARRIER_H

#include "vm/object/state.h"

ALWAYS_INLINE bool object_is_white(const Object *object) {
    return (object->color & COLOR_WHITES) != 0;
}
ALWAYS_INLINE bool object_is_black(const Object *object) {
    return object->color == COLOR_BLACK;
}

// Between the end of marking and the end of the sweep.
ALWAYS_INLINE bool object_is_dead(const Heap *heap, const Object *object) {
    return object->color == (heap->white ^ COLOR_WHITES);
}

// Whether a store into `owner` may need a barrier.
ALWAYS_INLINE bool barrier_guards(const Vm *vm, const Object *owner) {
    return owner->color >= vm->heap.barrier_color;
}

ALWAYS_INLINE bool barrier_is_needed(const Vm *vm, const Object *owner, const Object *target) {
    return barrier_guards(vm, owner) && (object_is_white(target) || vm->heap.is_surveyed);
}

// NULL ends the survey.
void barrier_set_surveyor(Vm *vm, const Surveyor *surveyor);

// The slow paths of the barriers below.
void barrier_note_any(Vm *vm, Object *owner);
void barrier_mark(Vm *vm, Object *owner, Object *target);
void barrier_store(Vm *vm, Object *owner, Object *target);
void barrier_note_layout(Vm *vm, Table *table);
void barrier_note_metatable(Vm *vm, Table *table, Table *metatable);
void barrier_note_items(Vm *vm, Table *table, uint64_t first, uint64_t count);
void barrier_note_move(Vm *vm, Table *table, uint64_t from, uint64_t to, uint64_t count);
void barrier_note_thread(lua_State *L);

// After any number of stores into `owner`. All of it is scanned again, so a table that may be large takes another.
ALWAYS_INLINE void barrier_any(Vm *vm, Object *owner) {
    if (UNLIKELY(barrier_guards(vm, owner))) barrier_note_any(vm, owner);
}

// After `owner` has been made to point at `target`, which is not NULL.
ALWAYS_INLINE void barrier_object(Vm *vm, Object *owner, Object *target) {
    if (UNLIKELY(barrier_is_needed(vm, owner, target))) barrier_mark(vm, owner, target);
}

// After `value` has been stored in `owner`.
ALWAYS_INLINE void barrier_value(Vm *vm, Object *owner, const Value *value) {
    if (UNLIKELY(value_is_object(value) && barrier_is_needed(vm, owner, value->as.object)))
        barrier_store(vm, owner, value->as.object);
}

// After a table has got another shape, or its hash has been rebuilt.
ALWAYS_INLINE void barrier_layout(Vm *vm, Table *table) {
    if (UNLIKELY(barrier_guards(vm, (Object *)table))) barrier_note_layout(vm, table);
}

// After a table has got another metatable, or has lost it.
ALWAYS_INLINE void barrier_metatable(Vm *vm, Table *table, Table *metatable) {
    if (UNLIKELY(barrier_guards(vm, (Object *)table))) barrier_note_metatable(vm, table, metatable);
}

// After `count` values have been stored in a table's array, from the index `first`, which counts from 0.
ALWAYS_INLINE void barrier_items(Vm *vm, Table *table, uint64_t first, uint64_t count) {
    if (UNLIKELY(barrier_guards(vm, (Object *)table))) barrier_note_items(vm, table, first, count);
}

// After `count` items have been copied from one index of a table's array to another.
ALWAYS_INLINE void barrier_move(Vm *vm, Table *table, uint64_t from, uint64_t to, uint64_t count) {
    if (UNLIKELY(vm->heap.phase == PHASE_MARK || vm->heap.is_surveyed) && barrier_guards(vm, (Object *)table))
        barrier_note_move(vm, table, from, to, count);
}

// When a thread starts to run, and when the API puts an object on a stack, which may be that of any thread. It may come
// before or after the store, with allocations on `L` in between.
ALWAYS_INLINE void barrier_thread(lua_State *L) {
    if (UNLIKELY(L->vm->heap.watches_threads || L->vm->heap.is_surveyed)) barrier_note_thread(L);
}

#endif
