// Running something on another thread, and finding out which C stack the host is on. See c_stack_switch.h.
//
// C stacks are taken to grow downwards.
#include "vm/execute/c_stack_switch.h"

#include "base/os.h"
#include "base/pointer_tag.h"
#include "vm/execute/error.h"

#ifdef HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

// No stack that runs Lua is smaller, so a switch this close to the previous one is on the same stack.
enum { NEARBY_BYTES = 8 * 1024 };

#define STACK_POSITION() pointer_address(__builtin_frame_address(0))

static uintptr_t position_of(Catcher *catcher) {
#ifdef HAS_ADDRESS_SANITIZER
    // The sanitizer may keep local variables away from the stack.
    void *real = __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), catcher, NULL, NULL);
    if (real != NULL) return (uintptr_t)real;
#endif
    return pointer_address(catcher);
}

static void save_running(Vm *vm) {
    vm->running->saved_c_stack = (CStackState){vm->catcher, vm->switch_position, vm->c_depth};
}

ALWAYS_INLINE void load_saved(lua_State *L) {
    Vm *vm = L->vm;
    vm->catcher = L->saved_c_stack.catcher;
    vm->switch_position = L->saved_c_stack.switch_position;
    vm->c_depth = L->saved_c_stack.c_depth;
    L->saved_c_stack = (CStackState){0};
    thread_set_running(L);
}

static void trace_leaving(const Vm *vm) {
    for (lua_State *thread = vm->running; thread != NULL; thread = thread->resumer) vm_trace(thread, OBSERVED_SUSPEND);
}

// Switches that looked nested may have been on separate C stacks, so the links between them are dropped.
static void note_that_calls_interleave(Vm *vm) {
    if (vm->calls_interleave) return;
    vm->calls_interleave = true;
    trace_leaving(vm);
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (thread->state.is_entered_from_c) thread->state.resumer = NULL;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as resumes nest
static void trace_entering(lua_State *L) {
    if (!(vm_requests(L->vm) & REQUEST_TRACE)) return;
    if (L->resumer != NULL) trace_entering(L->resumer);
    vm_trace(L, OBSERVED_RESUME);
}

static void switch_to_saved(lua_State *L) {
    vm_report_run(L->vm);
    vm_poll_sample(L->vm);
    trace_leaving(L->vm);
    load_saved(L);
    trace_entering(L);
}

void thread_restore_out_of_order(lua_State *L) {
    note_that_calls_interleave(L->vm);
    L->vm->out_of_order_switches++;
    save_running(L->vm);
    switch_to_saved(L);
}

// Of two catchers, the one on this stack is the nearer above here, since nothing else lies between the two.
void thread_restore_if_on_this_stack(lua_State *L) {
    uintptr_t here = STACK_POSITION();
    uintptr_t own = position_of(L->saved_c_stack.catcher);
    uintptr_t running = position_of(L->vm->catcher);
    if (own > here && (running < here || running > own)) thread_restore_out_of_order(L);
}

static bool runs_inside(const lua_State *inner, const lua_State *outer) {
    while (inner != NULL && inner != outer) inner = inner->resumer;
    return inner == outer;
}

// Several threads may share a catcher, by resuming one another. The last of them is the one that saved it.
void thread_restore_for_catcher(Vm *vm, const Catcher *catcher) {
    if (vm->catcher == catcher) return;
    lua_State *owner = catcher->thread;
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (thread->state.saved_c_stack.catcher == catcher && runs_inside(&thread->state, catcher->thread))
            owner = &thread->state;
    }
    thread_restore_out_of_order(owner);
}

// Where on the C stack the running call is known to be, or 0 if there is none.
ALWAYS_INLINE uintptr_t find_outer_position(const Vm *vm) {
    return vm->switch_position != 0 ? vm->switch_position : position_of(vm->catcher);
}

ALWAYS_INLINE bool is_clearly_inside(const Vm *vm, const lua_State *from, uintptr_t here) {
    uintptr_t outer = find_outer_position(vm);
    return from == vm->running || outer == 0 || (here < outer && outer - here < NEARBY_BYTES);
}

// When in doubt it says no, or waiting fibers would add up to the limit on depth, and to one stack in profiles.
static bool is_inside_running_call(const lua_State *L, const lua_State *from, uintptr_t here) {
    if (is_clearly_inside(L->vm, from, here)) return true;
    uintptr_t outer = find_outer_position(L->vm);
    if (here >= outer) return false;
    // A fiber's stack may lie above the system's, as well as below it.
    return os_is_on_own_stack(here, here) ? os_is_on_own_stack(here, outer) : thread_is_active(L);
}

