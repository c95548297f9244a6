// Trace events. See trace_events.h.
#include "vm/observe/trace_events.h"

#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

static void pass_trace(lua_State *L, ObservedEvent event) {
    const Observation *observation = observation_of(L->vm);
    if (observation->on_trace != NULL) observation->on_trace(observation->trace_context, L, event);
}

void observe_set_trace_callback(Observation *observation, TraceCallback callback, void *context) {
    observation->trace_context = context;
    observation->on_trace = callback;
    observation->vm->callbacks.on_trace = pass_trace;
    (callback != NULL ? vm_request : vm_withdraw_request)(observation->vm, REQUEST_TRACE);
}
