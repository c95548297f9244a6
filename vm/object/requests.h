// Asking the VM thread for attention, from any thread or a signal handler.
//
// A request sets a bit and swaps the dispatch table, so that the very next instruction goes to vm/execute/trap.h. Code
// that can run for long without dispatching also polls for samples before it ends, so that its time is charged to it.
#ifndef TYCHO_VM_OBJECT_REQUESTS_H
#define TYCHO_VM_OBJECT_REQUESTS_H

#include "vm/object/state.h"

// Safe on any thread and in a signal handler.
void vm_request(Vm *vm, uint32_t request);

// Clears a one-off request, and returns whether it was set. On the VM thread only.
bool vm_take_request(Vm *vm, uint32_t request);

// Withdraws REQUEST_TRACE, REQUEST_HOOKS or REQUEST_STEP. On the VM thread only.
void vm_withdraw_request(Vm *vm, uint32_t request);

// A request counts from the moment its table arrives, which can be a cache miss later than its bit. Otherwise only
// polls could see a sample in that gap, and they would take those that belong to the instructions around them.
ALWAYS_INLINE uint32_t vm_requests(const Vm *vm) {
    if (LIKELY(atomic_load_explicit(&vm->dispatch, memory_order_relaxed) == vm->plain_dispatch)) return 0;
    return atomic_load_explicit(&vm->requests, memory_order_relaxed);
}

// NULL until a CPU profiler is first used in the process. It is never taken back.
extern _Atomic(const ProcessCallbacks *) vm_process_callbacks;

// Calls `on_run`, if there is one.
ALWAYS_INLINE void vm_report_run(Vm *vm) {
    const ProcessCallbacks *callbacks = atomic_load_explicit(&vm_process_callbacks, memory_order_acquire);
    if (UNLIKELY(callbacks != NULL)) callbacks->on_run(vm_main_thread(vm), &vm->tracked);
}

// Only its address is used: see `entered_function`.
int vm_no_c_function(lua_State *L);

void vm_report_host_call(Vm *vm);

// For work that the host may have asked for directly. If this returns true, the state counts as being in a call until
// vm_end_host_call. A state that was in a call before there were callbacks is reported here too.
ALWAYS_INLINE bool vm_begin_host_call(Vm *vm) {
    if (LIKELY(atomic_load_explicit(&vm_process_callbacks, memory_order_relaxed) == NULL)) return false;
    bool is_outermost = atomic_load_explicit(&vm->entered_function, memory_order_relaxed) == NULL;
    if (is_outermost || vm->tracked == NULL) vm_report_host_call(vm);
    return is_outermost;
}

ALWAYS_INLINE void vm_end_host_call(Vm *vm) {
    atomic_store_explicit(&vm->entered_function, NULL, memory_order_relaxed);
}

void vm_take_sample(Vm *vm, const Builtin *leaf);

// The running thread's pc must be current. Never collects, raises or moves the stack.
ALWAYS_INLINE void vm_poll_sample(Vm *vm) {
    if (UNLIKELY(vm_requests(vm) & REQUEST_SAMPLE)) vm_take_sample(vm, NULL);
}

// Chooses the dispatch table that suits the running thread and the requests that are left.
void vm_select_dispatch(Vm *vm);

void vm_set_dispatch_tables(Vm *vm, const DispatchTables *tables);

ALWAYS_INLINE void vm_trace(lua_State *L, ObservedEvent event) {
    if (UNLIKELY(vm_requests(L->vm) & REQUEST_TRACE)) L->vm->callbacks.on_trace(L, event);
}

// Whether a switch between threads has more to do than switch: there are requests, or someone watches waits. So the one
// test that a switch needs anyway serves both, and watching leaves every other instruction alone.
ALWAYS_INLINE bool vm_reports_switches(const Vm *vm) {
    return atomic_load_explicit(&vm->dispatch, memory_order_relaxed) != vm->switch_dispatch;
}

// These report nothing unless `L` has yielded. They never collect, raise or move a stack.
void vm_report_wait_begin(lua_State *L);
void vm_report_wait_end(lua_State *L);

#endif
