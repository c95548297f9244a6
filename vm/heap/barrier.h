// Write barriers. They keep a black object from pointing at a white one unnoticed, which serves both collector modes:
// black means scanned in an incremental cycle, and old in a generational one. Stacks need none.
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

ALWAYS_INLINE bool barrier_is_needed(const Object *owner, const Value *value) {
    return value_is_object(value) && object_is_black(owner) && object_is_white(value->as.object);
}

// Has the black `owner` scanned again. It suits an object that takes many stores.
void barrier_rescan(Vm *vm, Object *owner);

// Marks the white `target` of a black `owner`.
void barrier_mark(Vm *vm, Object *owner, Object *target);

// After any number of stores into `owner`.
ALWAYS_INLINE void barrier_any(Vm *vm, Object *owner) {
    if (UNLIKELY(object_is_black(owner))) barrier_rescan(vm, owner);
}

// After `owner` has been made to point at `target`, which is not NULL.
ALWAYS_INLINE void barrier_object(Vm *vm, Object *owner, Object *target) {
    if (UNLIKELY(object_is_black(owner) && object_is_white(target))) barrier_mark(vm, owner, target);
}

// After `value` has been stored in `owner`.
ALWAYS_INLINE void barrier_value(Vm *vm, Object *owner, const Value *value) {
    if (UNLIKELY(barrier_is_needed(owner, value))) barrier_rescan(vm, owner);
}

#endif
