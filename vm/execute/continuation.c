// Continuations. See continuation.h.
#include "vm/execute/continuation.h"

#include "vm/execute/c_stack_switch.h"
#include "vm/heap/allocate.h"
#include "vm/object/builtin.h"

void continuation_push(lua_State *L, Continuation continuation) {
    if (L->continuation_count == L->continuation_capacity) {
        uint32_t capacity = 2 * L->continuation_capacity + 1;
        L->continuations = heap_resize_block(L, L->continuations, L->continuation_capacity * sizeof(Continuation),
                                             capacity * sizeof(Continuation));
        L->continuation_capacity = capacity;
    }
    continuation.frame = stack_offset(L, L->base);
    if (L->detached_count > L->continuation_count) L->detached_count = L->continuation_count;
    L->continuations[L->continuation_count++] = continuation;
}

void continuations_detach(lua_State *L, uint32_t boundary) {
    uint32_t index = L->continuation_count;
    for (; index > L->detached_count && L->continuations[index - 1].frame > boundary; index--) {
        Continuation *continuation = &L->continuations[index - 1];
        continuation->is_detached = true;
        Value *callee = &L->stack[continuation->callee];
        if (link_kind(callee->link) == LINK_CONTINUABLE) callee->link &= ~(Link)LINK_HAS_C_CALLER;
    }
    if (index <= L->detached_count) L->detached_count = L->continuation_count;
}

Step continuation_run(lua_State *L, int status) {
    Continuation continuation = L->continuations[--L->continuation_count];
    L->base[-1].link &= ~(Link)LINK_PROTECTS;
    vm_note_function(L->vm, value_c_function(L->base - 1));
    Step count = continuation.function(L, status, continuation.context);
    thread_restore(L);
    if (API_IS_CHECKED) api_check_results(L, count);
    return count;
}
