// Objects with a __gc metamethod. See finalizer.h.
#include "vm/heap/finalizer.h"

#include "vm/execute/call.h"
#include "vm/execute/error.h"
#include "vm/execute/hooks.h"
#include "vm/execute/stack.h"
#include "vm/heap/collector.h"
#include "vm/heap/mark.h"
#include "vm/object/table.h"

// Both lists grow here, where an error can be raised, so that a collection never needs memory for them.
static bool reserve_one_more(Heap *heap) {
    size_t listed = heap->finalizable.count + 1;
    return object_list_reserve(heap, &heap->finalizable, listed) &&
           object_list_reserve(heap, &heap->to_finalize, heap->to_finalize.count + listed);
}

void finalizers_consider(lua_State *L, Object *object, const Table *metatable) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    if (metatable_find(vm, metatable, META_GC) == NULL) return;
    if ((object->flags & FLAG_FINALIZABLE) || (heap->paused & PAUSED_BY_CLOSE)) return;
    if (!reserve_one_more(heap) && !(collector_rescue(vm) && reserve_one_more(heap))) error_raise_memory(L);
    heap->finalizable.items[heap->finalizable.count++] = object;
    object->flags |= FLAG_FINALIZABLE | (heap->paused & PAUSED_BY_FINALIZER ? FLAG_RELISTED : 0);
    collector_note_finalizable(vm);
}

static void reverse(Object **items, size_t count) {
    for (size_t index = 0; index < count / 2; index++) {
        Object *item = items[index];
        items[index] = items[count - 1 - index];
        items[count - 1 - index] = item;
    }
}

static bool queue_from(Heap *heap, size_t first, bool takes_all) {
    ObjectList *listed = &heap->finalizable;
    ObjectList *queue = &heap->to_finalize;
    size_t queued_before = queue->count;
    size_t kept = first;
    for (size_t index = first; index < listed->count; index++) {
        Object *object = listed->items[index];
        if (takes_all || object_is_white(object)) {
            queue->items[queue->count++] = object;
        } else {
            listed->items[kept++] = object;
        }
    }
    listed->count = kept;
    heap->old_finalizable_count = kept;
    if (queue->count == queued_before) return false;
    reverse(queue->items + queued_before, queue->count - queued_before);
    return true;
}

bool finalizers_separate(Heap *heap, bool is_minor) {
    return queue_from(heap, is_minor ? heap->old_finalizable_count : 0, false);
}

void finalizers_mark_pending(Heap *heap) {
    for (size_t index = heap->next_to_finalize; index < heap->to_finalize.count; index++)
        mark_object(heap, heap->to_finalize.items[index]);
}

void finalizers_mark_relisted(Heap *heap) {
    for (size_t index = heap->next_to_finalize; index < heap->to_finalize.count; index++) {
        Object *object = heap->to_finalize.items[index];
        if (object->flags & FLAG_RELISTED) mark_object(heap, object);
    }
}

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

void finalizers_run(lua_State *L) {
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
        if (error_protect(L, call_finalizer, object, stack_offset(L, L->base), 0) != LUA_OK) warn_of_error(L);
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

void finalizers_run_all(lua_State *L) {
    Heap *heap = &L->vm->heap;
    // A finalizer may be what is closing the state.
    heap->paused = (heap->paused | PAUSED_BY_CLOSE) & (uint8_t)~PAUSED_BY_FINALIZER;
    queue_from(heap, 0, true);
    finalizers_run(L);
}
