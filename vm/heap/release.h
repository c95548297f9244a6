// What every sweep does with a dead object, wherever that lives.
#ifndef TYCHO_VM_HEAP_RELEASE_H
#define TYCHO_VM_HEAP_RELEASE_H

#include "vm/heap/code_space.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

ALWAYS_INLINE uint8_t dead_white(const Heap *heap) {
    return heap->white ^ COLOR_WHITES;
}

ALWAYS_INLINE uint8_t survivor_color(const Heap *heap) {
    return heap->sweep_keeps_black ? COLOR_BLACK : heap->white;
}

void object_report_release(Vm *vm, Object *object);
void prototype_release(Vm *vm, Prototype *prototype);

ALWAYS_INLINE bool object_may_own_memory(const Object *object) {
    return object->tag == TAG_SHORT_STRING || (object->tag == TAG_TABLE && table_may_own_blocks((const Table *)object));
}

// Starts to load what object_release will need, if `object` turns out to be dead.
ALWAYS_INLINE void object_prefetch_release(const Vm *vm, const Object *object) {
    if (object->color != dead_white(&vm->heap)) return;
    if (object->tag == TAG_SHORT_STRING) {
        string_set_prefetch(&vm->strings, ((const String *)object)->hash);
    } else if (object->tag == TAG_TABLE) {
        const Table *table = (const Table *)object;
        __builtin_prefetch(block_header(table->fields));
        if (table->array != NULL) __builtin_prefetch(block_header(table->array));
    }
}

// Frees what a dead object owns. It must not look at other objects, which may have gone first.
ALWAYS_INLINE void object_release(Vm *vm, Object *object) {
    if (UNLIKELY(object->flags & (FLAG_SAMPLED | FLAG_SURVEYED | FLAG_EXTERNAL))) object_report_release(vm, object);
    if (object->tag == TAG_TABLE) {
        Table *table = (Table *)object;
        bool owns_array = table->array != NULL && table->array != table->inline_slots;
        if (owns_array || table->fields != table->inline_slots) table_release(vm, table);
    } else if (object->tag == TAG_SHORT_STRING) {
        string_set_remove(vm, (String *)object);
    } else if (UNLIKELY(object->tag == TAG_PROTOTYPE)) {
        prototype_release(vm, (Prototype *)object);
    } else if (UNLIKELY(object->tag == TAG_THREAD)) {
        thread_release(vm, &((Thread *)object)->state);
    }
}

#endif
