// Indexing and constructors in their general form. See operation.h.
#include "vm/interpreter/operation.h"

#include "vm/bytecode/opcodes.h"
#include "vm/execute/error.h"
#include "vm/execute/semantics.h"
#include "vm/interpreter/field_access.h"
#include "vm/interpreter/site_cache.h"
#include "vm/object/table_layout.h"

// A metamethod in the object's own metatable is the usual reason to be here.
ALWAYS_INLINE const Value *find_own_function(const Vm *vm, const Value *object, Metamethod name) {
    const Value *handler = value_find_metamethod(vm, object, name);
    return handler != NULL && value_is_function(handler) ? handler : NULL;
}

// The interpreter has already seen that the object lacks the key.
ALWAYS_INLINE Step get(lua_State *L, const Value *object, const Value *key) {
    L->top = frame_end(L->base);
    const Value *handler = find_own_function(L->vm, object, META_INDEX);
    if (handler == NULL) handler = semantics_index(L, &object, key);
    if (handler != NULL) return call_metamethod(L, handler, object, key, NULL, FINISH_BY_STORING, 0);
    value_copy(operand_a(L), object);
    return operation_next(L);
}

ALWAYS_INLINE Value inline_key(const lua_State *L) {
    return (Value){.as = instruction_word(L->pc, WORD_KEY), .tag = TAG_SHORT_STRING};
}

Step operation_get(lua_State *L, const Value *object, const Value *key) {
    return get(L, object, key);
}

Step operation_get_field(lua_State *L, const Value *object) {
    Value key = inline_key(L);
    return get(L, object, &key);
}

// Adds the instruction's key to a shaped table that lacks it, even for a nil value: a constructor that says
// `self.next = nil` means that the field is coming, and its objects should have one shape before and after.
static bool try_add_field(lua_State *L, Table *table, String *key, const Value *value) {
    Vm *vm = L->vm;
    if (table_is_hash(vm, table) || shape_find(table->shape, key) != NO_SLOT) return false;
    if (!table_takes_new_value(vm, table)) return false;
    Shape *shape = instruction_shape(L->pc, WORD_NEXT_SHAPE);
    if (shape == NULL || shape->parent != table->shape) {
        shape = shape_add_key(L, table->shape, key, KEY_FROM_CODE);
        if (shape == NULL) return false;
        site_cache_shape(L, L->pc, WORD_NEXT_SHAPE, shape, NO_SLOT);
    }
    if (!value_is_nil(value) && !budget_try_add(table, key)) return false;
    index_cache_note_change(vm, &table->header);
    field_initialize(table_add_field(L, table, shape), value);
    barrier_value(vm, &table->header, value);
    return true;
}

ALWAYS_INLINE Step set(lua_State *L, const Value *object, const Value *key, const Value *value, KeyOrigin origin) {
    const Value *handler = semantics_assign(L, &object, key, value, origin);
    if (handler == NULL) return operation_next(L);
    return call_metamethod(L, handler, object, key, value, FINISH_BY_DISCARDING, 0);
}

Step operation_set(lua_State *L, const Value *object, const Value *key, const Value *value) {
    L->top = frame_end(L->base);
    if (object->tag != TAG_TABLE || !table_takes_new_value(L->vm, object->as.table))
        return set(L, object, key, value, KEY_FROM_DATA);
    table_set(L, object->as.table, key, value);
    return operation_next(L);
}

Step operation_set_field(lua_State *L, const Value *object) {
    L->top = frame_end(L->base);
    Value key = inline_key(L);
    bool has_cache = object->tag == TAG_TABLE && instruction_opcode(*L->pc) != OP_SET_GLOBAL;
    if (has_cache && try_add_field(L, object->as.table, key.as.string, operand_a(L))) return operation_next(L);
    return set(L, object, &key, operand_a(L), KEY_FROM_CODE);
}

