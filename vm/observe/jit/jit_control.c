// Controlling the native-code tier. See jit_control.h.
#include "vm/observe/jit/jit_control.h"

#include "base/clock.h"
#include "vm/jit/jit.h"
#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

bool observe_set_jit_threshold(lua_State *L, uint32_t threshold) {
    return jit_set_threshold(L->vm, threshold);
}

// The request makes running code look at the setting.
static void set_polls(Vm *vm, bool polls) {
    if (atomic_exchange(&vm->wants_line_polls, polls) != polls) vm_request(vm, REQUEST_SAMPLE);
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
    set_polls(observation->vm, wants || lines->come_often);
}

bool observe_drop_unused_polls(Observation *observation) {
    const LineSamples *lines = &observation->line_samples;
    if (!lines->are_wanted && clock_now_microseconds() >= lines->short_gap_end) set_polls(observation->vm, false);
    return !lines->are_wanted && observation->vm->wants_line_polls;
}

void observe_announce_sample(Observation *observation, bool is_near) {
    enum { NOTICE_NANOSECONDS = 2000 };
    atomic_store(&observation->vm->is_sample_near, is_near);
    if (!is_near) return;
    for (int64_t end = clock_now_nanoseconds() + NOTICE_NANOSECONDS; clock_now_nanoseconds() < end;) continue;
}
