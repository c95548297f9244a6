// Running work on the VM thread, at the request of another thread or a signal handler.
//
// Thread: the VM thread, except where a function says otherwise.
#ifndef TYCHO_VM_OBSERVE_INTERRUPTS_H
#define TYCHO_VM_OBSERVE_INTERRUPTS_H

#include "vm/observe/observation.h"

#include <stdatomic.h>

// Work that another thread or a signal handler can ask of the VM thread. The caller owns the memory.
typedef struct Interrupt Interrupt;
struct Interrupt {
    // Runs at a safe point, where the whole C API may be used on `L`, as in a hook. It must not raise.
    void (*run)(Interrupt *interrupt, lua_State *L);

    // Set by observe_add_interrupt.
    Observation *observation;
    Interrupt *next;
    atomic_bool is_pending;
};

void observe_add_interrupt(Observation *observation, Interrupt *interrupt);
void observe_remove_interrupt(Interrupt *interrupt);

// Has `interrupt` run once at the next safe point, however often it is asked for until then. Safe on any thread and in
// a signal handler.
void observe_request_interrupt(Interrupt *interrupt);

#endif
