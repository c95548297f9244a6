// What the program prints. See program_events.h.
#include "vm/observe/program_events.h"

#include "vm/observe/observation_state.h"

static void pass_print(lua_State *L, const char *bytes, size_t length, bool ends_line) {
    const Observation *observation = observation_of(L->vm);
    observation->listener(observation->listener_context, bytes, length, ends_line);
}

void observe_set_print_listener(Observation *observation, PrintListener listener, void *context) {
    observation->listener = listener;
    observation->listener_context = context;
    observation->vm->callbacks.on_print = listener != NULL ? pass_print : NULL;
}
