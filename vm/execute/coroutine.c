// Switching between threads. See coroutine.h.
#include "vm/execute/coroutine.h"

#include "vm/execute/continuation.h"
#include "vm/execute/error.h"
#include "vm/execute/hooks.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"
#include "vm/execute/string_format.h"
#include "vm/execute/unwind.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"

ALWAYS_INLINE const char *check_resumable(lua_State *coroutine, const lua_State *from, int count) {
    const Vm *vm = coroutine->vm;
    if (coroutine->status != LUA_YIELD) {
        if (coroutine->status == LUA_OK && coroutine->base != coroutine->stack + 1)
            return "cannot resume non-suspended coroutine";
        if (coroutine->status != LUA_OK || coroutine->top - coroutine->base == count)
            return "cannot resume dead coroutine";
    }
    bool is_at_limit = vm->running->resume_level + 1 >= MAX_C_DEPTH || vm->c_depth + 1 >= MAX_C_DEPTH;
    return UNLIKELY(is_at_limit) && c_stack_switch_would_nest(coroutine, from) ? "C stack overflow" : NULL;
}

const char *coroutine_check_resumable(lua_State *coroutine, const lua_State *from, int count) {
    return check_resumable(coroutine, from, count);
}

Step coroutine_continue(lua_State *L, int32_t count) {
    if (L->status == LUA_OK) {
        Value *slot = L->top - count - 1;
        return call_begin(L, slot, link_special(LINK_COROUTINE, slot + 1 - L->base));
    }
    L->status = LUA_OK;
    if (UNLIKELY(L->base[-1].tag == TAG_LUA_CLOSURE)) {
        L->top -= count; // a hook yielded, and takes no values back
        L->skips_hook = hooks_mask(L) & (LUA_MASKLINE | LUA_MASKCOUNT);
        return STEP_RUN;
    }
    bool has_continuation =
        L->continuation_count > 0 && L->continuations[L->continuation_count - 1].frame == stack_offset(L, L->base);
    return has_continuation ? continuation_run(L, LUA_YIELD) : count;
}

ALWAYS_INLINE bool has_room(lua_State *L, int32_t count) {
    return LIKELY(L->stack_limit - L->top >= count) || stack_try_ensure(L, (size_t)count);
}

ALWAYS_INLINE void move_values(lua_State *from, lua_State *to, int32_t count) {
    from->top -= count;
    for (int32_t index = 0; index < count; index++) value_copy(&to->top[index], &from->top[index]);
    to->top += count;
}

// Returns the coroutine that the builtin or wrapper in `slot` is to resume, or NULL if it was given none.
ALWAYS_INLINE lua_State *find_target(const Value *slot, int32_t count) {
    const Value *target = slot->tag == TAG_C_CLOSURE ? &slot->as.c_closure->upvalues[0]
                          : count > 0                ? slot + 1
                                                     : &nil_value;
    return LIKELY(target->tag == TAG_THREAD) ? &target->as.thread->state : NULL;
}

ALWAYS_INLINE void attach(lua_State *coroutine, lua_State *resumer, bool is_wrapper) {
    coroutine->resumer = resumer;
    coroutine->resume_kind = is_wrapper ? RESUMED_BY_WRAPPER : RESUMED_BY_BUILTIN;
    coroutine->resume_depth = resumer->vm->c_depth;
    coroutine->resume_level = resumer->resume_level + 1;
    coroutine->non_yieldable = 0;
    coroutine->pcall_depth = 0;
}

// As thread_set_running, when vm_reports_switches has just said no. A later request finds the hooks by itself.
ALWAYS_INLINE void set_running_unreported(lua_State *thread) {
    Vm *vm = thread->vm;
    vm->running = thread;
    barrier_thread(thread);
    if (UNLIKELY(hooks_mask(thread) != 0)) vm_select_dispatch(vm);
}

Step coroutine_begin_resume(lua_State *L) {
    const Value *function = L->base - 1;
    bool is_wrapper = function->tag == TAG_C_CLOSURE;
    lua_State *coroutine = find_target(function, (int32_t)(L->top - L->base));
    int32_t count = (int32_t)(L->top - L->base) - !is_wrapper;
    if (UNLIKELY(coroutine == NULL || thread_is_active(coroutine) || check_resumable(coroutine, L, 0) != NULL ||
                 !has_room(coroutine, count)))
        return call_c_function(L, value_c_function(function)); // which says what is wrong
    move_values(L, coroutine, count);
    if (UNLIKELY(vm_reports_switches(L->vm))) {
        vm_report_wait_end(coroutine);
        attach(coroutine, L, is_wrapper);
        thread_set_running(coroutine);
        vm_trace(coroutine, OBSERVED_RESUME);
    } else {
        attach(coroutine, L, is_wrapper);
        set_running_unreported(coroutine);
    }
    return coroutine_continue(coroutine, count);
}

