// Sample requests. See samples.h.
#include "vm/observe/samples.h"

#include "vm/execute/trap.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

static void pass_sample(lua_State *L, const Builtin *leaf) {
    const Observation *observation = observation_of(L->vm);
    SamplePoint point = {
        .thread = L,
        .leaf = leaf != NULL ? leaf->function : NULL,
        .is_collecting = (L->vm->heap.paused & PAUSED_BY_COLLECTION) != 0,
        .is_in_trap = leaf == &trap_sample_leaf,
    };
    if (observation->on_sample != NULL) observation->on_sample(observation->sample_context, &point);
    if (observation->on_poll != NULL) observation->on_poll(observation->poll_context, &point);
}

void observe_set_sample_callback(Observation *observation, SampleCallback callback, void *context) {
    observation->sample_context = context;
    observation->on_sample = callback;
    observation->vm->callbacks.on_sample = pass_sample;
}

void observe_set_poll_callback(Observation *observation, SampleCallback callback, void *context) {
    observation->poll_context = context;
    observation->on_poll = callback;
    observation->vm->callbacks.on_sample = pass_sample;
}

void observe_request_sample(Observation *observation) {
    vm_request(observation->vm, REQUEST_SAMPLE);
}

bool observe_wants_every_sample(lua_State *L) {
    return VM_IS_STRESSED(L->vm, STRESS_SAMPLE);
}

lua_CFunction observe_entered_function(const Observation *observation) {
    lua_CFunction function = atomic_load_explicit(&observation->vm->entered_function, memory_order_relaxed);
    return function != vm_no_c_function ? function : NULL;
}

void observe_all_states(void (*on_run)(lua_State *main_thread, TrackedState **tracked),
                        void (*on_destroy)(TrackedState *tracked)) {
    static ProcessCallbacks callbacks;
    callbacks = (ProcessCallbacks){on_run, on_destroy};
    atomic_store(&vm_process_callbacks, &callbacks);
}

TrackedState *observe_report_run(lua_State *L) {
    vm_report_run(L->vm);
    return L->vm->tracked;
}

void observe_request_run_report(lua_State *main_thread) {
    vm_request(main_thread->vm, REQUEST_SAMPLE);
}

bool observe_is_in_call(const lua_State *main_thread) {
    return atomic_load_explicit(&main_thread->vm->entered_function, memory_order_relaxed) != NULL;
}
