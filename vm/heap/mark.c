// Marking. See mark.h.
//
// An incremental cycle marks in rounds. Each takes up the roots and what has been written to since the last, and so has
// less to do. Once a round fits in one step, little is left for the atomic phase, which follows at once.
#include "vm/heap/mark.h"

#include "vm/heap/ephemerons.h"
#include "vm/heap/finalizer.h"
#include "vm/heap/large_table.h"
#include "vm/heap/pages.h"
#include "vm/heap/weak.h"
#include "vm/object/function.h"
#include "vm/object/index_cache.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

#include <string.h>

enum {
    WORK_PER_OBJECT = 2,
    WORK_PER_THREAD = 32, // a thread and its stack lie on many cache lines
    // After this many rounds each gets steps twice as long, so that marking ends whatever the program does.
    PATIENT_ROUNDS = 12,
    // The rounds that scan deferred weak tables again. What they hold has mostly been reached by then.
    WEAK_ROUNDS = 3,
};

// Takes a pointer to any kind of object, or NULL.
#define MARK_OPTIONAL(heap, pointer)                                  \
    do {                                                              \
        if ((pointer) != NULL) mark_object(heap, &(pointer)->header); \
    } while (0)

ALWAYS_INLINE size_t scan_table(Vm *vm, Table *table) {
    Heap *heap = &vm->heap;
    if (!heap->is_atomic && UNLIKELY(table_is_large(vm, table))) {
        mark_defer(heap, &heap->large_tables, &table->header);
        return 0;
    }
    mark_object(heap, &table->shape->header);
    if (table->metatable != NULL) {
        mark_object(heap, &table->metatable->header);
        if (UNLIKELY(table->metatable->shape->metamethods >> META_MODE & 1) && weak_scan_table(vm, table))
            return table_slot_count(vm, table);
    }
    size_t work = mark_values(heap, table->array, table->array_capacity);
    if (!table_is_hash(vm, table)) return work + mark_values(heap, table->fields, table->shape->count);
    return work + mark_nodes(heap, table->nodes, (size_t)table->node_mask + 1);
}

static void mark_reference(Object *object, void *heap) {
    mark_object(heap, object);
}

static size_t scan_prototype(Vm *vm, const Prototype *prototype) {
    Heap *heap = &vm->heap;
    MARK_OPTIONAL(heap, prototype->source);
    MARK_OPTIONAL(heap, prototype->name);
    MARK_OPTIONAL(heap, prototype->owner);
    if (prototype->code != NULL) vm->upcalls.visit_unmarked_in_code(prototype, mark_reference, heap);
    for (uint32_t index = 0; prototype->children != NULL && index < prototype->child_count; index++)
        MARK_OPTIONAL(heap, prototype->children[index]);
    for (uint32_t index = 0; prototype->upvalues != NULL && index < prototype->upvalue_count; index++)
        MARK_OPTIONAL(heap, prototype->upvalues[index].name);
    for (uint32_t index = 0; prototype->locals != NULL && index < prototype->local_count; index++)
        MARK_OPTIONAL(heap, prototype->locals[index].name);
    return (size_t)prototype->code_length + prototype->child_count + prototype->local_count;
}

static size_t scan_thread(Heap *heap, lua_State *thread) {
    if (thread->stack == NULL) return 0;
    if (thread->resumer != NULL) mark_object(heap, &thread_of(thread->resumer)->header);
    for (Upvalue *open = thread->open_upvalues; open != NULL; open = open->next_open) mark_object(heap, &open->header);
    // What lies above the top may be about to be freed, and a later frame may take in those slots unwritten.
    for (Value *slot = thread->top, *end = thread->stack + stack_size(thread); slot < end; slot++) value_set_nil(slot);
    return WORK_PER_THREAD + mark_values(heap, thread->stack, (size_t)(thread->top - thread->stack));
}

// Blackens `object`, marks what it refers to, and returns the work done.
ALWAYS_INLINE size_t scan(Vm *vm, Object *object) {
    Heap *heap = &vm->heap;
    object->color = COLOR_BLACK;
    if (LIKELY(object->tag == TAG_TABLE)) return scan_table(vm, (Table *)object);
    switch (object->tag) {
    case TAG_LUA_CLOSURE: {
        LuaClosure *closure = (LuaClosure *)object;
        mark_object(heap, &closure->prototype->header);
        for (uint32_t index = 0; index < object->extra; index++) MARK_OPTIONAL(heap, closure->upvalues[index]);
        return object->extra;
    }
    case TAG_UPVALUE: return mark_values(heap, ((Upvalue *)object)->location, 1);
    case TAG_C_CLOSURE: return mark_values(heap, ((CClosure *)object)->upvalues, object->extra);
    case TAG_USERDATA: {
        Userdata *userdata = (Userdata *)object;
        heap->marked_bytes += userdata->size;
        MARK_OPTIONAL(heap, userdata->metatable);
        return mark_values(heap, userdata->values, userdata->value_count);
    }
    case TAG_THREAD: return scan_thread(heap, &((Thread *)object)->state);
    case TAG_PROTOTYPE: return scan_prototype(vm, (Prototype *)object);
    case TAG_SHAPE:
        MARK_OPTIONAL(heap, ((Shape *)object)->parent);
        mark_object(heap, &((Shape *)object)->list->header);
        return 2;
    case TAG_KEY_LIST: {
        KeyList *list = (KeyList *)object;
        for (uint32_t index = 0; index < list->count; index++) mark_object(heap, &list->keys[index]->header);
        return list->count;
    }
    default: UNREACHABLE();
    }
}