// Comparing addresses is shorter than subtracting them, which takes a shift.
ALWAYS_INLINE bool has_room_from(const lua_State *L, const Value *slot, int32_t count) {
    return (uintptr_t)slot + (uint32_t)count * sizeof(Value) <= (uintptr_t)L->stack_limit;
}

// Whether `thread` waits in a builtin or a wrapper that an instruction called, with nothing to do but return.
ALWAYS_INLINE bool can_return_plainly(const lua_State *thread, int32_t count) {
    return !(thread->base[-1].link & LINK_IS_SPECIAL) && hooks_mask(thread) == 0 &&
           has_room_from(thread, thread->base, count);
}

// Ends that call with `count` values, and with true in front if `has_flag`, and makes `thread` the running one.
ALWAYS_INLINE void return_plainly(lua_State *thread, const Value *values, int32_t count, bool has_flag) {
    Value *origin = thread->base - 1;
    Instruction *pc = link_pc(origin->link);
    int32_t wanted = (int32_t)instruction_c(*pc) - 1;
    thread->base = (Value *)((char *)origin - instruction_a(*pc));
    thread->pc = pc + 1;
    thread->vm->running = thread;
    if (wanted != 0) {
        if (has_flag) {
            value_set_boolean(origin++, true);
            wanted--;
        }
        thread->top = results_move(origin, values, count, wanted);
    }
    barrier_thread(thread); // last, so that no register has to be saved around it
}

ALWAYS_INLINE bool can_wait_in(const lua_State *L, const Value *slot, int32_t count) {
    return has_room_from(L, slot, count + 1 + LUA_MINSTACK);
}

ALWAYS_INLINE void wait_in(lua_State *L, const Instruction *pc, Value *slot, int32_t kept_count) {
    slot->link = link_from_pc(pc) | slot->tag;
    L->base = slot + 1;
    L->top = slot + 1 + kept_count;
}

ALWAYS_INLINE bool try_resume(lua_State *L, const Instruction *pc, Value *slot, int32_t count, bool reports) {
    lua_State *coroutine = find_target(slot, count);
    if (UNLIKELY(coroutine == NULL || coroutine->status != LUA_YIELD || !can_wait_in(L, slot, count))) return false;
    const Value *waiting = coroutine->base - 1;
    if (UNLIKELY(waiting->tag != TAG_BUILTIN || waiting->as.builtin->kind != BUILTIN_YIELD ||
                 !can_return_plainly(coroutine, count) || !catcher_serves_entry(L->vm) ||
                 L->resume_level + 1 >= MAX_C_DEPTH || thread_is_active(coroutine)))
        return false;
    if (reports) VM_NOTIFY(L->vm, on_wait_end, coroutine);
    bool is_wrapper = slot->tag == TAG_C_CLOSURE;
    wait_in(L, pc, slot, !is_wrapper);
    attach(coroutine, L, is_wrapper);
    coroutine->status = LUA_OK;
    return_plainly(coroutine, L->top, count - !is_wrapper, false);
    return true;
}

ALWAYS_INLINE bool try_yield(lua_State *L, const Instruction *pc, Value *slot, int32_t count, bool reports) {
    lua_State *resumer = L->resumer;
    if (UNLIKELY(!can_wait_in(L, slot, count) || !can_return_plainly(resumer, count))) return false;
    // With no C frame since the resume, every continuation is detached already.
    wait_in(L, pc, slot, 0);
    L->status = LUA_YIELD;
    L->resumer = NULL;
    return_plainly(resumer, slot + 1, count, L->resume_kind == RESUMED_BY_BUILTIN);
    if (reports) VM_NOTIFY(L->vm, on_wait_begin, L);
    return true;
}

static NEVER_INLINE bool try_resume_and_report(lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    return vm_requests(L->vm) == 0 && try_resume(L, pc, slot, count, true);
}

static NEVER_INLINE bool try_yield_and_report(lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    return vm_requests(L->vm) == 0 && try_yield(L, pc, slot, count, true);
}

bool coroutine_try_resume(lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    if (UNLIKELY(vm_reports_switches(L->vm))) return try_resume_and_report(L, pc, slot, count);
    return try_resume(L, pc, slot, count, false);
}

bool coroutine_try_yield(lua_State *L, const Instruction *pc, Value *slot, int32_t count) {
    if (UNLIKELY(L->non_yieldable > 0 || L->resume_kind == RESUMED_BY_HOST || L->vm->c_depth != L->resume_depth))
        return false;
    if (UNLIKELY(vm_reports_switches(L->vm))) return try_yield_and_report(L, pc, slot, count);
    return try_yield(L, pc, slot, count, false);
}

