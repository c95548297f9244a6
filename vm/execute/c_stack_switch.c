// Running something on another thread, and finding out which C stack the host is on. See c_stack_switch.h.
//
// C stacks are taken to grow downwards.
#include "vm/execute/c_stack_switch.h"

#include "base/os.h"
#include "vm/execute/error.h"

#ifdef HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

// No stack that runs Lua is smaller, so a visit this close under the one before is inside it.
enum { NEARBY_BYTES = 8 * 1024 };

#define STACK_POSITION() ((uintptr_t)__builtin_frame_address(0))

static uintptr_t position_of(Catcher *catcher) {
#ifdef HAS_ADDRESS_SANITIZER
    // The sanitizer may keep local variables away from the stack.
    void *real = __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), catcher, NULL, NULL);
    if (real != NULL) return (uintptr_t)real;
#endif
    return (uintptr_t)catcher;
}

static void park_running(Vm *vm) {
    vm->running->parked = (CStackState){vm->catcher, vm->visit_position, vm->c_depth};
}

static void take_up_parked(lua_State *L) {
    Vm *vm = L->vm;
    vm->catcher = L->parked.catcher;
    vm->visit_position = L->parked.visit_position;
    vm->c_depth = L->parked.c_depth;
    L->parked = (CStackState){0};
    thread_set_running(L);
}

static void trace_leaving(const Vm *vm) {
    for (lua_State *thread = vm->running; thread != NULL; thread = thread->resumer) vm_trace(thread, OBSERVED_SUSPEND);
}

// Visits that seemed to be inside one another may only have begun in that order.
static void note_that_calls_interleave(Vm *vm) {
    if (vm->calls_interleave) return;
    vm->calls_interleave = true;
    trace_leaving(vm);
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (thread->state.is_visited) thread->state.resumer = NULL;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as resumes nest
static void trace_entering(lua_State *L) {
    if (!(vm_requests(L->vm) & REQUEST_TRACE)) return;
    if (L->resumer != NULL) trace_entering(L->resumer);
    vm_trace(L, OBSERVED_RESUME);
}

static void switch_to_parked(lua_State *L) {
    vm_poll_sample(L->vm);
    trace_leaving(L->vm);
    take_up_parked(L);
    trace_entering(L);
}

void thread_unpark(lua_State *L) {
    note_that_calls_interleave(L->vm);
    L->vm->upset_count++;
    park_running(L->vm);
    switch_to_parked(L);
}

// Of two catchers, the one on this stack is the nearer above here, since nothing else lies between the two.
void thread_reclaim_if_here(lua_State *L) {
    uintptr_t here = STACK_POSITION();
    uintptr_t own = position_of(L->parked.catcher);
    uintptr_t running = position_of(L->vm->catcher);
    if (own > here && (running < here || running > own)) thread_unpark(L);
}

static bool runs_inside(const lua_State *inner, const lua_State *outer) {
    while (inner != NULL && inner != outer) inner = inner->resumer;
    return inner == outer;
}

// Several threads may share a catcher, by resuming one another. The last of them is the one that parked it.
void thread_reclaim_for(Vm *vm, const Catcher *catcher) {
    if (vm->catcher == catcher) return;
    lua_State *owner = catcher->thread;
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (thread->state.parked.catcher == catcher && runs_inside(&thread->state, catcher->thread))
            owner = &thread->state;
    }
    thread_unpark(owner);
}

// When in doubt it says no, or waiting fibers would add up to the limit on depth, and to one stack in profiles.
static bool is_inside_running_call(const lua_State *L, const lua_State *from, uintptr_t here) {
    const Vm *vm = L->vm;
    uintptr_t outer = vm->visit_position != 0 ? vm->visit_position : position_of(vm->catcher);
    if (from == vm->running || outer == 0) return true;
    if (here >= outer) return false;
    return outer - here < NEARBY_BYTES || thread_is_active(L) || os_is_on_own_stack(here, outer);
}

bool thread_visit_would_nest(const lua_State *L, const lua_State *from) {
    return is_inside_running_call(L, from, STACK_POSITION());
}

NEVER_INLINE ThreadVisit thread_visit(lua_State *L, const lua_State *from) {
    Vm *vm = L->vm;
    ThreadVisit visit = {vm->running, L->parked, vm->upset_count, thread_is_active(L), false};
    if (L == vm->running) return visit;
    vm_poll_sample(vm);
    uintptr_t here = STACK_POSITION();
    if (UNLIKELY(vm->visit_position != 0 && here >= vm->visit_position)) note_that_calls_interleave(vm);
    bool is_inside = is_inside_running_call(L, from, here);
    visit.stands_alone = vm->calls_interleave || !is_inside;
    if (UNLIKELY(visit.stands_alone)) trace_leaving(vm);
    park_running(vm);
    vm->catcher = NULL;
    vm->visit_position = here;
    if (!is_inside) vm->c_depth = L->parked.c_depth;
    // A thread that is already active keeps its resumer, so that the chain of resumers never loops.
    if (!visit.was_active) {
        L->is_visited = true;
        L->resumer = visit.stands_alone ? NULL : vm->running;
        L->resume_level = is_inside ? vm->running->resume_level + 1 : 0;
    }
    thread_set_running(L);
    if (UNLIKELY(visit.stands_alone)) {
        trace_entering(L);
    } else if (!visit.was_active) {
        vm_trace(L, OBSERVED_RESUME);
    }
    return visit;
}

void thread_end_visit(lua_State *L, const ThreadVisit *visit) {
    Vm *vm = L->vm;
    if (L == visit->previous) return;
    L->parked = visit->parked;
    if (UNLIKELY(vm->upset_count != visit->upset_count)) {
        note_that_calls_interleave(vm);
        switch_to_parked(vm_main_thread(vm));
    } else if (UNLIKELY(visit->stands_alone || vm->calls_interleave)) {
        switch_to_parked(visit->previous);
    } else {
        vm_poll_sample(vm);
        if (!visit->was_active) vm_trace(L, OBSERVED_SUSPEND);
        take_up_parked(visit->previous);
    }
    if (visit->was_active) return;
    L->is_visited = false;
    L->resumer = NULL;
}

void thread_abandon_calls(lua_State *L) {
    Vm *vm = L->vm;
    note_that_calls_interleave(vm);
    vm->upset_count++;
    L->parked = (CStackState){0};
    if (runs_inside(vm->running, L)) switch_to_parked(vm_main_thread(vm));
    L->is_visited = L == vm_main_thread(vm);
    L->non_yieldable = L == vm_main_thread(vm);
    L->resumer = NULL;
}
