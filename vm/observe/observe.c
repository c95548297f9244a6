// Per-state data, interrupts, sample requests and trace events. See observe.h.
#include "vm/observe/observe.h"

#include "base/os.h"
#include "vm/execute/requests.h"
#include "vm/object/builtin.h"
#include "vm/observe/observation.h"

#include <stdlib.h>

Observation *observe_open(lua_State *L) {
    Vm *vm = L->vm;
    if (observation_of(vm) != NULL) return observation_of(vm);
    Observation *observation = calloc(1, sizeof *observation);
    if (observation != NULL) observation->vm = vm;
    vm->observer.observation = observation;
    return observation;
}

void observe_release(lua_State *L) {
    Vm *vm = L->vm;
    Observation *observation = observation_of(vm);
    if (observation == NULL) return;
    vm_withdraw_request(vm, REQUEST_TRACE);
    atomic_fetch_and(&vm->requests, ~(uint32_t)(REQUEST_SAMPLE | REQUEST_INTERRUPT));
    code_events_release(observation);
    library_names_release(observation);
    free(observation);
    vm->observer = (Observer){0};
}

void observe_attach(Observation *observation, Profiler *profiler) {
    observation->profiler = profiler;
}

Profiler *observe_attached(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    return observation != NULL ? observation->profiler : NULL;
}

lua_State *observe_main_thread(lua_State *L) {
    return vm_main_thread(L->vm);
}

lua_State *observe_running_thread(lua_State *L) {
    return L->vm->running;
}

lua_State *observe_find_resting_thread(const Observation *observation) {
    const Vm *vm = observation->vm;
    uintptr_t catcher = (uintptr_t)vm->catcher;
    if (catcher != 0 && !os_is_on_own_stack(catcher, catcher)) return NULL;
    bool is_busy = vm->running->base[-1].tag == TAG_LUA_CLOSURE || (vm->heap.paused & PAUSED_BY_COLLECTION);
    return is_busy ? NULL : vm->running;
}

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
    observation->vm->observer.on_interrupt = run_interrupts;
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

static void pass_sample(lua_State *L, const Builtin *leaf) {
    const Observation *observation = observation_of(L->vm);
    if (observation->on_sample == NULL) return;
    SamplePoint point = {
        .thread = L,
        .leaf = leaf != NULL ? leaf->function : NULL,
        .is_collecting = (L->vm->heap.paused & PAUSED_BY_COLLECTION) != 0,
    };
    observation->on_sample(observation->profiler, &point);
}

void observe_set_sample_callback(Observation *observation, SampleCallback callback) {
    observation->on_sample = callback;
    observation->vm->observer.on_sample = pass_sample;
}

void observe_request_sample(Observation *observation) {
    vm_request(observation->vm, REQUEST_SAMPLE);
}

// The dispatch table may stay swapped, which costs one trap that finds nothing to do.
void observe_cancel_sample(Observation *observation) {
    atomic_fetch_and(&observation->vm->requests, ~(uint32_t)REQUEST_SAMPLE);
}

bool observe_wants_every_sample(lua_State *L) {
    return VM_IS_STRESSED(L->vm, STRESS_SAMPLE);
}

lua_CFunction observe_entered_function(const Observation *observation) {
    return atomic_load_explicit(&observation->vm->entered_function, memory_order_relaxed);
}

static void pass_trace(lua_State *L, ObservedEvent event) {
    const Observation *observation = observation_of(L->vm);
    if (observation->on_trace != NULL) observation->on_trace(observation->profiler, L, event);
}

void observe_set_trace_callback(Observation *observation, TraceCallback callback) {
    observation->on_trace = callback;
    observation->vm->observer.on_trace = pass_trace;
    (callback != NULL ? vm_request : vm_withdraw_request)(observation->vm, REQUEST_TRACE);
}

void observe_set_program_listener(Observation *observation, const ProgramListener *listener) {
    observation->listener = listener;
}

void observe_note_print(lua_State *L, const char *bytes, size_t length, bool ends_line) {
    const Observation *observation = observation_of(L->vm);
    if (observation == NULL || observation->listener == NULL) return;
    observation->listener->on_print(observation->profiler, bytes, length, ends_line);
}

void observe_note_require(lua_State *L, const char *name) {
    const Observation *observation = observation_of(L->vm);
    if (observation == NULL || observation->listener == NULL) return;
    observation->listener->on_require(observation->profiler, name);
}
