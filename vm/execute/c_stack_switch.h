// Keeps track of the C stack when C code calls into a thread (coroutine) other than the running one.
//
// The VM holds one innermost catcher and one count of nested C calls. Such a call, a *switch*, saves both in the thread
// that was running, and starts with no catcher.
//
// In most hosts switches nest, so the end of each restores the thread that ran before it. A host with fibers, or with
// threads that share a lock, may leave a call waiting on one C stack while it begins and ends others. The VM is not
// told. It finds out when host code returns into a thread that is not the running one, and restores that thread *out of
// order*. A switch that was in progress at that time restores the main thread when it ends, since the thread that ran
// before it may be gone. From then on, profiles show every switch as the root of its stack.
//
// Invariants:
//   - After host code returns into a thread's frames, thread_restore comes before any use of the running thread.
//   - Only the running thread's catchers are followed. A saved one may have been freed with its fiber.
#ifndef TYCHO_VM_EXECUTE_C_STACK_SWITCH_H
#define TYCHO_VM_EXECUTE_C_STACK_SWITCH_H

#include "vm/execute/api_check.h"
#include "vm/execute/hooks.h"
#include "vm/heap/barrier.h"
#include "vm/object/thread.h"

ALWAYS_INLINE void thread_set_running(lua_State *thread) {
    Vm *vm = thread->vm;
    vm->running = thread;
    barrier_thread(thread);
    if (UNLIKELY((vm_requests(vm) & REQUEST_HOOKS) || hooks_mask(thread) != 0)) vm_select_dispatch(vm);
}

typedef struct CStackSwitch {
    lua_State *previous;
    CStackState saved_c_stack; // the entered thread's own, which a nested switch would overwrite
    uint64_t out_of_order_switches;
    bool was_active;
    bool is_profile_root; // profiles show no callers for it
} CStackSwitch;

// None of these collects or raises.

// Makes `L` the running thread. `from` is the thread on whose behalf the host says that it acts, or NULL.
CStackSwitch c_stack_switch_begin(lua_State *L, const lua_State *from);
void c_stack_switch_end(lua_State *L, const CStackSwitch *stack_switch);

// Whether a switch from here would count towards the running thread's depth.
bool c_stack_switch_would_nest(const lua_State *L, const lua_State *from);

// Makes `L` the running thread again, with the C stack state that was saved in it.
COLD void thread_restore_out_of_order(lua_State *L);

// For when host code that `L` called has returned.
ALWAYS_INLINE void thread_restore(lua_State *L) {
    if (UNLIKELY(L != L->vm->running)) thread_restore_out_of_order(L);
}

ALWAYS_INLINE Step call_c_function(lua_State *L, lua_CFunction function) {
    if (API_IS_CHECKED) api_begin_frame(L);
    Step count = function(L);
    thread_restore(L);
    if (API_IS_CHECKED) api_check_results(L, count);
    return count;
}

// For when host code has thrown an exception of its own, and `catcher` has stopped it.
COLD void thread_restore_for_catcher(Vm *vm, const Catcher *catcher);

// Restores `L` if the caller is on the C stack where `L` waits, with no call of the running thread in between.
void thread_restore_if_on_this_stack(lua_State *L);

// For when host code uses `L`, which it may do from any call. Returns whether `L` is the running thread.
ALWAYS_INLINE bool thread_try_restore(lua_State *L) {
    if (UNLIKELY(L != L->vm->running)) thread_restore_if_on_this_stack(L);
    return L == L->vm->running;
}

// Drops the calls that `L` is in. The host has jumped out of them, or has ended their fiber.
void thread_abandon_calls(lua_State *L);

#endif
