// What each kind of object points at and owns, with names. See heap_walk.h.
//
// Invariant: an object has a strong edge to whatever the collector would mark for it.
#include "vm/observe/heap_walk.h"

#include "vm/bytecode/opcodes.h"
#include "vm/execute/stack.h"
#include "vm/heap/weak.h"
#include "vm/object/frame.h"
#include "vm/object/table.h"

typedef struct EdgeWalk {
    Vm *vm;
    EdgeVisitor visit;
    void *context;
} EdgeWalk;

// `target` is any kind of object, or NULL.
static void emit_internal(const EdgeWalk *walk, const char *label, const void *target) {
    if (target == NULL) return;
    walk->visit(&(HeapEdge){.target = target, .kind = EDGE_INTERNAL, .label = label}, walk->context);
}

static void emit_value(const EdgeWalk *walk, const char *label, const Value *value) {
    if (value_is_object(value)) emit_internal(walk, label, value->as.object);
}

// `label` serves if there is no name.
static void emit_variable(const EdgeWalk *walk, const String *name, const char *label, const Value *value) {
    if (name == NULL) {
        emit_value(walk, label, value);
    } else if (value_is_object(value)) {
        walk->visit(&(HeapEdge){.target = value->as.object, .kind = EDGE_VARIABLE, .name = &name->header},
                    walk->context);
    }
}

// Strings are values, which no weak table lets go of.
static bool can_be_weak(const Value *value) {
    return value_is_object(value) && !value_is_string(value);
}

static EdgeKey describe_key(const Value *key) {
    if (value_is_object(key)) return (EdgeKey){KEY_CELL, .cell = key->as.object};
    switch (key->tag) {
    case TAG_INTEGER: return (EdgeKey){KEY_INTEGER, .integer = key->as.integer};
    case TAG_FLOAT: return (EdgeKey){KEY_FLOAT, .number = key->as.number};
    case TAG_FALSE:
    case TAG_TRUE: return (EdgeKey){KEY_BOOLEAN, .integer = key->tag == TAG_TRUE};
    default: return (EdgeKey){KEY_POINTER, .integer = key->as.integer};
    }
}

static void emit_entry(const EdgeWalk *walk, unsigned weakness, const Value *key, const Value *value) {
    if (!value_is_object(value)) return;
    HeapEdge edge = {.target = value->as.object, .is_weak = (weakness & WEAK_VALUES) && can_be_weak(value)};
    if ((weakness & WEAK_KEYS) && can_be_weak(key) && !edge.is_weak) {
        edge.is_weak = true;
        edge.condition = key->as.object;
    }
    if (value_is_string(key)) {
        edge.kind = EDGE_FIELD;
        edge.name = key->as.object;
    } else {
        edge.kind = EDGE_ENTRY;
        edge.key = describe_key(key);
    }
    walk->visit(&edge, walk->context);
}

static void emit_node(const EdgeWalk *walk, unsigned weakness, const Value *key, const Value *value) {
    emit_entry(walk, weakness, key, value);
    if (!value_is_object(key)) return;
    bool is_weak = (weakness & WEAK_KEYS) && can_be_weak(key);
    HeapEdge edge = {.target = key->as.object, .kind = EDGE_INTERNAL, .is_weak = is_weak, .label = "(key)"};
    if ((weakness & WEAK_VALUES) && can_be_weak(value) && value_is_string(key)) edge.condition = value->as.object;
    walk->visit(&edge, walk->context);
}

void heap_walk_node(unsigned weakness, const Value *key, const Value *value, EdgeVisitor visit, void *context) {
    emit_node(&(EdgeWalk){NULL, visit, context}, weakness, key, value);
}

static void walk_table(const EdgeWalk *walk, const Table *table) {
    unsigned weakness = table_weakness(walk->vm, table);
    bool holds_keys = table_is_hash(walk->vm, table); // else its shape does
    Value entry[2];
    for (uint32_t position = 0; (position = table_next(walk->vm, table, position, entry)) != 0;) {
        (holds_keys ? emit_node : emit_entry)(walk, weakness, &entry[0], &entry[1]);
    }
    emit_internal(walk, "(metatable)", table->metatable);
    if (table->shape->count > 0) emit_internal(walk, "(shape)", table->shape);
}

