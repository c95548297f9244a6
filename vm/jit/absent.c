// Stands in for the rest of this folder in a build without the tier. See jit.h.
#include "vm/jit/jit.h"

#include "vm/interpreter/interpreter.h"
#include "vm/object/requests.h"

bool jit_set_threshold(Vm *vm, uint32_t threshold) {
    (void)threshold;
    vm->upcalls.run_lua = interpreter_enter;
    vm_set_dispatch_tables(vm, interpreter_dispatch_tables(false));
    return false;
}

void jit_discard(Vm *vm, const char *reason) {
    (void)vm, (void)reason;
}

void jit_destroy(Vm *vm) {
    (void)vm;
}
