// Controlling the native-code tier. See jit_control.h.
#include "vm/observe/jit/jit_control.h"

#include "base/clock.h"
#include "vm/jit/jit.h"
#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

bool observe_set_jit_threshold(lua_State *L, uint32_t threshold) {
    return jit_set_threshold(L->vm, threshold);
}

// A host that records each frame apart would otherwise have all its code compiled twice in each.
void observe_want_line_samples(Observation *observation, bool wants) {
    enum { SHORT_GAP_MICROSECONDS = 1000000 };
    LineSamples *lines = &observation->line_samples;
    if (wants == lines->are_wanted) return;
    lines->are_wanted = wants;
    int64_t now = clock_now_microseconds();
    if (wants) lines->come_often = now < lines->short_gap_end;
    lines->short_gap_end = now + SHORT_GAP_MICROSECONDS;
    bool polls = wants || lines->come_often;
    // The request makes running code look at the setting.
    if (atomic_exchange(&observation->vm->wants_line_polls, polls) != polls)
        vm_request(observation->vm, REQUEST_SAMPLE);
}