static void walk_shape(const EdgeWalk *walk, const Shape *shape) {
    emit_internal(walk, "(parent)", shape->parent);
    emit_internal(walk, "(key list)", shape->list);
}

static void walk_key_list(const EdgeWalk *walk, const KeyList *list) {
    for (uint32_t index = 0; index < list->count; index++) emit_internal(walk, "(key)", list->keys[index]);
}

static void walk_lua_closure(const EdgeWalk *walk, const LuaClosure *closure) {
    for (uint32_t index = 0; index < closure->header.extra; index++) {
        const Upvalue *upvalue = closure->upvalues[index];
        if (upvalue == NULL) continue;
        emit_variable(walk, closure->prototype->upvalues[index].name, "(upvalue)", upvalue->location);
        emit_internal(walk, "(upvalue cell)", upvalue);
    }
    emit_internal(walk, "(code)", closure->prototype);
}

static void walk_c_closure(const EdgeWalk *walk, const CClosure *closure) {
    for (uint32_t index = 0; index < closure->header.extra; index++) {
        emit_value(walk, "(upvalue)", &closure->upvalues[index]);
    }
}

static void walk_userdata(const EdgeWalk *walk, const Userdata *userdata) {
    for (uint32_t index = 0; index < userdata->value_count; index++) {
        emit_value(walk, "(user value)", &userdata->values[index]);
    }
    emit_internal(walk, "(metatable)", userdata->metatable);
}

// Returns the instruction's length.
static uint32_t walk_constants(const EdgeWalk *walk, const Instruction *pc) {
    for (int index = 1; index <= instruction_object_count(*pc); index++) {
        const Object *object = instruction_word(pc, index).object;
        if (object != NULL) emit_internal(walk, object->tag == TAG_SHAPE ? "(shape)" : "(constant)", object);
    }
    return instruction_length(*pc);
}

// A position counts through the words of the code, the inner functions, the upvalues and the locals.
bool heap_walk_code_piece(const HeapCell *code, uint64_t *position, uint32_t count, EdgeVisitor visit, void *context) {
    const Prototype *prototype = (const Prototype *)code;
    const EdgeWalk *walk = &(EdgeWalk){NULL, visit, context};
    uint64_t children = prototype->code != NULL ? prototype->code_length : 0;
    uint64_t upvalues = children + (prototype->children != NULL ? prototype->child_count : 0);
    uint64_t locals = upvalues + (prototype->upvalues != NULL ? prototype->upvalue_count : 0);
    uint64_t end = locals + (prototype->locals != NULL ? prototype->local_count : 0);
    uint64_t at = *position;
    if (at == 0) {
        emit_internal(walk, "(name)", prototype->name);
        emit_internal(walk, "(name)", prototype->owner);
        emit_internal(walk, "(chunk name)", prototype->source);
    }
    while (at < end && at - *position < count) {
        if (at < children) {
            at += walk_constants(walk, prototype->code + at);
        } else if (at < upvalues) {
            emit_internal(walk, "(inner function)", prototype->children[at++ - children]);
        } else if (at < locals) {
            emit_internal(walk, "(name)", prototype->upvalues[at++ - upvalues].name);
        } else {
            emit_internal(walk, "(name)", prototype->locals[at++ - locals].name);
        }
    }
    *position = at;
    return at >= end;
}

// Emits the named locals of a Lua frame, and returns the first slot after them.
static const Value *walk_locals(const EdgeWalk *walk, const Frame *frame) {
    const Prototype *prototype = frame_prototype(frame);
    uint32_t offset = frame_offset(frame);
    const Value *slot = frame->base;
    for (uint32_t index = 0; index < prototype->local_count && slot < frame->limit; index++) {
        const LocalInfo *local = &prototype->locals[index];
        if (local->start_offset <= offset && offset < local->end_offset) {
            emit_variable(walk, local->name, "(local)", slot++);
        }
    }
    return slot;
}

