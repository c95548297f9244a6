// Objects with a __gc metamethod. See finalizer.h.
#include "vm/heap/finalizer.h"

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
    if (!reserve_one_more(heap) && !(collector_collect_emergency(vm) && reserve_one_more(heap)))
        vm_raise_memory_error(L);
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

void finalizers_queue_all(Heap *heap) {
    queue_from(heap, 0, true);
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
