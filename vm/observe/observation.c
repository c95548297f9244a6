// The handle on an observed VM. See observation.h.
#include "vm/observe/observation.h"

#include "base/os.h"
#include "vm/object/requests.h"
#include "vm/observe/observation_state.h"

#include <stdlib.h>

Observation *observe_open(lua_State *L) {
    Vm *vm = L->vm;
    if (observation_of(vm) != NULL) return observation_of(vm);
    Observation *observation = calloc(1, sizeof *observation);
    if (observation != NULL) observation->vm = vm;
    vm->observation = observation;
    return observation;
}

void observe_release(lua_State *L) {
    Vm *vm = L->vm;
    Observation *observation = observation_of(vm);
    if (observation == NULL) return;
    vm_withdraw_request(vm, REQUEST_TRACE);
    atomic_fetch_and(&vm->requests, ~(uint32_t)(REQUEST_SAMPLE | REQUEST_INTERRUPT));
    wakeup_close(&observation->wakeup);
    native_names_release(&observation->names);
    free(observation);
    vm->observation = NULL;
    vm->callbacks = (VmCallbacks){0};
}

void observe_attach(Observation *observation, void *data) {
    observation->attached = data;
}

void *observe_attached(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    return observation != NULL ? observation->attached : NULL;
}

lua_State *observe_main_thread(lua_State *L) {
    return vm_main_thread(L->vm);
}

lua_State *observe_running_thread(lua_State *L) {
    return L->vm->running;
}

lua_State *observe_find_resting_thread(const Observation *observation) {
    const Vm *vm = observation->vm;
    uintptr_t catcher = (uintptr_t)vm->catcher;
    if (catcher != 0 && !os_is_on_own_stack(catcher, catcher)) return NULL;
    bool is_busy = vm->running->base[-1].tag == TAG_LUA_CLOSURE || (vm->heap.paused & PAUSED_BY_COLLECTION);
    return is_busy ? NULL : vm->running;
}

bool observe_has_called_exit(const Observation *observation) {
    return observation->vm->has_called_exit;
}
