// Work for the VM thread. See interrupts.h.
#include "vm/observe/interrupts.h"

#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

static Interrupt *take_pending_interrupt(const Observation *observation) {
    for (Interrupt *interrupt = observation->interrupts; interrupt != NULL; interrupt = interrupt->next) {
        if (atomic_exchange(&interrupt->is_pending, false)) return interrupt;
    }
    return NULL;
}

// An interrupt may add or remove others, so only one runs per walk of the list. The rest are asked for anew, which
// also keeps one that asks for itself from stalling the program.
static void run_interrupts(lua_State *L) {
    Observation *observation = observation_of(L->vm);
    Interrupt *interrupt = take_pending_interrupt(observation);
    if (interrupt == NULL) return;
    observe_remove_interrupt(interrupt);
    Interrupt **end = &observation->interrupts;
    while (*end != NULL) end = &(*end)->next;
    *end = interrupt;
    interrupt->next = NULL;

    interrupt->run(interrupt, L);
    for (const Interrupt *other = observation->interrupts; other != NULL; other = other->next) {
        if (atomic_load(&other->is_pending)) vm_request(L->vm, REQUEST_INTERRUPT);
    }
}

void observe_add_interrupt(Observation *observation, Interrupt *interrupt) {
    interrupt->observation = observation;
    interrupt->next = observation->interrupts;
    atomic_store(&interrupt->is_pending, false);
    observation->interrupts = interrupt;
    observation->vm->callbacks.on_interrupt = run_interrupts;
}

void observe_remove_interrupt(Interrupt *interrupt) {
    Interrupt **link = &interrupt->observation->interrupts;
    while (*link != NULL && *link != interrupt) link = &(*link)->next;
    if (*link != NULL) *link = interrupt->next;
}

void observe_request_interrupt(Interrupt *interrupt) {
    atomic_store(&interrupt->is_pending, true);
    vm_request(interrupt->observation->vm, REQUEST_INTERRUPT);
}
