// Indexing and constructors in their general form. See operation.h.
#include "vm/runtime/operation.h"

#include "vm/runtime/error.h"
#include "vm/runtime/inherited.h"
#include "vm/runtime/semantics.h"
#include "vm/runtime/site_cache.h"
#include "vm/runtime/table_layout.h"

static const Value *find_object(const lua_State *L, const OpcodeInfo *info) {
    if (info->b != OPERAND_UPVALUE) return operand_b(L);
    return L->base[-1].as.lua_closure->upvalues[instruction_b(*L->pc)]->location;
}

static const Value *find_key(const lua_State *L, const OpcodeInfo *info, Value *scratch) {
    if (info->c == OPERAND_IN) return operand_c(L);
    if (info->c == OPERAND_IMMEDIATE) {
        value_set_integer(scratch, instruction_j(*L->pc));
    } else {
        value_set_string(scratch, instruction_word(L->pc, WORD_KEY).string);
    }
    return scratch;
}

Step operation_get(lua_State *L) {
    const OpcodeInfo *info = &opcode_info[instruction_opcode(*L->pc)];
    Value scratch;
    const Value *key = find_key(L, info, &scratch);
    const Value *object = find_object(L, info);
    if (info->a == OPERAND_BASE) value_copy(operand_a(L) + 1, object);
    const Value *handler = semantics_index(L, &object, key);
    if (handler != NULL) return call_metamethod(L, handler, object, key, NULL, 0);
    value_copy(operand_a(L), object);
    return operation_next(L);
}

// Adds the instruction's key to a shaped table that lacks it, even for a nil value: a constructor that says
// `self.next = nil` means that the field is coming, and its objects should have one shape before and after.
static bool try_add_field(lua_State *L, Table *table, String *key, const Value *value) {
    Vm *vm = L->vm;
    if (table_is_hash(vm, table) || shape_find(table->shape, key) != NO_SLOT) return false;
    if (metatable_find(vm, table->metatable, META_NEW_INDEX) != NULL) return false;
    Shape *shape = instruction_shape(L->pc, WORD_NEXT_SHAPE);
    if (shape == NULL || shape->parent != table->shape) {
        shape = shape_add_key(L, table->shape, key, KEY_FROM_CODE);
        if (shape == NULL) return false;
        site_cache_shape(L, L->pc, WORD_NEXT_SHAPE, shape, NO_SLOT);
    }
    inherited_note_change(vm, &table->header);
    value_copy(table_add_field(L, table, shape), value);
    return true;
}

Step operation_set(lua_State *L) {
    const OpcodeInfo *info = &opcode_info[instruction_opcode(*L->pc)];
    Value scratch;
    const Value *key = find_key(L, info, &scratch);
    const Value *object = find_object(L, info);
    const Value *value = operand_a(L);
    Value constant;
    if (info->words == WORDS_CONSTANT) {
        constant = (Value){.as = instruction_word(L->pc, 1), .tag = (Tag)instruction_x(*L->pc)};
        value = &constant;
    }
    bool has_cache = info->words == WORDS_KEY_CACHE_CACHE && object->tag == TAG_TABLE;
    if (has_cache && try_add_field(L, object->as.table, key->as.string, value)) return operation_next(L);
    KeyOrigin origin = info->c == OPERAND_IN ? KEY_FROM_DATA : KEY_FROM_CODE;
    const Value *handler = semantics_assign(L, &object, key, value, origin);
    return handler == NULL ? operation_next(L) : call_metamethod(L, handler, object, key, value, 0);
}

static void new_table(lua_State *L, Value *slot) {
    Instruction *pc = L->pc;
    uint32_t item_count = instruction_b(*pc);
    uint32_t key_count = instruction_c(*pc);
    bool learns = item_count == 0 && key_count <= MAX_SHAPE_FIELDS;
    L->top = slot;
    Table *table = table_create(L, slot, item_count, learns ? site_plan_table(L->vm, pc, 0) : key_count);
    if (learns) site_watch_table(L->vm, pc, table);
}

static void new_record(lua_State *L, Value *first, uint32_t count) {
    L->top = first + count;
    uint32_t capacity = site_plan_table(L->vm, L->pc, count);
    Table *table = table_initialize(L->vm, heap_new_object(L, TAG_TABLE, table_bytes(capacity)), capacity);
    table_fill_record(table, instruction_shape(L->pc, 1), first, count);
    value_set_table(first, table);
    site_watch_table(L->vm, L->pc, table);
}

static void new_array(lua_State *L, Value *first, uint32_t count) {
    L->top = first + count;
    Table *table = table_initialize(L->vm, heap_new_object(L, TAG_TABLE, table_bytes(count)), count);
    table_fill_array(table, first, count);
    value_set_table(first, table);
}

static void set_list(lua_State *L, const Value *slot, uint32_t count) {
    if (count > 0) L->top = L->base + (slot - L->base) + 1 + count;
    // The table is a temporary, which debug.setlocal can replace.
    if (slot->tag != TAG_TABLE) error_raise(L, "the table under construction was replaced");
    Table *table = slot->as.table;
    uint64_t before = instruction_word(L->pc, 1).bits;
    uint64_t end = before + (uint64_t)(L->top - slot - 1);
    if (end == 0) return; // `{...}` of nothing, which has no array to point into
    // A long constructor comes here many times, and has not said how long it is. A border at its last item stays
    // the first that `#` tries.
    bool is_long = end > table->array_capacity && count > 0 && before >= UINT16_MAX / 2;
    table_reserve_array(L, table, is_long ? end + end / 2 : end);
    results_move(table->array + before, slot + 1, (int32_t)(end - before), LUA_MULTRET);
    table->length_hint = (uint32_t)end;
    barrier_any(L->vm, &table->header);
}

Step operation_construct(lua_State *L) {
    Instruction word = *L->pc;
    Value *slot = operand_a(L);
    switch (instruction_opcode(word)) {
    case OP_NEW_TABLE: new_table(L, slot); break;
    case OP_NEW_RECORD: new_record(L, slot, instruction_b(word)); break;
    case OP_NEW_ARRAY: new_array(L, slot, instruction_b(word)); break;
    case OP_SET_LIST: set_list(L, slot, instruction_b(word)); break;
    default: lua_closure_instantiate(L, L->base[-1].as.lua_closure->prototype->children[instruction_j(word)], slot);
    }
    return operation_next(L);
}
