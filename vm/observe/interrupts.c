// Work for the VM thread. See interrupts.h.
#include "vm/observe/interrupts.h"

#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

#include <errno.h>

static void announce(Observation *observation) {
    vm_request(observation->vm, REQUEST_INTERRUPT);
    if (!atomic_load(&observation->has_wakeup) || atomic_exchange(&observation->is_wakeup_set, true)) return;
    int host_error = errno;
    wakeup_set(&observation->wakeup);
    errno = host_error;
}

// The flag goes last. A request that still finds it set has made its interrupt pending, which the caller then sees.
static void clear_wakeup(Observation *observation) {
    int host_error = errno;
    wakeup_clear(&observation->wakeup);
    atomic_store(&observation->is_wakeup_set, false);
    errno = host_error;
}

static Interrupt *take_due_interrupt(const Observation *observation) {
    Interrupt *interrupt = observation->interrupts;
    while (interrupt != NULL && !interrupt->is_due) interrupt = interrupt->next;
    if (interrupt != NULL) interrupt->is_due = false;
    return interrupt;
}

// An interrupt may add or remove others, so each is looked for afresh. One that is asked for meanwhile waits for the
// next safe point, which keeps one that asks for itself from stalling the program. An interrupt that runs Lua code has
// safe points of its own, and those serve the rest.
static void run_interrupts(lua_State *L) {
    Observation *observation = observation_of(L->vm);
    if (atomic_load(&observation->is_wakeup_set)) clear_wakeup(observation);
    uint32_t due_count = 0;
    for (Interrupt *interrupt = observation->interrupts; interrupt != NULL; interrupt = interrupt->next) {
        interrupt->is_due |= atomic_exchange(&interrupt->is_pending, false);
        due_count += interrupt->is_due;
    }
    if (due_count > 1) vm_request(L->vm, REQUEST_INTERRUPT);
    for (Interrupt *interrupt; (interrupt = take_due_interrupt(observation)) != NULL;) interrupt->run(interrupt, L);
}

void observe_add_interrupt(Observation *observation, Interrupt *interrupt) {
    interrupt->observation = observation;
    interrupt->next = observation->interrupts;
    atomic_store(&interrupt->is_pending, false);
    interrupt->is_due = false;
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
    announce(interrupt->observation);
}

int observe_open_wakeup(Observation *observation) {
    if (atomic_load(&observation->has_wakeup))
        return descriptor_is_still_ours(&observation->wakeup.watched) ? observation->wakeup.watched.number : -1;
    int number = wakeup_open(&observation->wakeup);
    atomic_store(&observation->has_wakeup, number >= 0);
    if (vm_requests(observation->vm) & REQUEST_INTERRUPT) announce(observation);
    return number;
}

void observe_serve_interrupts(lua_State *L) {
    clear_wakeup(observation_of(L->vm));
    run_interrupts(L);
}

void observe_renew_wakeup(Observation *observation) {
    if (!atomic_load(&observation->has_wakeup)) return;
    wakeup_renew(&observation->wakeup);
    if (atomic_load(&observation->is_wakeup_set)) wakeup_set(&observation->wakeup);
}
