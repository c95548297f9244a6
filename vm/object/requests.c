// Asking the VM thread for attention. See requests.h.
//
// A requester sets its bit and then the trap table. The VM thread sets another table and then reads the bits again.
// Whichever way those interleave, a request is never left without the trap.
#include "vm/object/requests.h"

void vm_request(Vm *vm, uint32_t request) {
    atomic_fetch_or(&vm->requests, request);
    atomic_store(&vm->dispatch, vm->dispatch_tables->trap);
}

bool vm_take_request(Vm *vm, uint32_t request) {
    return (atomic_load(&vm->requests) & request) && (atomic_fetch_and(&vm->requests, ~request) & request);
}

void vm_withdraw_request(Vm *vm, uint32_t request) {
    vm_take_request(vm, request);
    vm_select_dispatch(vm);
}

_Atomic(const ProcessCallbacks *) vm_process_callbacks;

int vm_no_c_function(lua_State *L) {
    (void)L;
    return -1; // no real function does, so no linker can merge the two
}

void vm_report_host_call(Vm *vm) {
    vm_report_run(vm);
    if (atomic_load_explicit(&vm->entered_function, memory_order_relaxed) != NULL) return;
    atomic_store_explicit(&vm->entered_function, vm_no_c_function, memory_order_relaxed);
}

void vm_take_sample(Vm *vm, const Builtin *leaf) {
    if (!vm_take_request(vm, REQUEST_SAMPLE)) return;
    vm_report_run(vm);
    VM_NOTIFY(vm, on_sample, vm->running, leaf);
}

void vm_report_wait_begin(lua_State *L) {
    if (L->status == LUA_YIELD) VM_NOTIFY(L->vm, on_wait_begin, L);
}

void vm_report_wait_end(lua_State *L) {
    if (L->status == LUA_YIELD) VM_NOTIFY(L->vm, on_wait_end, L);
}

static DispatchTable choose_table(const Vm *vm, uint32_t requests, int hook_mask) {
    if ((requests & (ONE_OFF_REQUESTS | REQUEST_STEP)) || (hook_mask & (LUA_MASKLINE | LUA_MASKCOUNT)))
        return vm->dispatch_tables->trap;
    return hook_mask != 0 || (requests & REQUEST_TRACE) ? vm->dispatch_tables->calls : vm->dispatch_tables->plain;
}

// While a hook runs, the thread counts as having none, so the hook's own code takes the fast paths.
ALWAYS_INLINE int active_hooks(const lua_State *L) {
    return L->is_in_hook ? 0 : atomic_load(&L->hook_mask);
}

void vm_select_dispatch(Vm *vm) {
    const lua_State *L = vm->running;
    uint32_t requests = atomic_load(&vm->requests);
    for (;;) {
        int hook_mask = active_hooks(L);
        uint32_t wanted = hook_mask != 0 ? requests | REQUEST_HOOKS : requests & ~(uint32_t)REQUEST_HOOKS;
        if (wanted != requests && !atomic_compare_exchange_weak(&vm->requests, &requests, wanted)) continue;
        atomic_store(&vm->dispatch, choose_table(vm, wanted, hook_mask));
        requests = atomic_load(&vm->requests);
        if (LIKELY(requests == wanted && active_hooks(L) == hook_mask)) return;
    }
}

void vm_set_dispatch_tables(Vm *vm, const DispatchTables *tables) {
    if (vm->switch_dispatch == vm->plain_dispatch) vm->switch_dispatch = tables->plain;
    vm->plain_dispatch = tables->plain;
    vm->dispatch_tables = tables;
    vm_select_dispatch(vm);
}