bool c_stack_switch_would_nest(const lua_State *L, const lua_State *from) {
    return is_inside_running_call(L, from, STACK_POSITION());
}

ALWAYS_INLINE bool is_above_last_switch(const Vm *vm, uintptr_t here) {
    return vm->switch_position != 0 && here >= vm->switch_position;
}

ALWAYS_INLINE void leave_running(Vm *vm, uintptr_t here) {
    save_running(vm);
    vm->catcher = NULL;
    vm->switch_position = here;
}

static NEVER_INLINE CStackSwitch begin_generally(lua_State *L, const lua_State *from, uintptr_t here) {
    Vm *vm = L->vm;
    if (L == vm->running) return (CStackSwitch){.previous = L};
    vm_report_run(vm);
    vm_poll_sample(vm);
    CStackSwitch stack_switch = {vm->running, L->saved_c_stack, vm->out_of_order_switches, thread_is_active(L), false};
    if (UNLIKELY(is_above_last_switch(vm, here))) note_that_calls_interleave(vm);
    bool is_inside = is_inside_running_call(L, from, here);
    stack_switch.is_profile_root = vm->calls_interleave || !is_inside;
    if (UNLIKELY(stack_switch.is_profile_root)) trace_leaving(vm);
    leave_running(vm, here);
    if (!is_inside) vm->c_depth = L->saved_c_stack.c_depth;
    // A thread that is already active keeps its resumer, so that the chain of resumers never loops.
    if (!stack_switch.was_active) {
        L->is_entered_from_c = true;
        L->resumer = stack_switch.is_profile_root ? NULL : vm->running;
        L->resume_level = is_inside ? vm->running->resume_level + 1 : 0;
    }
    thread_set_running(L);
    if (UNLIKELY(stack_switch.is_profile_root)) {
        trace_entering(L);
    } else if (!stack_switch.was_active) {
        vm_trace(L, OBSERVED_RESUME);
    }
    return stack_switch;
}

// The usual switch nests, and nobody watches it. It makes no call until its end, so it has no registers to save.
NEVER_INLINE CStackSwitch c_stack_switch_begin(lua_State *L, const lua_State *from) {
    Vm *vm = L->vm;
    lua_State *previous = vm->running;
    uintptr_t here = STACK_POSITION();
    if (UNLIKELY(L == previous || thread_is_active(L) || vm->calls_interleave || is_above_last_switch(vm, here) ||
                 !is_clearly_inside(vm, from, here) || vm_requests(vm) != 0 || hooks_mask(L) != 0 ||
                 atomic_load_explicit(&vm_process_callbacks, memory_order_relaxed) != NULL))
        return begin_generally(L, from, here);
    leave_running(vm, here);
    L->is_entered_from_c = true;
    L->resumer = previous;
    L->resume_level = previous->resume_level + 1;
    vm->running = L;
    barrier_thread(L);
    return (CStackSwitch){previous, L->saved_c_stack, vm->out_of_order_switches, false, false};
}

void c_stack_switch_end(lua_State *L, const CStackSwitch *stack_switch) {
    Vm *vm = L->vm;
    if (L == stack_switch->previous) return;
    L->saved_c_stack = stack_switch->saved_c_stack;
    // A thread that the collector has found dead is counted as dropped only some steps later.
    if (UNLIKELY(vm->out_of_order_switches != stack_switch->out_of_order_switches ||
                 object_is_dead(&vm->heap, &thread_of(stack_switch->previous)->header))) {
        note_that_calls_interleave(vm);
        switch_to_saved(vm_main_thread(vm));
    } else if (UNLIKELY(stack_switch->is_profile_root || vm->calls_interleave)) {
        switch_to_saved(stack_switch->previous);
    } else {
        if (UNLIKELY(vm_requests(vm) != 0)) {
            vm_poll_sample(vm);
            if (!stack_switch->was_active) vm_trace(L, OBSERVED_SUSPEND);
        }
        load_saved(stack_switch->previous);
    }
    if (stack_switch->was_active) return;
    L->is_entered_from_c = false;
    L->resumer = NULL;
}

void thread_abandon_calls(lua_State *L) {
    Vm *vm = L->vm;
    note_that_calls_interleave(vm);
    vm->out_of_order_switches++;
    L->saved_c_stack = (CStackState){0};
    if (runs_inside(vm->running, L)) switch_to_saved(vm_main_thread(vm));
    L->is_entered_from_c = L == vm_main_thread(vm);
    L->non_yieldable = L == vm_main_thread(vm);
    L->resumer = NULL;
}
