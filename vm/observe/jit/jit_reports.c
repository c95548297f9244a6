// The tier's reports on itself. See jit_reports.h.
#include "vm/observe/jit/jit_reports.h"

#include "vm/jit/functions.h"
#include "vm/jit/jit.h"
#include "vm/observe/frames.h"
#include "vm/observe/observation_state.h"

// ---- Events ----

static void send_event(Observation *observation, TierEventKind kind, const Prototype *prototype, const char *reason) {
    if (observation->tier_listener == NULL) return;
    TierEvent event = {
        .id = ++observation->last_event_id,
        .kind = kind,
        .function_id = prototype->id,
        .address = (uintptr_t)prototype->code,
        .bytes = prototype->code_length * sizeof(Instruction),
        .reason = reason,
    };
    observation->tier_listener->on_event(vm_main_thread(observation->vm), &event);
}

static void send_shared_code(Observation *observation) {
    const Jit *jit = observation->vm->jit;
    uintptr_t start = (uintptr_t)jit->memory.code;
    const MachineCode parts[] = {{start, jit->first_hot, NULL, "(shared routines)"},
                                 {start + HOT_CODE_BYTES, COLD_CODE_BYTES, NULL, "(exits and rare paths)"}};
    for (size_t index = 0; index < sizeof parts / sizeof *parts; index++)
        observation->machine_code_listener->on_code(vm_main_thread(observation->vm), &parts[index]);
}

static void send_piece(Observation *observation, const JitEvent *event) {
    if (observation->machine_code_listener == NULL) return;
    const Jit *jit = observation->vm->jit;
    if (event->code == jit->memory.code + jit->first_hot) send_shared_code(observation);
    MachineCode piece = {(uintptr_t)event->code, event->bytes, event->prototype, NULL};
    observation->machine_code_listener->on_code(vm_main_thread(observation->vm), &piece);
}

static void on_jit_event(Vm *vm, const JitEvent *event) {
    static const TierEventKind kinds[] = {
        [JIT_COMPILED] = TIER_COMPILE, [JIT_DISCARDED] = TIER_DISCARD, [JIT_REFUSED] = TIER_GIVE_UP};
    if (event->code == NULL) {
        send_event(observation_of(vm), kinds[event->kind], event->prototype, event->reason);
    } else if (event->bytes > 0) {
        send_piece(observation_of(vm), event);
    }
}

void observe_listen_to_tier(Observation *observation, const TierListener *listener) {
    Vm *vm = observation->vm;
    observation->tier_listener = listener;
    vm->callbacks.on_jit_event = on_jit_event;
    if (vm->jit == NULL) return;
    for (const JitFunction *function = vm->jit->first_function; function != NULL; function = function->next) {
        const Prototype *prototype = function->record.prototype;
        if (prototype == NULL) continue;
        if (function->refusal != NULL) send_event(observation, TIER_GIVE_UP, prototype, function->refusal);
        if (function->entries != NULL) send_event(observation, TIER_COMPILE, prototype, "it is hot");
    }
}

void observe_listen_to_machine_code(Observation *observation, const MachineCodeListener *listener, const char *reason) {
    observation->machine_code_listener = listener;
    if (listener == NULL) return;
    observation->vm->callbacks.on_jit_event = on_jit_event;
    jit_discard(observation->vm, reason);
}

// ---- Samples ----

// Machine code keeps no record that it runs, since that would cost every entry. The interpreter takes nearly all its
// samples in the trap. The rest come from the general operations, which both tiers call, and count as machine code's
// if nothing keeps that from running.
static const char *explain_interpreting(const SamplePoint *point, const Prototype *prototype) {
    const lua_State *L = point->thread;
    const Vm *vm = L->vm;
    const JitFunction *function = function_of(prototype);
    if (vm->is_jit_refused) return "the system refused executable memory";
    if (vm->jit_threshold == 0) return "the native-code tier is off";
    if (L->hook_mask != 0 && !L->is_in_hook) return "a hook was set";
    if (vm->requests & REQUEST_STEP) return "a debugger was stepping";
    if (function != NULL && function->refusal != NULL) return function->refusal;
    bool has_code = function != NULL && function->entries != NULL;
    if (has_code && !point->is_in_trap) return NULL;
    if (prototype->heat < vm->jit_threshold) return "it was not hot yet";
    return has_code ? "it was between two stretches of machine code" : "it was waiting to be compiled";
}

bool observe_find_tier(const SamplePoint *point, const char **out_reason) {
    FrameWalk walk = observe_walk_frames(point->thread);
    ObservedFrame top;
    if (point->leaf != NULL || point->is_collecting || !observe_next_frame(&walk, &top) || top.prototype == NULL)
        return false;
    *out_reason = explain_interpreting(point, top.prototype);
    return true;
}
