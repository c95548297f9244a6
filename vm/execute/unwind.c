// Frames that catch errors. See unwind.h.
#include "vm/execute/unwind.h"

#include "vm/execute/closing.h"
#include "vm/execute/continuation.h"
#include "vm/object/builtin.h"
#include "vm/object/requests.h"

Step unwind_begin_pcall(lua_State *L, bool has_handler) {
    Value *base = L->base;
    if (L->top - base <= has_handler || (has_handler && !value_is_function(&base[1])))
        return base[-1].as.builtin->function(L); // which says what is wrong with the arguments
    if (has_handler) xpcall_swap_arguments(base);
    base[-1].link |= LINK_PROTECTS;
    // It takes no C stack, but a runaway recursion that adds to the message at each level would take quadratic time.
    error_check_depth(L, ++L->pcall_depth);
    return call_begin(L, base + has_handler, link_special(LINK_PCALL, 1 + has_handler));
}

Value *unwind_find_frame(const lua_State *L, uint32_t boundary) {
    Frame frame = frame_top(L);
    while (stack_offset(L, frame.base) > boundary) {
        if (frame.base[-1].link & LINK_PROTECTS) return frame.base;
        if (!frame_step_out(&frame)) break;
    }
    return NULL;
}

// Returns NULL for the builtins, which have none.
static const Continuation *find_continuation(const lua_State *L, const Value *base) {
    uint32_t frame = stack_offset(L, base);
    uint32_t count = L->continuation_count;
    while (count > 0 && L->continuations[count - 1].frame > frame) count--;
    return count > 0 && L->continuations[count - 1].frame == frame ? &L->continuations[count - 1] : NULL;
}

static bool is_xpcall(const Value *base) {
    return base[-1].as.builtin->kind == BUILTIN_XPCALL;
}

uint32_t unwind_find_handler(const lua_State *L, const Value *base) {
    const Continuation *continuation = find_continuation(L, base);
    if (continuation != NULL) return continuation->handler;
    return is_xpcall(base) ? stack_offset(L, base) : 0;
}

void unwind_drop_frames(lua_State *L, Value *base) {
    L->base = base;
    uint32_t frame = stack_offset(L, base);
    while (L->continuation_count > 0 && L->continuations[L->continuation_count - 1].frame > frame)
        L->continuation_count--;
    vm_trace(L, OBSERVED_UNWIND);
}

Step unwind_continue(lua_State *L, int status) {
    Value *base = L->base;
    const Continuation *continuation = find_continuation(L, base);
    Value *level = continuation != NULL ? L->stack + continuation->callee : base + is_xpcall(base);
    upvalues_close(L, level);
    if (closing_is_pending(L, level)) {
        Value *slot = closing_push_with_error(L);
        return call_begin(L, slot, link_with_status(link_special(LINK_UNWINDING, slot + 1 - base), status));
    }
    Value *error = continuation != NULL ? level : base + 1;
    value_copy(error, L->top - 1);
    L->top = error + 1;
    if (continuation == NULL) {
        value_set_boolean(base, false);
        L->pcall_depth--;
        base[-1].link &= ~(Link)LINK_PROTECTS;
    }
    stack_recover(L);
    return continuation != NULL ? continuation_run(L, status) : 2;
}
