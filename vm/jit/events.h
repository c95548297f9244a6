// What the tier reports on itself, to whoever has set `on_jit_event`.
#ifndef TYCHO_VM_JIT_EVENTS_H
#define TYCHO_VM_JIT_EVENTS_H

#include "vm/object/state.h"

// A session has added these bytes to the function's code.
static inline void events_report_code(Vm *vm, const Prototype *prototype, const uint8_t *code, size_t bytes) {
    VM_NOTIFY(vm, on_jit_event, vm, &(JitEvent){JIT_COMPILED, prototype, code, bytes, "it is hot"});
}

// The function is about to get code, of its own or inlined. This has no bytes, and comes once until a discard.
static inline void events_report_start(Vm *vm, const Prototype *prototype) {
    events_report_code(vm, prototype, NULL, 0);
}

static inline void events_report_discard(Vm *vm, const Prototype *prototype, const char *reason) {
    VM_NOTIFY(vm, on_jit_event, vm, &(JitEvent){JIT_DISCARDED, prototype, NULL, 0, reason});
}

static inline void events_report_refusal(Vm *vm, const Prototype *prototype, const char *reason) {
    VM_NOTIFY(vm, on_jit_event, vm, &(JitEvent){JIT_REFUSED, prototype, NULL, 0, reason});
}

#endif