static void count_work(Heap *heap, size_t work) {
    heap->work_done += work;
    heap->marked_bytes += work * sizeof(Value);
}

ALWAYS_INLINE void prefetch_slots(const Object *object) {
    enum { SLOTS_PER_CACHE_LINE = 4 };
    if (object->tag != TAG_TABLE) return;
    const Table *table = (const Table *)object;
    __builtin_prefetch(table->fields);
    __builtin_prefetch(table->fields + SLOTS_PER_CACHE_LINE);
    if (table->array != NULL) __builtin_prefetch(table->array);
}

// Marking mostly waits for memory. Objects are taken a few at a time, so that those waits overlap.
size_t mark_some(Vm *vm, size_t work) {
    enum { BATCH = 8 };
    ObjectList *gray = &vm->heap.gray;
    size_t done = 0;
    while (gray->count > 0 && done < work) {
        Object *batch[BATCH];
        size_t count = 0, next = 0;
        for (; count < BATCH && gray->count > 0; count++) prefetch_slots(batch[count] = gray->items[--gray->count]);
        while (next < count && done < work) done += WORK_PER_OBJECT + scan(vm, batch[next++]);
        while (count > next) mark_defer(&vm->heap, gray, batch[--count]);
    }
    count_work(&vm->heap, done);
    return done;
}

static void scan_if_gray(Object *object, size_t bytes, void *context) {
    (void)bytes;
    if (object->color != COLOR_GRAY) return;
    scan(context, object);
    mark_some(context, SIZE_MAX);
}

void mark_drain(Vm *vm) {
    mark_some(vm, SIZE_MAX);
    while (vm->heap.gray_overflowed) {
        vm->heap.gray_overflowed = false;
        heap_for_each_object(vm, scan_if_gray, vm);
    }
}

static void mark_roots(Vm *vm) {
    Heap *heap = &vm->heap;
    mark_value(heap, &vm->registry);
    mark_object(heap, &vm->empty_shape->header);
    mark_object(heap, &vm->hash_shape->header);
    mark_object(heap, &vm->memory_message->header);
    mark_object(heap, &vm->handler_error_message->header);
    if (vm->newest_shape != NULL) mark_object(heap, vm->newest_shape);
    MARK_OPTIONAL(heap, vm->newest_parent);
    for (int type = 0; type < LUA_NUMTYPES; type++) {
        MARK_OPTIONAL(heap, vm->type_metatables[type]);
        mark_object(heap, &vm->type_names[type]->header);
    }
    for (int name = 0; name < METAMETHOD_COUNT; name++) mark_object(heap, &vm->metamethod_keys[name]->header);
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) MARK_OPTIONAL(heap, vm->byte_strings[byte]);
    for (int slot = 0; slot < LIBRARY_SLOT_COUNT; slot++) MARK_OPTIONAL(heap, vm->library_data[slot]);
    // A host may run a thread that it has not stored anywhere.
    mark_object(heap, &thread_of(vm->running)->header);
    count_work(heap, scan_thread(heap, vm_main_thread(vm)));
}

// Between collections, threads take no barrier. One that has not been reached may still have written to an open upvalue
// that is old.
static void rescan_old_threads(Vm *vm) {
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (object_is_black(&thread->header)) scan_thread(&vm->heap, &thread->state);
        if (!object_is_white(&thread->header)) continue;
        for (Upvalue *open = thread->state.open_upvalues; open != NULL; open = open->next_open) {
            if (!object_is_white(&open->header)) mark_value(&vm->heap, open->location);
        }
    }
}

// Moves the objects of `from`, which are gray, to `to`.
static void take_over(Heap *heap, ObjectList *to, ObjectList *from) {
    if (to->count < from->count) {
        ObjectList shorter = *to;
        *to = *from;
        *from = shorter;
    }
    while (from->count > 0) mark_defer(heap, to, from->items[--from->count]);
}

bool mark_in_slices(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    for (uint64_t start = heap->work_done;;) {
        uint64_t done = heap->work_done - start;
        if (heap->gray.count == 0 && !large_tables_are_waiting(heap) && !finalizers_wait_for_marking(heap) &&
            !finalizers_are_being_queued(heap))
            return true;
        if (done >= work) return false;
        if (heap->gray.count > 0) {
            mark_some(vm, work - done);
        } else if (large_tables_are_waiting(heap)) {
            count_work(heap, large_tables_scan_slice(vm));
        } else if (finalizers_wait_for_marking(heap)) {
            finalizers_mark_slice(heap);
        } else {
            finalizers_queue_slice(heap);
        }
    }
}

