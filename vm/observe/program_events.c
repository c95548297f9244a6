// What the program prints and requires. See program_events.h.
#include "vm/observe/program_events.h"

#include "vm/observe/observation_state.h"

static void pass_print(lua_State *L, const char *bytes, size_t length, bool ends_line) {
    const Observation *observation = observation_of(L->vm);
    observation->listener->on_print(observation->listener_context, bytes, length, ends_line);
}

static void pass_require(lua_State *L, const char *name) {
    const Observation *observation = observation_of(L->vm);
    observation->listener->on_require(observation->listener_context, name);
}

void observe_set_program_listener(Observation *observation, const ProgramListener *listener, void *context) {
    observation->listener = listener;
    observation->listener_context = context;
    observation->vm->callbacks.on_print = listener != NULL ? pass_print : NULL;
    observation->vm->callbacks.on_require = listener != NULL ? pass_require : NULL;
}
