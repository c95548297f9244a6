// Entering the interpreter from C. See entry.h.
#include "vm/execute/entry.h"

#include "vm/execute/continuation.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/error.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"
#include "vm/execute/unwind.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"

ALWAYS_INLINE Step begin_control(lua_State *L) {
    const Value *function = L->base - 1;
    BuiltinKind kind = function->tag == TAG_BUILTIN ? function->as.builtin->kind : BUILTIN_RESUME;
    if (kind == BUILTIN_RESUME) return coroutine_begin_resume(L);
    if (kind == BUILTIN_YIELD) return coroutine_begin_yield(L);
    return unwind_begin_pcall(L, kind == BUILTIN_XPCALL);
}

Step entry_follow_steps(Vm *vm, Step step) {
    for (;;) {
        if (step >= 0) {
            step = call_return(vm->running, step);
        } else if (step == STEP_CONTROL && catcher_serves_entry(vm)) {
            step = begin_control(vm->running);
        } else {
            return step;
        }
    }
}

ALWAYS_INLINE Step run(Vm *vm, Step step) {
    if (step != STEP_RUN) step = entry_follow_steps(vm, step);
    return step == STEP_RUN ? vm->upcalls.run_lua(vm->running) : step;
}

// What to do next under a catcher. Each of these can itself raise, so it is done under guard.
typedef struct Task {
    enum { TASK_CONTROL, TASK_RESUME, TASK_SUSPEND, TASK_UNWIND, TASK_FAIL } kind;
    int argument;
} Task;

static void run_task(lua_State *L, void *context) {
    const Task *task = context;
    Step step = STEP_CONTROL;
    switch (task->kind) {
    case TASK_CONTROL: break;
    case TASK_RESUME: step = coroutine_continue(L, task->argument); break;
    case TASK_SUSPEND: step = coroutine_suspend(L); break;
    case TASK_UNWIND: step = unwind_continue(L, task->argument); break;
    case TASK_FAIL: step = coroutine_fail(L, task->argument); break;
    }
    run(L->vm, step);
}

// Returns false if what was thrown is for a catcher further out.
static bool plan_after_throw(Vm *vm, const Catcher *catcher, int status, Task *task) {
    lua_State *L = vm->running;
    bool was_resumed_here = L != catcher->thread || catcher->kind == CATCHER_RESUME;
    if (status == LUA_YIELD) {
        *task = (Task){TASK_SUSPEND, 0};
        return was_resumed_here;
    }
    uint32_t boundary = was_resumed_here ? 0 : catcher->boundary;
    continuations_detach(L, boundary);
    Value *base = unwind_find_frame(L, boundary);
    if (base != NULL) unwind_drop_frames(L, base);
    *task = (Task){base != NULL ? TASK_UNWIND : TASK_FAIL, status};
    return base != NULL || was_resumed_here;
}

static NEVER_INLINE void run_with_catcher(Vm *vm, CatcherKind kind, uint32_t boundary, Task task) {
    Catcher catcher;
    catcher_push(vm, &catcher, kind, boundary);
    int status = LUA_OK;
    while ((status = throw_guard(&catcher.target, run_task, vm->running, &task)) != LUA_OK) {
        status = catcher_restore(vm, &catcher, status);
        if (plan_after_throw(vm, &catcher, status, &task)) continue;
        vm->catcher = catcher.previous;
        error_throw(vm->running, status);
    }
    vm->catcher = catcher.previous;
}

int entry_resume(lua_State *L, const lua_State *from, int count) {
    Vm *vm = L->vm;
    lua_CFunction caller = vm_noted_function(vm);
    if (UNLIKELY(vm_reports_switches(vm))) vm_report_wait_end(L);
    CStackSwitch stack_switch = c_stack_switch_begin(L, from);
    uint32_t non_yieldable = L->non_yieldable;
    L->non_yieldable = 0;
    L->pcall_depth = 0;
    L->resume_kind = RESUMED_BY_HOST;
    L->resume_position = STACK_POSITION_OF_CALL();
    L->resume_depth = ++vm->c_depth;
    if (L == stack_switch.previous) vm_report_run(vm);
    vm_note_function(vm, vm_no_c_function);
    run_with_catcher(vm, CATCHER_RESUME, 0, (Task){TASK_RESUME, count});
    vm->c_depth--;
    L->non_yieldable = non_yieldable;
    c_stack_switch_end(L, &stack_switch);
    if (UNLIKELY(vm_reports_switches(vm))) vm_report_wait_begin(L);
    vm_note_function(vm, caller);
    return L->status;
}