static void mark_atomically(Vm *vm) {
    Heap *heap = &vm->heap;
    heap->is_atomic = true;
    take_over(heap, &heap->gray, &heap->gray_again);
    take_over(heap, &heap->gray, &heap->deferred_weak);
    weak_entries_check_modes(vm);
    mark_drain(vm);
    ephemerons_mark(vm);
}

// An object that lives on only to be finalized leaves weak values now, but stays as a weak key until it is freed.
static void settle_what_is_reachable(Vm *vm) {
    mark_atomically(vm);
    weak_clear_values(vm, 0);
}

static void end_marking(Vm *vm) {
    Heap *heap = &vm->heap;
    finalizers_end_queuing(heap);
    weak_clear_keys(vm);
    index_cache_clear(vm);
    memset(vm->site_probes, 0, sizeof vm->site_probes);
    memset(vm->c_strings, 0, sizeof vm->c_strings);
    heap->is_atomic = false;
    heap->watches_threads = false;
    heap->white ^= COLOR_WHITES;
}

// The first `cleared_count` of the listed weak tables have had their values cleared.
static void finish_queuing_and_end(Vm *vm, size_t cleared_count) {
    Heap *heap = &vm->heap;
    heap->is_atomic = true;
    while (finalizers_are_being_queued(heap)) {
        finalizers_queue_slice(heap);
        mark_drain(vm);
    }
    if (finalizers_have_queued(heap)) {
        mark_atomically(vm);
        weak_clear_values(vm, cleared_count);
    }
    end_marking(vm);
}

void mark_begin(Vm *vm) {
    Heap *heap = &vm->heap;
    heap->mark_round = 0;
    heap->vacant_bytes = 0;
    finalizers_begin_marking(heap);
    mark_roots(vm);
}

void mark_all(Vm *vm, bool is_minor) {
    mark_begin(vm);
    while (finalizers_wait_for_marking(&vm->heap)) finalizers_mark_slice(&vm->heap);
    if (is_minor) rescan_old_threads(vm);
    settle_what_is_reachable(vm);
    finalizers_begin_queuing(&vm->heap, is_minor);
    finish_queuing_and_end(vm, vm->heap.weak_tables.count);
}

// The objects to finalize, and all that they hold, may be too many for one step. They are unreachable, so the program
// can run meanwhile, and a second atomic phase follows. Returns true if marking has ended.
static bool run_atomic_phase(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    settle_what_is_reachable(vm);
    if (heap->finalizers.stage == QUEUE_DONE) {
        end_marking(vm);
        return true;
    }
    size_t cleared_count = heap->weak_tables.count;
    finalizers_begin_queuing(heap, false);
    heap->is_atomic = false;
    if (mark_in_slices(vm, work) || weak_keys_expose_garbage(vm)) {
        mark_in_slices(vm, SIZE_MAX);
        finish_queuing_and_end(vm, cleared_count);
        return true;
    }
    while (heap->weak_tables.count > 0)
        mark_defer(heap, &heap->deferred_weak, heap->weak_tables.items[--heap->weak_tables.count]);
    heap->mark_round = WEAK_ROUNDS;
    return false;
}

bool mark_step(Vm *vm, size_t work) {
    Heap *heap = &vm->heap;
    for (uint32_t round = PATIENT_ROUNDS; round < heap->mark_round && work <= SIZE_MAX / 2; round++) work *= 2;
    if (!mark_in_slices(vm, work)) return false;
    do {
        if (heap->mark_round++ < WEAK_ROUNDS) take_over(heap, &heap->gray, &heap->deferred_weak);
        take_over(heap, &heap->gray, &heap->gray_again);
        mark_roots(vm);
        if (!mark_in_slices(vm, work)) return false;
    } while (heap->mark_round < WEAK_ROUNDS && heap->deferred_weak.count > 0);
    return run_atomic_phase(vm, work);
}

void mark_abandon(Vm *vm) {
    Heap *heap = &vm->heap;
    finalizers_end_queuing(heap);
    heap->gray.count = 0;
    heap->gray_again.count = 0;
    heap->large_tables.count = 0;
    heap->deferred_weak.count = 0;
    heap->weak_entries.count = 0;
    heap->table_scan.table = NULL;
    heap->gray_overflowed = false;
    heap->watches_threads = false;
}

void mark_shrink_lists(Heap *heap) {
    object_list_shrink(heap, &heap->gray, 0);
    object_list_shrink(heap, &heap->gray_again, 0);
    object_list_shrink(heap, &heap->large_tables, 0);
    object_list_shrink(heap, &heap->deferred_weak, 0);
    object_list_shrink(heap, &heap->weak_tables, 0);
    weak_entries_destroy(heap);
}

void mark_destroy_lists(Heap *heap) {
    object_list_destroy(heap, &heap->gray);
    object_list_destroy(heap, &heap->gray_again);
    object_list_destroy(heap, &heap->large_tables);
    object_list_destroy(heap, &heap->deferred_weak);
    object_list_destroy(heap, &heap->weak_tables);
    weak_entries_destroy(heap);
}
