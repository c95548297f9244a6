// Calls and returns in their general form. See call.h.
#include "vm/execute/call.h"

#include "vm/execute/closing.h"
#include "vm/execute/continuation.h"
#include "vm/execute/coroutine.h"
#include "vm/execute/error.h"
#include "vm/execute/hooks.h"
#include "vm/execute/stack.h"
#include "vm/execute/type_error.h"
#include "vm/execute/unwind.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"
#include "vm/object/table.h"

// Like stack_ensure, and returns where `slot` is afterwards.
ALWAYS_INLINE Value *ensure_keeping(lua_State *L, Value *slot, size_t count) {
    if (LIKELY(L->stack_limit - L->top >= (ptrdiff_t)count) && !VM_IS_STRESSED(L->vm, STRESS_STACK)) return slot;
    uint32_t offset = stack_offset(L, slot);
    stack_grow(L, count);
    return L->stack + offset;
}

static const Value *find_call_handler(lua_State *L, const Value *callee) {
    const Value *handler = value_find_metamethod(L->vm, callee, META_CALL);
    if (handler == NULL) error_not_callable(L, callee);
    return handler;
}

// Gathers the handlers above the arguments and moves them all at once, so that a loop of them overflows in linear time.
static COLD Value *resolve_chain(lua_State *L, Value *slot) {
    ptrdiff_t count = L->top - slot;
    do {
        slot = ensure_keeping(L, slot, 1);
        stack_push(L, find_call_handler(L, L->top == slot + count ? slot : L->top - 1));
    } while (!value_is_function(L->top - 1));
    stack_reverse(slot, slot + count - 1);
    stack_reverse(slot, L->top - 1);
    return slot;
}

// Puts __call metamethods in front of the value until a function is there.
static NEVER_INLINE Value *resolve_callable(lua_State *L, Value *slot) {
    if (value_is_function(slot)) return slot;
    slot = ensure_keeping(L, slot, 1);
    const Value *handler = find_call_handler(L, slot);
    if (UNLIKELY(!value_is_function(handler))) return resolve_chain(L, slot);
    for (Value *argument = L->top++; argument > slot; argument--) value_copy(argument, argument - 1);
    value_copy(slot, handler);
    return slot;
}

// Enough above the top for the registers, and for a vararg function's missing parameters and second function slot.
ALWAYS_INLINE size_t lua_frame_room(const Value *slot) {
    const Prototype *prototype = slot->as.lua_closure->prototype;
    return (size_t)prototype->register_count + (prototype->is_vararg ? prototype->parameter_count + 1U : 0);
}

ALWAYS_INLINE Step enter_lua(lua_State *L, Value *slot, Link link) {
    Prototype *prototype = slot->as.lua_closure->prototype;
    Value *base = slot + 1;
    Value *top = L->top;
    for (; top < base + prototype->parameter_count; top++) value_set_nil(top);
    slot->link = link | TAG_LUA_CLOSURE;
    if (prototype->is_vararg) base = frame_skip_varargs(slot, top);
    L->base = base;
    L->top = frame_end(base);
    L->pc = prototype->code;
    if (UNLIKELY(hooks_want_calls(L->vm))) hooks_report_call(L, link & LINK_IS_TAIL, prototype->parameter_count);
    return STEP_RUN;
}

ALWAYS_INLINE Step enter_c(lua_State *L, Value *slot, Link link) {
    slot = ensure_keeping(L, slot, LUA_MINSTACK);
    slot->link = link | slot->tag;
    L->base = slot + 1;
    if (UNLIKELY(L->top - L->base > MAX_REGISTERS)) stack_reserve(L, LUA_MINSTACK);
    if (UNLIKELY(hooks_want_calls(L->vm))) hooks_report_call(L, false, (int)(L->top - L->base));
    const Value *function = L->base - 1;
    if (value_is_control_function(function)) return STEP_CONTROL;
    lua_CFunction body = value_c_function(function);
    vm_note_function(L->vm, body);
    return call_c_function(L, body);
}

Step call_begin(lua_State *L, Value *slot, Link link) {
    if (UNLIKELY(!value_is_function(slot))) slot = resolve_callable(L, slot);
    if (slot->tag != TAG_LUA_CLOSURE) return enter_c(L, slot, link);
    return enter_lua(L, ensure_keeping(L, slot, lua_frame_room(slot)), link);
}

static NEVER_INLINE Value *report_watched_tail_call(lua_State *L, Value *slot) {
    slot = ensure_keeping(L, slot, HIDDEN_FRAME_SLOTS);
    uint32_t first = stack_offset(L, L->base), end = stack_offset(L, slot);
    hidden_frame_push(L, LINK_HIDDEN_OTHER);
    VM_NOTIFY(L->vm, on_watched_tail_call, L, first, end - first);
    hidden_frame_pop(L);
    return L->stack + end;
}

