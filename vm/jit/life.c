// Turning the tier on and off, and discarding its code. See jit.h and life.h.
#include "vm/jit/life.h"

#include "vm/interpreter/interpreter.h"
#include "vm/jit/entries.h"
#include "vm/jit/events.h"
#include "vm/jit/instructions/instructions.h"
#include "vm/jit/routines.h"
#include "vm/object/index_cache.h"
#include "vm/object/requests.h"

static void discard(Vm *vm, const char *reason, bool cools) {
    Jit *jit = vm->jit;
    if (jit == NULL || jit->first_function == NULL) return;
    index_cache_clear(vm); // which lists cells in the space
    for (JitFunction *function = jit->first_function; function != NULL; function = function->next) {
        Prototype *prototype = function->record.prototype;
        if (prototype == NULL) continue;
        if (function->entries != NULL) events_report_discard(vm, prototype, reason);
        prototype->jit = NULL;
        prototype->jit_entry = 0;
        if (cools) prototype->heat = 0;
    }
    space_empty(jit);
    jit_forget_frames(vm);
}

void jit_discard(Vm *vm, const char *reason) {
    discard(vm, reason, false);
}

void life_discard_for_room(Vm *vm) {
    discard(vm, "its memory was needed", true);
}

bool jit_set_threshold(Vm *vm, uint32_t threshold) {
    if (vm->is_jit_refused) threshold = 0;
    if (threshold == 0) jit_discard(vm, "it was turned off");
    vm->jit_threshold = threshold;
    vm->upcalls.run_lua = threshold != 0 ? entries_run_lua : interpreter_enter;
    vm->upcalls.run_machine_code = entries_run;
    vm->upcalls.discard_machine_code = jit_discard;
    vm_set_dispatch_tables(vm, interpreter_dispatch_tables(threshold != 0));
    return threshold != 0;
}

void jit_destroy(Vm *vm) {
    if (vm->jit != NULL) space_close(vm->jit);
    vm->jit = NULL;
}

// A tracer's frames come and go too often for the code to follow them.
static uint8_t choose_mode(const Vm *vm) {
    bool traces = (vm->jit->mode & MODE_TRACES) || (vm->requests & REQUEST_TRACE);
    return (uint8_t)((vm->wants_line_polls ? MODE_POLLS_LINES : 0) | (traces ? MODE_TRACES : 0));
}

bool life_suits_mode(const Vm *vm) {
    return choose_mode(vm) == vm->jit->mode;
}

static bool open_space(Vm *vm) {
    vm->jit = machine_is_supported() ? space_open(sizeof(Compiler)) : NULL;
    if (vm->jit == NULL) return false;
    routines_install(vm->jit);
    compiler_initialize(vm->jit->compiler, vm, vm->jit);
    instructions_install(vm->jit->compiler);
    return true;
}

bool life_get_ready(Vm *vm) {
    if (vm->jit == NULL && !open_space(vm)) {
        vm->is_jit_refused = true;
        return jit_set_threshold(vm, 0);
    }
    uint8_t mode = choose_mode(vm), change = mode ^ vm->jit->mode;
    if (change != 0) jit_discard(vm, change & MODE_TRACES ? "a tracer started" : "a CPU recording started or stopped");
    vm->jit->mode = mode;
    vm->jit->blocking_requests = ~(uint32_t)(REQUEST_SAMPLE | (mode & MODE_TRACES ? REQUEST_TRACE : 0));
    return true;
}

// The code of a freed function cannot be reused alone. It is weighed each time that the code has grown by half.
static bool is_mostly_dead(Jit *jit) {
    enum { LEAST_GROWTH = 64 << 10 };
    if (jit->hot_end < jit->weighed_end + jit->weighed_end / 2 + LEAST_GROWTH) return false;
    jit->weighed_end = jit->hot_end;
    uint32_t dead_bytes = 0;
    for (const JitFunction *function = jit->first_function; function != NULL; function = function->next)
        dead_bytes += function->record.prototype == NULL ? function->code_bytes : 0;
    return dead_bytes > jit->hot_end / 2;
}

// The count of exits between discards varies, so that each place comes to be both compiled and abandoned.
bool life_is_due_to_discard(Vm *vm) {
    enum { PERIOD = 64 };
    if (!VM_IS_STRESSED(vm, STRESS_DISCARD)) return is_mostly_dead(vm->jit);
    return vm->jit->stress_count++ % (vm->jit_epoch % PERIOD + 1) == 0;
}
