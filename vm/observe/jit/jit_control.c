// Controlling the native-code tier. See jit_control.h.
#include "vm/observe/jit/jit_control.h"

#include "vm/jit/jit.h"
#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

bool observe_set_jit_threshold(lua_State *L, uint32_t threshold) {
    return jit_set_threshold(L->vm, threshold);
}

// The request makes running code look at the setting.
void observe_want_line_samples(Observation *observation, bool wants) {
    if (atomic_exchange(&observation->vm->wants_line_polls, wants) != wants)
        vm_request(observation->vm, REQUEST_SAMPLE);
}
