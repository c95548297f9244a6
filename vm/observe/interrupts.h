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
    bool is_due; // at this safe point
};

void observe_add_interrupt(Observation *observation, Interrupt *interrupt);
void observe_remove_interrupt(Interrupt *interrupt);

// Has `interrupt` run once at the next safe point, however often it is asked for until then. Safe on any thread and in
// a signal handler.
void observe_request_interrupt(Interrupt *interrupt);

// For an event loop: opens a descriptor that is readable while interrupts wait, and returns its number; or -1. When it
// is readable, call observe_serve_interrupts from a C function. On Windows it is the event of base/wakeup.h.
int observe_open_wakeup(Observation *observation);
void observe_serve_interrupts(lua_State *L);

// In a forked child: stops sharing that descriptor with the parent.
void observe_renew_wakeup(Observation *observation);

#endif
