// Finalizers and shrinking. See cleanup.h.
#include "vm/execute/cleanup.h"

#include "vm/execute/call.h"
#include "vm/execute/entry.h"
#include "vm/execute/error.h"
#include "vm/execute/hooks.h"
#include "vm/execute/protect.h"
#include "vm/execute/stack.h"
#include "vm/heap/code_space.h"
#include "vm/heap/collector.h"
#include "vm/heap/finalizer.h"
#include "vm/heap/object_list.h"
#include "vm/object/table.h"

static void call_finalizer(lua_State *L, void *context) {
    stack_push_object(L, context);
    const Value *finalizer = value_find_metamethod(L->vm, L->top - 1, META_GC);
    if (finalizer == NULL) return;
    stack_push(L, L->top - 1);
    value_copy(L->top - 2, finalizer);
    call_from_c(L, L->top - 2, 0);
}

static void warn_of_error(lua_State *L) {
    const Value *error = L->top - 1;
    vm_warn(L->vm, "error in __gc (", true);
    vm_warn(L->vm, value_is_string(error) ? error->as.string->bytes : "error object is not a string", true);
    vm_warn(L->vm, ")", false);
}

static void finalizers_run(lua_State *L) {
    Heap *heap = &L->vm->heap;
    if (!finalizers_are_pending(heap) || (heap->paused & PAUSED_BY_FINALIZER)) return;
    // With no room to call them here, they wait for the next collection.
    if (!stack_try_ensure(L, HIDDEN_FRAME_SLOTS)) return;
    hidden_frame_push(L, LINK_HIDDEN_FINALIZER);
    bool was_in_hook = L->is_in_hook;
    hooks_set_running(L, true);
    heap->paused |= PAUSED_BY_FINALIZER;
    while (finalizers_are_pending(heap)) {
        Object *object = heap->to_finalize.items[heap->next_to_finalize++];
        object->flags &= (uint8_t) ~(FLAG_FINALIZABLE | FLAG_RELISTED);
        if (protect_run(L, call_finalizer, object, stack_offset(L, L->base), 0) != LUA_OK) warn_of_error(L);
        L->top = L->base;
    }
    heap->to_finalize.count = 0;
    heap->next_to_finalize = 0;
    object_list_shrink(heap, &heap->finalizable, heap->finalizable.count);
    object_list_shrink(heap, &heap->to_finalize, heap->finalizable.count);
    heap->paused &= (uint8_t)~PAUSED_BY_FINALIZER;
    hooks_set_running(L, was_in_hook);
    hidden_frame_pop(L);
}

void cleanup_finalize_all(lua_State *L) {
    Heap *heap = &L->vm->heap;
    // A finalizer may be what is closing the state.
    heap->paused = (heap->paused | PAUSED_BY_CLOSE) & (uint8_t)~PAUSED_BY_FINALIZER;
    finalizers_queue_all(heap);
    finalizers_run(L);
}

void cleanup_run(lua_State *L) {
    Vm *vm = L->vm;
    if (vm->heap.wants_shrink) {
        vm->heap.wants_shrink = false;
        collector_begin_work(vm); // which also keeps a refused allocation from collecting under this walk
        stack_shrink(vm_main_thread(vm));
        for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread)
            stack_shrink(&thread->state);
        string_set_shrink(vm, SIZE_MAX);
        code_space_compact(vm);
        collector_end_work(vm);
    }
    finalizers_run(L);
}