Step coroutine_begin_yield(lua_State *L) {
    if (UNLIKELY(L->non_yieldable > 0)) return value_c_function(L->base - 1)(L); // which says what is wrong
    L->status = LUA_YIELD;
    L->yielded_count = (int32_t)(L->top - L->base);
    return coroutine_yield_now(L);
}

Step coroutine_yield_now(lua_State *L) {
    if (L->vm->c_depth != L->resume_depth) throw_to(L->vm->catcher->target, LUA_YIELD);
    return coroutine_suspend(L);
}

ALWAYS_INLINE lua_State *return_to_resumer(lua_State *L) {
    lua_State *resumer = L->resumer;
    if (UNLIKELY(vm_reports_switches(L->vm))) {
        vm_poll_sample(L->vm);
        vm_trace(L, OBSERVED_SUSPEND);
        L->resumer = NULL;
        thread_set_running(resumer);
        vm_report_wait_begin(L);
    } else {
        L->resumer = NULL;
        set_running_unreported(resumer);
    }
    return resumer;
}

// The top frame of `L` is the builtin or wrapper that resumed `coroutine`, and an error object is on top of it.
static Step report_failure(lua_State *L, lua_State *coroutine) {
    if (coroutine->resume_kind == RESUMED_BY_WRAPPER) coroutine_propagate(L, coroutine);
    stack_push(L, L->top - 1);
    value_set_boolean(L->top - 2, false);
    return 2;
}

ALWAYS_INLINE Step return_values_to_resumer(lua_State *L, int32_t count) {
    if (L->resume_kind == RESUMED_BY_HOST) {
        L->yielded_count = count;
        return STEP_EXIT;
    }
    // The resumer's frame holds this thread, so it survives making room.
    lua_State *resumer = return_to_resumer(L);
    if (UNLIKELY(!has_room(resumer, count + 1))) {
        L->top -= count;
        string_push_format(resumer, "too many results to resume");
        return report_failure(resumer, L);
    }
    bool has_flag = L->resume_kind == RESUMED_BY_BUILTIN;
    if (has_flag) value_set_boolean(resumer->top++, true);
    move_values(L, resumer, count);
    return count + has_flag;
}

Step coroutine_suspend(lua_State *L) {
    if (UNLIKELY(L->continuation_count > 0)) continuations_detach(L, 0);
    return return_values_to_resumer(L, L->yielded_count);
}

Step coroutine_finish(lua_State *L, int32_t count) {
    return return_values_to_resumer(L, count);
}

// The frames stay for a traceback, and the error stays on top of them for coroutine_reset.
Step coroutine_fail(lua_State *L, int status) {
    L->status = (uint8_t)status;
    L->non_yieldable = 0;
    if (L->resume_kind == RESUMED_BY_HOST) {
        stack_push(L, L->top - 1);
        return return_values_to_resumer(L, (int32_t)(L->top - L->base));
    }
    lua_State *resumer = return_to_resumer(L);
    stack_push(resumer, L->top - 1);
    return report_failure(resumer, L);
}

int coroutine_reset(lua_State *L, const lua_State *from) {
    int status = L->status == LUA_YIELD ? LUA_OK : L->status;
    if (vm_reports_switches(L->vm)) vm_report_wait_end(L);
    CStackSwitch stack_switch = c_stack_switch_begin(L, from);
    L->status = LUA_OK;
    L->skips_hook = false;
    L->pcall_depth = 0;
    hooks_set_running(L, false);
    if (status == LUA_OK || L->top == L->stack + 1) value_set_nil(L->top++);
    unwind_drop_frames(L, L->stack + 1);
    status = protect_close_variables(L, 1, status, 0);
    if (status == LUA_OK) L->top--;
    stack_recover(L);
    c_stack_switch_end(L, &stack_switch);
    return status;
}

void coroutine_propagate(lua_State *L, lua_State *coroutine) {
    int status = LUA_ERRRUN;
    // Nobody else can close it. A __close may replace the error.
    if (coroutine->status > LUA_YIELD) {
        status = coroutine_reset(coroutine, L);
        thread_restore(L);
        value_copy(L->top - 1, --coroutine->top);
    }
    if (status != LUA_ERRMEM && value_is_string(L->top - 1)) {
        Frame caller = frame_top(L);
        while (frame_step_out(&caller) && frame_is_hidden(&caller)) continue;
        error_add_position(L, &caller);
    }
    error_raise_value(L);
}
