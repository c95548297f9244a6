// The API's stack indices.
#ifndef TYCHO_VM_API_INDEX_H
#define TYCHO_VM_API_INDEX_H

#include "vm/heap/barrier.h"
#include "vm/object/function.h"

// What an acceptable index with no value reads as. It is nil, and is told from a real nil by its address.
#define NO_VALUE ((Value *)&nil_value)

ALWAYS_INLINE Value *index_to_value(const lua_State *L, int index) {
    if (index > 0) {
        Value *slot = L->base + (index - 1);
        return slot < L->top ? slot : NO_VALUE;
    }
    if (index > LUA_REGISTRYINDEX) return L->top + index;
    if (index == LUA_REGISTRYINDEX) return &L->vm->registry;
    const Value *function = L->base - 1;
    int upvalue = LUA_REGISTRYINDEX - index - 1;
    bool exists = function->tag == TAG_C_CLOSURE && upvalue < function->as.object->extra;
    return exists ? &function->as.c_closure->upvalues[upvalue] : NO_VALUE;
}

// For a valid index that is not a pseudo-index.
ALWAYS_INLINE Value *index_to_slot(const lua_State *L, int index) {
    return index > 0 ? L->base + (index - 1) : L->top + index;
}

// After `value`, at `index`, has been written.
ALWAYS_INLINE void index_barrier(lua_State *L, int index, const Value *value) {
    if (UNLIKELY(index < LUA_REGISTRYINDEX)) barrier_value(L->vm, L->base[-1].as.object, value);
}

#endif
