// Marking. See mark.h.
//
// Stacks have no barriers, so every thread that has been reached is scanned again when marking ends.
#include "vm/heap/mark.h"

#include "vm/heap/ephemerons.h"
#include "vm/heap/finalizer.h"
#include "vm/heap/pages.h"
#include "vm/heap/weak.h"
#include "vm/object/function.h"
#include "vm/object/index_cache.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

#include <string.h>

// Takes a pointer to any kind of object, or NULL.
#define MARK_OPTIONAL(heap, pointer)                                  \
    do {                                                              \
        if ((pointer) != NULL) mark_object(heap, &(pointer)->header); \
    } while (0)

void barrier_rescan(Vm *vm, Object *owner) {
    if (vm->heap.phase == PHASE_SWEEP) {
        owner->color = vm->heap.white; // as the sweep was about to do
    } else {
        mark_defer(&vm->heap, &vm->heap.gray_again, owner);
    }
}

void barrier_mark(Vm *vm, Object *owner, Object *target) {
    if (vm->heap.phase == PHASE_SWEEP) {
        owner->color = vm->heap.white;
    } else {
        mark_object(&vm->heap, target);
    }
}

ALWAYS_INLINE size_t mark_values(Heap *heap, const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++) mark_value(heap, &values[index]);
    return count;
}

ALWAYS_INLINE size_t scan_table(Vm *vm, Table *table) {
    Heap *heap = &vm->heap;
    mark_object(heap, &table->shape->header);
    if (table->metatable != NULL) {
        mark_object(heap, &table->metatable->header);
        if (UNLIKELY(table->metatable->shape->metamethods >> META_MODE & 1) && weak_scan_table(vm, table))
            return table->array_capacity + (size_t)table->field_capacity;
    }
    size_t work = mark_values(heap, table->array, table->array_capacity);
    if (!table_is_hash(vm, table)) return work + mark_values(heap, table->fields, table->shape->count);
    for (Node *node = table->nodes, *end = node + table->node_mask + 1; node < end; node++) {
        if (value_is_nil(&node->value)) {
            node_forget_key(node);
            continue;
        }
        if (tag_is_object(node->value.key_tag)) mark_object(heap, node->key.object);
        mark_value(heap, &node->value);
    }
    return work + 2 * ((size_t)table->node_mask + 1);
}

static void mark_reference(Object *object, void *heap) {
    mark_object(heap, object);
}

static size_t scan_prototype(Vm *vm, const Prototype *prototype) {
    Heap *heap = &vm->heap;
    MARK_OPTIONAL(heap, prototype->source);
    MARK_OPTIONAL(heap, prototype->name);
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
    if (heap->is_atomic) {
        // What lies above the top is about to be freed, and a later frame may take in those slots unwritten.
        for (Value *slot = thread->top, *end = thread->stack + stack_size(thread); slot < end; slot++)
            value_set_nil(slot);
    }
    return mark_values(heap, thread->stack, (size_t)(thread->top - thread->stack));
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

bool mark_some(Vm *vm, size_t work) {
    enum { WORK_PER_OBJECT = 2 };
    ObjectList *gray = &vm->heap.gray;
    size_t done = 0;
    while (gray->count > 0 && done < work) done += WORK_PER_OBJECT + scan(vm, gray->items[--gray->count]);
    vm->heap.marked_bytes += done * sizeof(Value);
    return gray->count == 0;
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

void mark_roots(Vm *vm) {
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
    finalizers_mark_pending(heap);
    // A host may run a thread that it has not stored anywhere.
    mark_object(heap, &thread_of(vm->running)->header);
    scan_thread(heap, vm_main_thread(vm));
}

// A thread that has not been reached may still have written to an open upvalue that has.
static void rescan_threads(Vm *vm) {
    for (Thread *thread = vm->threads; thread != NULL; thread = thread->state.next_thread) {
        if (object_is_black(&thread->header)) scan_thread(&vm->heap, &thread->state);
        if (!object_is_white(&thread->header)) continue;
        for (Upvalue *open = thread->state.open_upvalues; open != NULL; open = open->next_open) {
            if (!object_is_white(&open->header)) mark_value(&vm->heap, open->location);
        }
    }
}

// Closes the upvalues of dead threads now, so that the sweep may free things in any order.
static void remove_dead_threads(Vm *vm) {
    for (Thread **link = &vm->threads; *link != NULL;) {
        lua_State *thread = &(*link)->state;
        if (object_is_white(&(*link)->header)) {
            if (thread_is_active(thread)) vm->out_of_order_switches++; // its fiber is gone
            upvalues_close(thread, thread->stack);
            *link = thread->next_thread;
        } else {
            link = &thread->next_thread;
        }
    }
}

static void rescan_written_objects(Vm *vm) {
    Heap *heap = &vm->heap;
    mark_some(vm, SIZE_MAX);
    ObjectList emptied = heap->gray;
    heap->gray = heap->gray_again;
    heap->gray_again = emptied;
    mark_drain(vm);
}

void mark_finish(Vm *vm, bool is_minor) {
    Heap *heap = &vm->heap;
    heap->is_atomic = true;
    mark_roots(vm);
    rescan_threads(vm);
    rescan_written_objects(vm);
    ephemerons_mark(vm);

    // An object that lives on only to be finalized leaves weak values now, but stays as a weak key until it is freed.
    weak_clear_values(vm, 0);
    size_t cleared_count = heap->weak_tables.count;
    uint64_t lasting_bytes = heap->marked_bytes;
    if (finalizers_separate(heap, is_minor)) {
        // A finalizer that renews itself may keep what it holds for ever.
        finalizers_mark_relisted(heap);
        mark_drain(vm);
        lasting_bytes = heap->marked_bytes;
        finalizers_mark_pending(heap);
        mark_drain(vm);
        ephemerons_mark(vm);
        weak_clear_values(vm, cleared_count);
    }
    heap->queued_bytes = heap->marked_bytes - lasting_bytes;
    weak_clear_keys(vm);
    heap->weak_tables.count = 0;

    remove_dead_threads(vm);
    shapes_remove_dead(vm, is_minor);
    index_cache_clear(vm);
    memset(vm->site_probes, 0, sizeof vm->site_probes);
    memset(vm->c_strings, 0, sizeof vm->c_strings);
    heap->is_atomic = false;
    heap->white ^= COLOR_WHITES;
}