static void new_table(lua_State *L, Value *slot) {
    Instruction *pc = L->pc;
    uint32_t item_count = instruction_b(*pc);
    uint32_t key_count = instruction_c(*pc);
    L->top = slot;
    if (item_count > 0 || key_count > MAX_SHAPE_FIELDS) {
        table_create(L, slot, item_count, key_count);
        return;
    }
    site_note_table(L->vm, pc, table_create_inline(L, slot, site_plan_table(L->vm, pc, 0), key_count));
}

static void new_large_table(lua_State *L, Value *slot) {
    uint64_t counts = instruction_word(L->pc, 1).bits;
    L->top = slot;
    table_create(L, slot, (uint32_t)(counts >> 32), (uint32_t)counts);
}

static void new_record(lua_State *L, Value *first, uint32_t count) {
    L->top = first + count;
    uint32_t capacity = site_plan_table(L->vm, L->pc, count);
    Table *table = table_initialize(L->vm, heap_new_object(L, TAG_TABLE, table_bytes(capacity)), capacity);
    table_fill_record(table, instruction_shape(L->pc, 1), first, count);
    value_set_table(first, table);
    site_note_table(L->vm, L->pc, table);
}

static void new_array(lua_State *L, Value *first, uint32_t count) {
    L->top = first + count;
    Table *table = table_initialize(L->vm, heap_new_object(L, TAG_TABLE, table_bytes(count)), count);
    table_fill_array(table, first, count);
    value_set_table(first, table);
}

// The table is a temporary, which debug.setlocal can replace.
static Table *table_under_construction(lua_State *L, const Value *slot) {
    if (slot->tag != TAG_TABLE) error_raise(L, "the table under construction was replaced");
    return slot->as.table;
}

static void init_field(lua_State *L, const Value *slot, const Value *value) {
    L->top = frame_end(L->base);
    String *key = instruction_word(instruction_constant_holder(L->pc), WORD_KEY).string;
    table_set_string(L, table_under_construction(L, slot), key, value, KEY_FROM_DATA);
}

static void set_list(lua_State *L, Value *slot, uint32_t count) {
    if (count > 0) L->top = slot + 1 + count;
    Table *table = table_under_construction(L, slot);
    uint64_t before = instruction_word(L->pc, 1).bits;
    uint64_t end = before + (uint64_t)(L->top - slot - 1);
    if (end == 0) return; // `{...}` of nothing, which has no array to point into
    // A stored chunk may have given NEW_TABLE too low a count. Growing by half keeps its many closed lists linear.
    table_reserve_array(L, table, count > 0 && end > table->array_capacity ? end + end / 2 : end);
    results_move(table->array + before, slot + 1, (int32_t)(end - before), LUA_MULTRET);
    table->length_hint = (uint32_t)end;
    barrier_items(L->vm, table, before, end - before);
}

Step operation_construct(lua_State *L) {
    Instruction word = *L->pc;
    Value *slot = operand_a(L);
    switch (instruction_opcode(word)) {
    case OP_NEW_TABLE: new_table(L, slot); break;
    case OP_NEW_LARGE_TABLE: new_large_table(L, slot); break;
    case OP_NEW_RECORD: new_record(L, slot, instruction_b(word)); break;
    case OP_NEW_ARRAY: new_array(L, slot, instruction_b(word)); break;
    case OP_INIT_FIELD:
    case OP_INIT_FIELD_AGAIN: init_field(L, register_at(L->base, instruction_b(word)), slot); break;
    case OP_INIT_FIELD_CONSTANT:
    case OP_INIT_FIELD_CONSTANT_AGAIN:
        init_field(L, slot, &(Value){.as.integer = instruction_b(word), .tag = (Tag)instruction_x(word)});
        break;
    case OP_INIT_FIELD_BOTH_AGAIN: {
        const Instruction *holder = L->pc - instruction_b(word);
        init_field(L, slot, &(Value){.as = instruction_word(holder, 1), .tag = (Tag)instruction_x(*holder)});
        break;
    }
    case OP_SET_LIST: set_list(L, slot, instruction_b(word)); break;
    default: UNREACHABLE();
    }
    return operation_next(L);
}