static NEVER_INLINE Step begin_generally(lua_State *L, Value *slot, Link link) {
    error_check_depth(L, L->vm->c_depth);
    vm_poll_sample(L->vm);
    return run(L->vm, call_begin(L, slot, link));
}

// Returns the stack offset of `slot`, where the results now start.
ALWAYS_INLINE uint32_t enter(lua_State *L, Value *slot, LinkKind kind) {
    Vm *vm = L->vm;
    lua_CFunction caller = vm_noted_function(vm);
    vm_begin_host_call(vm);
    uint32_t offset = stack_offset(L, slot);
    Link link = link_with_c_caller(link_special(kind, slot + 1 - L->base), STACK_POSITION_OF_CALL());
    bool is_plain = ++vm->c_depth < MAX_C_DEPTH && call_try_plain(L, slot, (int32_t)(L->top - slot) - 1, link);
    Step step = LIKELY(is_plain) ? vm->upcalls.run_lua(L) : begin_generally(L, slot, link);
    if (UNLIKELY(step == STEP_CONTROL)) run_with_catcher(vm, CATCHER_INTERPRETER, offset, (Task){TASK_CONTROL, 0});
    vm->c_depth--;
    vm_note_function(vm, caller);
    return offset;
}

ALWAYS_INLINE void call_and_wait(lua_State *L, Value *slot, int wanted, LinkKind kind) {
    L->non_yieldable++;
    uint32_t offset = enter(L, slot, kind);
    L->non_yieldable--;
    if (wanted == LUA_MULTRET) return;
    Value *end = L->stack + offset + wanted;
    for (Value *missing = L->top; UNLIKELY(missing < end); missing++) value_set_nil(missing);
    L->top = end;
}

typedef struct PendingCall {
    Value *slot;
    int wanted;
} PendingCall;

static void make_call(lua_State *L, void *context) {
    const PendingCall *call = context;
    call_from_c(L, call->slot, call->wanted);
}

int call_protected(lua_State *L, Value *slot, int wanted, uint32_t handler) {
    return protect_run(L, make_call, &(PendingCall){slot, wanted}, stack_offset(L, slot), handler);
}

static NEVER_INLINE void call_from_c_slowly(lua_State *L, Value *slot, int wanted) {
    if (thread_try_restore(L)) {
        bool is_watched = L->vm->callbacks.watch_next_call;
        L->vm->callbacks.watch_next_call = false;
        if (is_watched) call_note_watched(L->vm, slot);
        call_and_wait(L, slot, wanted, is_watched ? LINK_WATCHED : LINK_FROM_C);
        return;
    }
    // An error has to be stopped on the way, to make the calling thread the running one again.
    int status = call_protected(L, slot, wanted, 0);
    if (status != LUA_OK) error_throw(L, status);
}

void call_from_c(lua_State *L, Value *slot, int wanted) {
    if (UNLIKELY(L != L->vm->running || L->vm->callbacks.watch_next_call)) {
        call_from_c_slowly(L, slot, wanted);
    } else {
        call_and_wait(L, slot, wanted, LINK_FROM_C);
    }
}

void call_continuable(lua_State *L, Value *slot, Continuation continuation, bool protects) {
    continuation.callee = stack_offset(L, slot);
    continuation_push(L, continuation);
    if (protects) L->base[-1].link |= LINK_PROTECTS;
    enter(L, slot, LINK_CONTINUABLE);
    L->base[-1].link &= ~(Link)LINK_PROTECTS;
    L->continuation_count--;
}

void call_metamethod_from_c(lua_State *L, const Value *function, const Value *first, const Value *second,
                            const Value *third) {
    call_from_c(L, call_push(L, function, first, second, third), 1);
}
