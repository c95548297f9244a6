// C code running something on a thread (coroutine) other than the running one.
//
// The VM keeps one set of facts about the C stack: the innermost catcher, and the depth. A visit parks them in the
// thread that was running, and starts afresh.
//
// Most hosts nest their visits, so the end of each goes back to the thread that it found. A host with fibers, or with
// threads that share a lock, may instead leave a call waiting on one C stack while others begin and end. The VM is not
// told of that. It finds out when the host comes back on a thread that is not the running one, which then reclaims the
// VM. A visit that was under way meanwhile ends at the main thread. And from the first such time on, profiles show no
// visit as being inside another.
//
// Invariants:
//   - After host code returns into a thread's frames, thread_reclaim comes before any use of the running thread.
//   - Only the running thread's catchers are followed. A parked one may be gone, with its fiber.
#ifndef TYCHO_VM_EXECUTE_C_STACK_SWITCH_H
#define TYCHO_VM_EXECUTE_C_STACK_SWITCH_H

#include "vm/execute/hooks.h"
#include "vm/object/thread.h"

ALWAYS_INLINE void thread_set_running(lua_State *thread) {
    Vm *vm = thread->vm;
    vm->running = thread;
    if (UNLIKELY((vm_requests(vm) & REQUEST_HOOKS) || hooks_mask(thread) != 0)) vm_select_dispatch(vm);
}

typedef struct ThreadVisit {
    lua_State *previous;
    CStackState parked; // the visited thread's own, which a visit from inside this one would overwrite
    uint64_t upset_count;
    bool was_active;
    bool stands_alone; // profiles show nothing under it
} ThreadVisit;

// None of these collects or raises.

// Makes `L` the running thread. `from` is the thread on whose behalf the host says that it acts, or NULL.
ThreadVisit thread_visit(lua_State *L, const lua_State *from);
void thread_end_visit(lua_State *L, const ThreadVisit *visit);

// Whether a visit from here would count towards the running thread's depth.
bool thread_visit_would_nest(const lua_State *L, const lua_State *from);

// Makes the parked `L` the running thread again, on the C stack that it had.
COLD void thread_unpark(lua_State *L);

// For when host code that `L` called has returned.
ALWAYS_INLINE void thread_reclaim(lua_State *L) {
    if (UNLIKELY(L != L->vm->running)) thread_unpark(L);
}

ALWAYS_INLINE Step call_c_function(lua_State *L, lua_CFunction function) {
    Step count = function(L);
    thread_reclaim(L);
    return count;
}

// For when host code has thrown an exception of its own, and `catcher` has stopped it.
COLD void thread_reclaim_for(Vm *vm, const Catcher *catcher);

// Reclaims the VM if the caller is on the C stack where `L` waits, with no call of the running thread in between.
void thread_reclaim_if_here(lua_State *L);

// For when host code uses `L`, which it may do from any call. Returns whether `L` is the running thread.
ALWAYS_INLINE bool thread_try_reclaim(lua_State *L) {
    if (UNLIKELY(L != L->vm->running)) thread_reclaim_if_here(L);
    return L == L->vm->running;
}

// Gives up on the calls that `L` is in. The host has jumped out of them, or has ended their fiber.
void thread_abandon_calls(lua_State *L);

#endif