void call_note_watched(Vm *vm, const Value *function) {
    if (function->tag != TAG_LUA_CLOSURE) return;
    Prototype *prototype = function->as.lua_closure->prototype;
    if (!prototype->is_watched && prototype->jit != NULL)
        vm->upcalls.discard_machine_code(vm, "a recording waits for its end");
    prototype->is_watched = true;
}

Step call_begin_tail(lua_State *L, Value *slot) {
    slot = resolve_callable(L, slot);
    if (slot->tag != TAG_LUA_CLOSURE) return enter_c(L, slot, link_from_pc(L->pc));
    if (UNLIKELY(frame_is_watched(frame_origin(L->base)) || frame_is_watched_chunk(L->vm, L->base)))
        slot = report_watched_tail_call(L, slot);
    slot = ensure_keeping(L, slot, lua_frame_room(slot));
    vm_poll_sample(L->vm);
    upvalues_close(L, L->base);
    Value *origin = frame_origin(L->base);
    Link link = link_without_tag(origin->link) | LINK_IS_TAIL;
    L->top = results_move(origin, slot, (int32_t)(L->top - slot), LUA_MULTRET);
    if (link_kind(link) == LINK_WATCHED) call_note_watched(L->vm, origin);
    return enter_lua(L, origin, link);
}

void hidden_frame_push(lua_State *L, LinkKind kind) {
    call_push_pc(L, 0);
    Value *slot = L->top++;
    slot->link = link_special(kind, slot + 1 - L->base) | TAG_INTERNAL;
    L->base = slot + 1;
    if (API_IS_CHECKED) api_begin_frame(L);
}

void hidden_frame_pop(lua_State *L) {
    Value *slot = L->base - 1;
    L->base -= link_distance(slot->link);
    L->pc = slot[-1].as.pc;
    L->top = slot - 1;
}

static Step return_to_continuation(lua_State *L, Value *origin, const Value *results, int32_t count) {
    const Continuation *continuation = &L->continuations[L->continuation_count - 1];
    L->top = results_move(origin, results, count, continuation->wanted);
    return continuation->is_detached ? continuation_run(L, LUA_YIELD) : STEP_EXIT;
}

// The builtin pcall or xpcall is now the top frame, and returns true before the results.
static Step return_to_pcall(lua_State *L, const Value *results, int32_t count) {
    L->base[-1].link &= ~(Link)LINK_PROTECTS;
    L->top = results_move(L->base + 1, results, count, LUA_MULTRET);
    value_set_boolean(L->base, true);
    L->pcall_depth--;
    return count + 1;
}

static Step return_to_metamethod_caller(lua_State *L, Value *origin, const Value *results, int32_t count) {
    Value *saved = origin - 1;
    L->pc = saved->as.pc;
    L->top = saved;
    // A C function gets here only when it is closing its slots on the way out.
    if (L->base[-1].tag != TAG_LUA_CLOSURE) return (Step)saved->aux;
    hooks_note_position(L, L->pc);
    return L->vm->upcalls.finish_instruction(L, count > 0 ? results : &nil_value, saved->aux);
}

static void report_watched_return(lua_State *L) {
    Value *top = L->top;
    L->top = frame_locals_end(L);
    VM_NOTIFY(L->vm, on_watched_return, L);
    L->top = top;
}

Step call_return(lua_State *L, int32_t count) {
    if (UNLIKELY(closing_is_pending(L, L->base))) return closing_begin_next(L, (uint32_t)count);
    if (UNLIKELY(vm_requests(L->vm) != 0)) {
        vm_poll_sample(L->vm);
        if (hooks_want_calls(L->vm)) hooks_report_return(L, count);
    }
    Value *origin = frame_origin(L->base);
    LinkKind kind = link_kind(origin->link);
    if (frame_is_watched_chunk(L->vm, L->base) && kind != LINK_WATCHED) L->vm->callbacks.on_chunk_return(L);
    if (UNLIKELY(kind == LINK_WATCHED)) report_watched_return(L);
    return call_return_to_caller(L, origin, count);
}

Step call_return_to_caller(lua_State *L, Value *origin, int32_t count) {
    Link link = origin->link;
    const Value *results = L->top - count;
    LinkKind kind = link_kind(link);
    if (kind == LINK_INSTRUCTION) {
        Instruction *pc = link_pc(link);
        L->base = (Value *)((char *)origin - instruction_a(*pc));
        L->top = results_move(origin, results, count, (int32_t)instruction_c(*pc) - 1);
        L->pc = pc + 1;
        hooks_note_position(L, pc);
        return STEP_RUN;
    }
    L->base = origin + 1 - link_distance(link);
    switch (kind) {
    case LINK_METAMETHOD: return return_to_metamethod_caller(L, origin, results, count);
    case LINK_PCALL: return return_to_pcall(L, results, count);
    case LINK_CONTINUABLE: return return_to_continuation(L, origin, results, count);
    case LINK_UNWINDING: L->top = origin; return unwind_continue(L, link_status(link));
    default: L->top = results_move(origin, results, count, LUA_MULTRET);
    }
    return kind == LINK_COROUTINE ? coroutine_finish(L, count) : STEP_EXIT;
}
