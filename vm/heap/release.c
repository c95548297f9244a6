// Freeing what dead objects own. See release.h.
#include "vm/heap/release.h"

#include "vm/object/external.h"

#include <stdlib.h>

void object_report_release(Vm *vm, Object *object) {
    if (object->flags & FLAG_SAMPLED) VM_NOTIFY(vm, on_free, vm, object);
    if (vm->heap.is_surveyed) vm->callbacks.surveyor->on_free(vm, object);
    if (vm->heap.external != NULL) external_forget(vm, object);
}

void prototype_release(Vm *vm, Prototype *prototype) {
    VM_NOTIFY(vm, on_code_delete, vm, prototype);
    if (prototype->jit != NULL) prototype->jit->prototype = NULL;
    if (prototype->marks != NULL) free(prototype->marks);
    if (prototype->code != NULL) code_space_free(vm, prototype);
    heap_free_block(vm, prototype->children, prototype->child_count * sizeof(Prototype *));
    heap_free_block(vm, prototype->upvalues, prototype->upvalue_count * sizeof(UpvalueInfo));
    heap_free_block(vm, prototype->lines, prototype->line_count * sizeof(LineRun));
    heap_free_block(vm, prototype->locals, prototype->local_count * sizeof(LocalInfo));
}
