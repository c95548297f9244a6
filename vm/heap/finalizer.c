// Objects with a __gc metamethod. See finalizer.h.
#include "vm/heap/finalizer.h"

#include "vm/heap/chunked_list.h"
#include "vm/heap/collector.h"
#include "vm/heap/mark.h"
#include "vm/object/table.h"

enum {
    SLICE_OBJECTS = 256,
    WORK_PER_OBJECT = 2,
    WORK_PER_LISTED_OBJECT = 4, // nothing has touched it for long
};

// Both lists grow here, where an error can be raised, so that a collection never needs memory for them.
static bool reserve_one_more(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    size_t listed = finalizers->listed.count + 1;
    return chunked_list_reserve(heap, &finalizers->listed, listed) &&
           chunked_list_reserve(heap, &finalizers->queue, finalizers->queue.count + listed);
}

static void append(ChunkedList *list, Object *object) {
    *chunked_list_at(list, list->count++) = object;
}

void finalizers_consider(lua_State *L, Object *object, const Table *metatable) {
    Vm *vm = L->vm;
    Heap *heap = &vm->heap;
    if (metatable_find(vm, metatable, META_GC) == NULL) return;
    if ((object->flags & FLAG_FINALIZABLE) || (heap->paused & PAUSED_BY_CLOSE)) return;
    collector_note_finalizable(vm);
    if (!reserve_one_more(heap) && !(collector_collect_emergency(vm) && reserve_one_more(heap)))
        vm_raise_memory_error(L);
    append(&heap->finalizers.listed, object);
    object->flags |= FLAG_FINALIZABLE | (heap->paused & PAUSED_BY_FINALIZER ? FLAG_RELISTED : 0);
    // It is too late for this cycle to find it unreached.
    if (heap->finalizers.stage != QUEUE_NOT_STARTED) mark_object(heap, object);
}

// Returns the object at `index`, and starts to load one further on.
ALWAYS_INLINE Object *read_ahead(const ChunkedList *list, size_t index) {
    if (index + PREFETCH_DISTANCE < list->count) __builtin_prefetch(*chunked_list_at(list, index + PREFETCH_DISTANCE));
    return *chunked_list_at(list, index);
}

static size_t slice_end(size_t first, size_t length) {
    return length - first > SLICE_OBJECTS ? first + SLICE_OBJECTS : length;
}

// The queue may never run empty, so the part that has been called is dropped here.
void finalizers_begin_marking(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    size_t dropped_count = chunked_list_drop_front(heap, &finalizers->queue, finalizers->next_to_call);
    finalizers->ready_count -= dropped_count;
    finalizers->next_to_call -= dropped_count;
    finalizers->next_to_mark = finalizers->next_to_call;
}

void finalizers_mark_slice(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    size_t first =
        finalizers->next_to_mark > finalizers->next_to_call ? finalizers->next_to_mark : finalizers->next_to_call;
    size_t end = slice_end(first, finalizers->ready_count);
    for (size_t index = first; index < end; index++) mark_object(heap, read_ahead(&finalizers->queue, index));
    heap->work_done += WORK_PER_OBJECT * (end - first);
    finalizers->next_to_mark = end;
}

void finalizers_begin_queuing(Heap *heap, bool is_minor) {
    Finalizers *finalizers = &heap->finalizers;
    finalizers->stage = QUEUE_SEPARATE;
    finalizers->has_relisted = false;
    finalizers->cursor = is_minor ? finalizers->old_count : 0;
    finalizers->kept_count = finalizers->cursor;
}

// These handle the items from `first` up to `end` of their passes.

static void separate(Finalizers *finalizers, size_t first, size_t end) {
    for (size_t index = first; index < end; index++) {
        Object *object = read_ahead(&finalizers->listed, index);
        if (object_is_white(object)) {
            finalizers->has_relisted |= (object->flags & FLAG_RELISTED) != 0;
            append(&finalizers->queue, object);
        } else {
            *chunked_list_at(&finalizers->listed, finalizers->kept_count++) = object;
        }
    }
}

static void reverse(Heap *heap, size_t first, size_t end) {
    const ChunkedList *queue = &heap->finalizers.queue;
    for (size_t index = first; index < end; index++) {
        Object **early = chunked_list_at(queue, heap->finalizers.ready_count + index);
        Object **late = chunked_list_at(queue, queue->count - 1 - index);
        Object *object = *early;
        *early = *late;
        *late = object;
        if (!heap->finalizers.has_relisted) continue;
        if ((*early)->flags & FLAG_RELISTED) mark_object(heap, *early);
        if ((*late)->flags & FLAG_RELISTED) mark_object(heap, *late);
    }
}

static void mark_queued(Heap *heap, size_t first, size_t end) {
    Finalizers *finalizers = &heap->finalizers;
    if (first == 0) finalizers->lasting_bytes = heap->marked_bytes;
    for (size_t index = first; index < end; index++)
        mark_object(heap, read_ahead(&finalizers->queue, finalizers->ready_count + index));
}

static size_t pass_length(const Finalizers *finalizers) {
    size_t queued_count = finalizers->queue.count - finalizers->ready_count;
    if (finalizers->stage == QUEUE_SEPARATE) return finalizers->listed.count;
    return finalizers->stage == QUEUE_REVERSE ? (queued_count + 1) / 2 : queued_count;
}

void finalizers_queue_slice(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    size_t length = pass_length(finalizers);
    size_t first = finalizers->cursor;
    size_t end = slice_end(first, length);
    if (finalizers->stage == QUEUE_SEPARATE) {
        separate(finalizers, first, end);
        if (end == length) finalizers->listed.count = finalizers->old_count = finalizers->kept_count;
    } else if (finalizers->stage == QUEUE_REVERSE) {
        reverse(heap, first, end);
    } else {
        mark_queued(heap, first, end);
    }
    heap->work_done += (finalizers->stage == QUEUE_SEPARATE ? WORK_PER_LISTED_OBJECT : WORK_PER_OBJECT) * (end - first);
    finalizers->cursor = end < length ? end : 0;
    if (end == length) finalizers->stage++;
}

void finalizers_end_queuing(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    while (finalizers_are_being_queued(heap)) finalizers_queue_slice(heap);
    heap->queued_bytes = finalizers_have_queued(heap) ? heap->marked_bytes - finalizers->lasting_bytes : 0;
    finalizers->ready_count = finalizers->queue.count;
    finalizers->stage = QUEUE_NOT_STARTED;
}

void finalizers_queue_all(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    finalizers_end_queuing(heap);
    ChunkedList *listed = &finalizers->listed;
    while (listed->count > 0) append(&finalizers->queue, *chunked_list_at(listed, --listed->count));
    finalizers->old_count = 0;
    finalizers->ready_count = finalizers->queue.count;
}

Object *finalizers_take_next(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    Object *object = read_ahead(&finalizers->queue, finalizers->next_to_call++);
    object->flags &= (uint8_t) ~(FLAG_FINALIZABLE | FLAG_RELISTED);
    if (finalizers->next_to_call == finalizers->queue.count)
        finalizers->queue.count = finalizers->ready_count = finalizers->next_to_call = 0;
    return object;
}

bool finalizers_shrink(Heap *heap) {
    Finalizers *finalizers = &heap->finalizers;
    return chunked_list_shrink(heap, &finalizers->listed, finalizers->listed.count) ||
           chunked_list_shrink(heap, &finalizers->queue, finalizers->queue.count + finalizers->listed.count);
}

void finalizers_destroy(Heap *heap) {
    chunked_list_destroy(heap, &heap->finalizers.listed);
    chunked_list_destroy(heap, &heap->finalizers.queue);
}