static void walk_thread(const EdgeWalk *walk, const lua_State *thread) {
    if (thread->stack == NULL) return;
    if (thread->resumer != NULL) emit_internal(walk, "(resumer)", thread_of(thread->resumer));
    Frame frame = frame_top(thread);
    do {
        const Value *slot = frame_is_lua(&frame) ? walk_locals(walk, &frame) : frame.base;
        for (; slot < frame.limit; slot++) emit_value(walk, "(stack slot)", slot);
        emit_value(walk, "(running function)", frame_function(&frame));
        for (slot = frame_origin(frame.base) + 1; slot < frame_function(&frame); slot++) emit_value(walk, "...", slot);
    } while (frame_step_out(&frame));
    for (const Upvalue *upvalue = thread->open_upvalues; upvalue != NULL; upvalue = upvalue->next_open) {
        emit_internal(walk, "(upvalue cell)", upvalue);
    }
}

void heap_walk_edges(lua_State *L, const HeapCell *cell, EdgeVisitor visit, void *context) {
    EdgeWalk walk = {L->vm, visit, context};
    switch (cell->tag) {
    case TAG_TABLE: walk_table(&walk, (const Table *)cell); break;
    case TAG_LUA_CLOSURE: walk_lua_closure(&walk, (const LuaClosure *)cell); break;
    case TAG_C_CLOSURE: walk_c_closure(&walk, (const CClosure *)cell); break;
    case TAG_USERDATA: walk_userdata(&walk, (const Userdata *)cell); break;
    case TAG_THREAD: walk_thread(&walk, &((const Thread *)cell)->state); break;
    case TAG_PROTOTYPE: heap_walk_code_piece(cell, &(uint64_t){0}, UINT32_MAX, visit, context); break;
    case TAG_SHAPE: walk_shape(&walk, (const Shape *)cell); break;
    case TAG_KEY_LIST: walk_key_list(&walk, (const KeyList *)cell); break;
    default: break;
    }
}

void heap_walk_roots(lua_State *L, EdgeVisitor visit, void *context) {
    Vm *vm = L->vm;
    EdgeWalk walk = {vm, visit, context};
    if (vm->registry.tag == TAG_TABLE) {
        emit_value(&walk, "_G", slot_or_nil(table_find_integer(vm, vm->registry.as.table, LUA_RIDX_GLOBALS)));
    }
    emit_value(&walk, "registry", &vm->registry);
    emit_internal(&walk, "main thread", &vm->main_thread);
    // A host may call in on a coroutine that it has anchored nowhere.
    if (L != vm_main_thread(vm) && L != vm->running) emit_internal(&walk, "running coroutine", thread_of(L));
    for (lua_State *thread = vm->running; thread != NULL; thread = thread->resumer) {
        if (thread != vm_main_thread(vm)) emit_internal(&walk, "running coroutine", thread_of(thread));
    }
}

void heap_walk_internal_roots(lua_State *L, EdgeVisitor visit, void *context) {
    Vm *vm = L->vm;
    EdgeWalk walk = {vm, visit, context};
    for (int type = 0; type < LUA_NUMTYPES; type++) {
        emit_internal(&walk, "(metatable of a type)", vm->type_metatables[type]);
        emit_internal(&walk, "(constant)", vm->type_names[type]);
    }
    for (int name = 0; name < METAMETHOD_COUNT; name++) emit_internal(&walk, "(constant)", vm->metamethod_keys[name]);
    for (int byte = 0; byte <= UINT8_MAX; byte++) emit_internal(&walk, "(constant)", vm->byte_strings[byte]);
    emit_internal(&walk, "(constant)", vm->memory_message);
    emit_internal(&walk, "(constant)", vm->handler_error_message);
    emit_internal(&walk, "(shape)", vm->empty_shape);
    emit_internal(&walk, "(shape)", vm->hash_shape);
    emit_internal(&walk, "(shape)", vm->newest_shape);
    emit_internal(&walk, "(shape)", vm->newest_parent);
    for (int slot = 0; slot < LIBRARY_SLOT_COUNT; slot++)
        emit_internal(&walk, "(library data)", vm->library_data[slot]);
}
