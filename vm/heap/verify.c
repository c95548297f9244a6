// A check of the heap's invariants. It has its own idea of each object's references, apart from the marker's.
#include "vm/heap/verify.h"

#include "vm/heap/pages.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/object/thread.h"

static void check(bool holds) {
    assert(holds);
    (void)holds;
}

static void check_object(const Object *object) {
    check(object == NULL || object_is_black(object));
}

static void check_values(const Value *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (!value_is_object(&values[index])) continue;
        check(values[index].as.object->tag == values[index].tag);
        check_object(values[index].as.object);
    }
}

static void check_table(const Vm *vm, const Table *table) {
    check_object((const Object *)table->shape);
    check_object((const Object *)table->metatable);
    check(table->length_hint <= table->array_capacity);
    check_values(table->array, table->array_capacity);
    check_values(table->fields, table->shape->count);
    for (uint32_t slot = 0; slot < table->shape->count; slot++)
        check(value_is_nil(&table->fields[slot]) || field_has_node(&table->fields[slot]));
    for (size_t index = 0; table_is_hash(vm, table) && index <= table->node_mask; index++) {
        const Node *node = &table->nodes[index];
        Value key;
        node_read_key(node, &key);
        check_values(&key, 1);
        check_values(&node->value, 1);
        check(value_is_nil(&node->value) || table_find(vm, table, &key) == &node->value);
    }
}

static void check_reference(Object *object, void *context) {
    (void)context;
    check_object(object);
}

static void check_prototype(const Vm *vm, const Prototype *prototype) {
    check_object((const Object *)prototype->source);
    check_object((const Object *)prototype->name);
    check_object((const Object *)prototype->owner);
    for (uint32_t index = 0; prototype->children != NULL && index < prototype->child_count; index++)
        check_object((const Object *)prototype->children[index]);
    if (prototype->code != NULL) vm->upcalls.visit_unmarked_in_code(prototype, check_reference, NULL);
}

static void check_thread(const lua_State *thread) {
    if (thread->stack == NULL) return;
    check(thread->base <= thread->top && thread->top <= thread->stack + stack_size(thread));
    check_values(thread->stack, stack_size(thread));
    if (thread->resumer != NULL) check_object(&thread_of(thread->resumer)->header);
}

static void check_survivor(Object *object, size_t bytes, void *context) {
    (void)bytes;
    check_object(object);
    switch (object->tag) {
    case TAG_TABLE: check_table(context, (Table *)object); break;
    case TAG_PROTOTYPE: check_prototype(context, (Prototype *)object); break;
    case TAG_THREAD: check_thread(&((Thread *)object)->state); break;
    case TAG_UPVALUE: check_values(((Upvalue *)object)->location, 1); break;
    case TAG_C_CLOSURE: check_values(((CClosure *)object)->upvalues, object->extra); break;
    case TAG_USERDATA:
        check_object((Object *)((Userdata *)object)->metatable);
        check_values(((Userdata *)object)->values, ((Userdata *)object)->value_count);
        break;
    case TAG_LUA_CLOSURE:
        check_object((Object *)((LuaClosure *)object)->prototype);
        for (uint32_t index = 0; index < object->extra; index++)
            check_object((Object *)((LuaClosure *)object)->upvalues[index]);
        break;
    case TAG_SHAPE: check_object((Object *)((Shape *)object)->list); break;
    case TAG_KEY_LIST:
        for (uint32_t index = 0; index < ((KeyList *)object)->count; index++)
            check_object((Object *)((KeyList *)object)->keys[index]);
        break;
    default: break;
    }
}

void heap_verify(Vm *vm) {
    check_thread(vm_main_thread(vm));
    heap_for_each_object(vm, check_survivor, vm);
}
