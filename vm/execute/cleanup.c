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
#include "vm/object/table.h"

enum { WORK_PER_FINALIZER = 20, WORK_PER_STACK = 64, WORK_PER_CHUNK = 256 };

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

// Returns false if the work ran out before the finalizers did.
static bool finalizers_run(lua_State *L, size_t work) {
    Heap *heap = &L->vm->heap;
    // With no room to call them here, they wait for the next collection.
    if (!finalizers_are_pending(heap) || !stack_try_ensure(L, HIDDEN_FRAME_SLOTS)) return true;
    hidden_frame_push(L, LINK_HIDDEN_FINALIZER);
    bool was_in_hook = L->is_in_hook;
    hooks_set_running(L, true);
    int64_t headroom_bytes = collector_begin_finalizers(L->vm);
    for (size_t done = 0; finalizers_are_pending(heap) && done < work; done += WORK_PER_FINALIZER) {
        Object *object = finalizers_take_next(heap);
        heap->work_done += WORK_PER_FINALIZER;
        if (protect_run(L, call_finalizer, object, stack_offset(L, L->base), 0) != LUA_OK) warn_of_error(L);
        L->top = L->base;
        if (collector_interrupts_finalizers(L->vm, headroom_bytes)) break;
    }
    collector_end_finalizers(L->vm, headroom_bytes);
    hooks_set_running(L, was_in_hook);
    hidden_frame_pop(L);
    return !finalizers_are_pending(heap);
}

void cleanup_finalize_all(lua_State *L) {
    Heap *heap = &L->vm->heap;
    // A finalizer may be what is closing the state.
    heap->paused = (heap->paused | PAUSED_BY_CLOSE) & (uint8_t)~PAUSED_BY_FINALIZER;
    finalizers_queue_all(heap);
    finalizers_run(L, SIZE_MAX);
}

// These do about that much work, and return true if they have finished.

static bool shrink_stacks(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    if (heap->next_thread == &vm->threads) stack_shrink(vm_main_thread(vm));
    for (uint64_t start = heap->work_done; *heap->next_thread != NULL;) {
        if (heap->work_done - start >= work) return false;
        lua_State *thread = &(*heap->next_thread)->state;
        uint64_t freed_bytes = heap->freed_bytes;
        stack_shrink(thread);
        heap->work_done += WORK_PER_STACK + (heap->freed_bytes - freed_bytes) / sizeof(Value);
        heap->next_thread = &thread->next_thread;
    }
    return true;
}

static bool shrink(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    if (heap->shrink_stage == SHRINK_NOTHING) return true;
    collector_begin_work(vm); // which also keeps a refused allocation from collecting under these walks
    if (heap->shrink_stage == SHRINK_STACKS && shrink_stacks(vm, work)) heap->shrink_stage = SHRINK_STRINGS;
    if (heap->shrink_stage == SHRINK_STRINGS && string_set_shrink(vm, work)) heap->shrink_stage = SHRINK_CODE;
    if (heap->shrink_stage == SHRINK_CODE && code_space_compact(vm, work)) heap->shrink_stage = SHRINK_NOTHING;
    collector_end_work(vm);
    return heap->shrink_stage == SHRINK_NOTHING;
}

static bool shrink_finalizer_lists(Heap *heap, size_t work) {
    for (size_t done = 0; done < work; done += WORK_PER_CHUNK) {
        if (!finalizers_shrink(heap)) return true;
    }
    return false;
}

void cleanup_run(lua_State *L) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    if (heap->paused & PAUSED_BY_FINALIZER) return;
    // An emergency collection inside a finalizer leaves more to do.
    while (heap->cleanup_work > 0) {
        size_t work = heap->cleanup_work;
        heap->cleanup_work = 0;
        bool has_shrunk = shrink(vm, work);
        if (finalizers_run(L, work) && shrink_finalizer_lists(heap, work) && has_shrunk)
            collector_note_cleanup_done(vm);
    }
}
