// Stops the program at breakpoints, steps and errors. See vm/observe/debugger.h.
#include "vm/debugger/debugger_state.h"
#include "vm/execute/c_stack_switch.h"
#include "vm/execute/debug_frame.h"
#include "vm/execute/stack.h"
#include "vm/execute/unwind.h"
#include "vm/observe/observation_state.h"

#include <errno.h>
#include <stdlib.h>

static void ignore_trace(lua_State *L, ObservedEvent event) {
    (void)L, (void)event;
}

// Neither the program's hooks nor a tracer sees the calls that a stop makes.
static void run_callback(Debugger *debugger, lua_State *L, Stop stop) {
    VmCallbacks *callbacks = &debugger->vm->callbacks;
    void (*on_trace)(lua_State *, ObservedEvent) = callbacks->on_trace;
    callbacks->on_trace = ignore_trace;
    debugger->is_stopped = true;
    debugger->is_stopped_in_hook = L->is_in_hook;
    hooks_set_running(L, true);
    if (stop.ends_step) observe_step(debugger, L, DEBUG_STEP_NONE);
    debugger->callback(debugger->context, L, stop);
    thread_restore(L);
    hooks_set_running(L, debugger->is_stopped_in_hook);
    debugger->is_stopped = false;
    if (callbacks->on_trace == ignore_trace) callbacks->on_trace = on_trace;
}

// With no room on the stack, the program runs on, and a step ends at a later instruction.
static void report(Debugger *debugger, lua_State *L, Stop stop) {
    int host_error = errno;
    if (stack_try_ensure(L, HIDDEN_FRAME_SLOTS + 1)) {
        hidden_frame_push(L, LINK_HIDDEN_OTHER);
        if (stop.is_error) stack_push(L, L->base - 3);
        run_callback(debugger, L, stop);
        hidden_frame_pop(L);
    }
    errno = host_error;
}

static void on_stop(lua_State *L) {
    Debugger *debugger = observation_of(L->vm)->debugger;
    if (debugger->is_stopped) return;
    Frame frame = frame_top(L);
    Stop stop = {.is_at_breakpoint = breakpoints_are_hit(debugger, &frame)};
    stop.ends_step = steps_have_arrived(debugger, L);
    if (stop.is_at_breakpoint || stop.ends_step) report(debugger, L, stop);
}

void observe_stop_here(Debugger *debugger) {
    lua_State *L = debugger->vm->running;
    if (!debugger->is_stopped && L->status == LUA_OK) report(debugger, L, (Stop){.is_requested = true});
}

bool observe_hold_collector(lua_State *L, bool holds) {
    Heap *heap = &L->vm->heap;
    if (((heap->paused & PAUSED_BY_USER) != 0) == holds) return false;
    heap->paused ^= PAUSED_BY_USER;
    return true;
}

// ---- Errors ----

typedef struct Landing {
    const lua_State *thread;
    uint32_t height; // the frames from this stack offset up are ended
    bool is_caught;
} Landing;

// Where an error that is raised in `L` will stop. A function from coroutine.wrap only passes it on.
static Landing find_landing(const lua_State *L) {
    const Catcher *catcher = L->vm->catcher;
    while (catcher != NULL && catcher->kind == CATCHER_INTERPRETER) catcher = catcher->previous;
    for (;; L = L->resumer) {
        bool is_protected = catcher != NULL && catcher->thread == L && catcher->kind == CATCHER_PROTECT;
        const Value *base = unwind_find_frame(L, is_protected ? catcher->boundary : 0);
        if (base != NULL) return (Landing){L, stack_offset(L, base), base[-1].tag == TAG_BUILTIN};
        if (is_protected) return (Landing){L, catcher->boundary, catcher->handler == OUTER_HANDLER};
        if (L->resume_kind != RESUMED_BY_WRAPPER || L->resumer == NULL)
            return (Landing){L, 0, L->resume_kind == RESUMED_BY_BUILTIN};
    }
}

static void on_error(lua_State *L) {
    Debugger *debugger = observation_of(L->vm)->debugger;
    if (debugger->is_stopped || L != L->vm->running || L->status != LUA_OK) return;
    Landing landing = find_landing(L);
    const Value *function = L->base - 1;
    bool is_passed_on =
        L == debugger->reraises_in && function->tag == TAG_C_CLOSURE && function->as.c_closure->is_coroutine_wrapper;
    if (landing.thread != L || is_passed_on) debugger->reraises_in = landing.thread != L ? L->resumer : NULL;
    // A memory error may come where no code can run, so it only ends the frames that a step waits for.
    const Value *error = L->top - 1;
    bool is_for_memory = error->tag == TAG_SHORT_STRING && error->as.string == L->vm->memory_message;
    if (debugger->stops_at_errors && !is_passed_on && !is_for_memory)
        report(debugger, L, (Stop){.is_error = true, .is_caught = landing.is_caught});
    steps_note_unwinding(debugger, L, landing.thread == L ? landing.height : 0);
}

void stops_update_error_callback(Debugger *debugger) {
    bool is_needed = debugger->stops_at_errors || debugger->step.thread != NULL;
    debugger->vm->callbacks.on_error = is_needed ? on_error : NULL;
    if (!is_needed) debugger->reraises_in = NULL;
}

void observe_stop_at_errors(Debugger *debugger, bool stops) {
    debugger->stops_at_errors = stops;
    stops_update_error_callback(debugger);
}

// ---- Frames ----

lua_State *observe_open_frame(const ObservedFrame *frame, lua_Debug *out) {
    Frame own = {.base = frame->position.base};
    if (frame->prototype != NULL) own.pc = frame->prototype->code + frame->offset;
    *out = (lua_Debug){.private_frame = frame_pack(frame->position.thread, &own)};
    return frame->position.thread;
}

// ---- Its life ----

Debugger *observe_open_debugger(Observation *observation, StopCallback callback, void *context) {
    Debugger *debugger = malloc(sizeof *debugger);
    if (debugger == NULL) return NULL;
    *debugger = (Debugger){.vm = observation->vm, .callback = callback, .context = context};
    observation->vm->callbacks.on_stop = on_stop;
    return observation->debugger = debugger;
}

void observe_close_debugger(Debugger *debugger) {
    Vm *vm = debugger->vm;
    vm->callbacks.on_stop = vm->callbacks.on_error = NULL;
    vm_withdraw_request(vm, REQUEST_STEP);
    observation_of(vm)->debugger = NULL;
    free(debugger->step.waits);
    free(debugger);
}
