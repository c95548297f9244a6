// Writing to tables. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/interpreter/field_access.h"

enum { SHAPED_ATTEMPTS = 4, MAX_CHECKED_FIELDS = 16 };

typedef struct Write {
    uint32_t table;
    uint32_t key;
    uint32_t value;
} Write;

// `keeps_tag` says that the Value at `to` has the right tag already.
static void store(Compiler *c, Write write, Operand to, bool keeps_tag) {
    if (keeps_tag && tag_has_payload(slot_at(c, write.value)->tag)) {
        emit_store(&c->as, to, slot_operand(c, write.value), WORD);
    } else if (!keeps_tag) {
        slot_store(c, to, write.value);
    }
    if (tag_is_object(slot_at(c, write.value)->tag)) emit_barrier(c, slot_register(c, write.table), write.value);
    recent_note_store(c, write.table, write.key, write.value);
}

// Guards that the Value is not nil, as its hint is not. Returns whether it has the tag of what is to be stored.
static bool guard_replaces(Compiler *c, Write write, Operand old, const Value *hint) {
    const RecentAccess *recent = recent_find(c, write.table, write.key);
    if (recent != NULL) return recent->tag == slot_at(c, write.value)->tag;
    bool keeps_tag = c->attempt == 0 && hint->tag == slot_at(c, write.value)->tag;
    guard(c, keeps_tag ? has_tag(old, hint->tag) : opposite(has_tag(old, TAG_NIL)));
    return keeps_tag;
}

static bool call_new_index(Compiler *c, Write write) {
    return compile_metamethod(c, write.table, META_NEW_INDEX, CALLED_TO_DISCARD, write.table, write.key, write.value);
}

// ---- By a search ----

static MACHINE_CALL Value *find_for_store(Vm *vm, Table *table, const Value *key, const Value *value) {
    return index_find_for_store(vm, table, key, value);
}

// The key and the value are copied to just past the frame, where the stack has slack.
static bool set_by_search(Compiler *c, Write write) {
    Operand key = slot_memory(slot_of_register(c, present_prototype(c)->register_count));
    Operand value = offset_by(key, sizeof(Value));
    slot_store(c, key, write.key);
    slot_store(c, value, write.value);
    emit_move(&c->as, SCRATCH, slot_operand(c, write.table));
    CALL_PURE(c, find_for_store, in_register(VM), in_register(SCRATCH), key, value);
    guard_or_give_up(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)), MAX_ATTEMPTS);
    store(c, write, in_memory(SCRATCH, 0), false);
    recent_forget_all(c); // the key may not be in the array
    if (slot_at(c, write.key)->tag == TAG_SHORT_STRING) {
        slots_forget_shapes(c, NULL);
        memos_forget_field(c, NULL);
    } else {
        memos_forget_items(c, TAG_UNKNOWN);
    }
    slots_forget_hints(c);
    return go_on(c);
}

// ---- Fields ----

static bool guard_takes_new_field(Compiler *c, uint32_t slot) {
    if (peek_table(c, slot)->header.flags & FLAG_IN_INDEX_CACHE || !guard_lacks(c, slot, META_NEW_INDEX)) return false;
    guard(c,
          (Test){FIELD(slot_register(c, slot), Object, flags), SHARES_NO_BITS, immediate(FLAG_IN_INDEX_CACHE), BYTE});
    return true;
}

static bool finish_field(Compiler *c, Write write, const String *key) {
    uint32_t memo = memo_of_field(c, write.table, key);
    memos_forget_field(c, key);
    memo_set(c, memo, write.value);
    return go_on(c);
}

static Test compare_budget(Register table, Relation relation, uint32_t count) {
    return (Test){FIELD(table, Table, node_budget), relation, immediate(count), TWO_BYTES};
}

// Whether budget_try_append would only double the budget.
static bool doubles_budget(const Table *table) {
    uint32_t count = table->shape->count;
    for (uint32_t index = 0; index < count; index++) {
        if (value_is_nil(&table->fields[index])) return false;
    }
    return table->array_capacity == 0 && count >= table->node_budget && count <= MAX_CHECKED_FIELDS;
}

static void double_budget(Compiler *c, Register table, uint32_t count) {
    guard(c, compare_budget(table, NOT_ABOVE, count));
    guard(c, (Test){FIELD(table, Table, array_capacity), EQUAL, immediate(0), FOUR_BYTES});
    for (uint32_t index = 0; index < count; index++)
        guard(c, opposite(has_tag(in_memory(SCRATCH, index * (int64_t)sizeof(Value)), TAG_NIL)));
    emit_store(&c->as, FIELD(table, Table, node_budget), immediate(count == 0 ? 1 : 2 * count), TWO_BYTES);
}

static bool add_field(Compiler *c, Write write, const String *key) {
    Vm *vm = c->vm;
    Table *hint = peek_table(c, write.table);
    Shape *shape = hint->shape, *next = shape_find_child(vm, shape, key);
    if (!table_takes_new_value(vm, hint)) return call_new_index(c, write);
    // Only the instructions for a field give a table a place for nil.
    Opcode opcode = instruction_opcode(c->word);
    bool keeps_nil = opcode == OP_SET_FIELD || opcode == OP_SET_UPVALUE_FIELD;
    Tag tag = slot_guard_tag(c, write.value);
    if (next == NULL || next->count > hint->field_capacity || (tag == TAG_NIL && !keeps_nil)) return false;
    bool has_budget = tag == TAG_NIL || next->sure_budget <= hint->node_budget;
    if (barrier_guards(vm, &hint->header) || !(has_budget || doubles_budget(hint)) ||
        !guard_takes_new_field(c, write.table))
        return false;

    Assembler *as = &c->as;
    Register table = slot_register(c, write.table);
    function_keep(c, &next->header);
    guard(c, (Test){FIELD(table, Table, field_capacity), NOT_BELOW, immediate(next->count), TWO_BYTES});
    guard(c, (Test){FIELD(table, Object, color), BELOW, FIELD(VM, Vm, heap.barrier_color), BYTE});
    emit_move(as, SCRATCH, FIELD(table, Table, fields));
    if (!has_budget) {
        double_budget(c, table, shape->count);
    } else if (tag != TAG_NIL) {
        guard(c, compare_budget(table, NOT_BELOW, next->sure_budget));
    }
    emit_store(as, FIELD(table, Table, shape), address_of(next), WORD);
    initialize_field(c, in_memory(SCRATCH, shape->count * (int64_t)sizeof(Value)), write.value);
    slots_forget_shapes(c, shape);
    slot_learn(c, write.table, (Payload){.pointer = next}, 0);
    slots_forget_hints(c);
    return finish_field(c, write, key);
}

// The field is there, and holds nil. If it has lost its node, it must get one without a resize.
static bool refill_field(Compiler *c, Write write, const String *key, const Value *hint) {
    Table *table_hint = peek_table(c, write.table);
    const Shape *shape = table_hint->shape;
    if (!table_takes_new_value(c->vm, table_hint)) return false;
    bool is_nil = slot_guard_tag(c, write.value) == TAG_NIL, has_budget = shape->sure_budget <= table_hint->node_budget;
    if (!(is_nil || has_budget || field_has_node(hint)) || !guard_takes_new_field(c, write.table)) return false;
    Register table = slot_register(c, write.table);
    emit_move(&c->as, SCRATCH, FIELD(table, Table, fields));
    Operand field = in_memory(SCRATCH, (hint - table_hint->fields) * (int64_t)sizeof(Value));
    Operand key_tag = offset_by(field, offsetof(Value, key_tag));
    if (!is_nil && has_budget) {
        guard(c, compare_budget(table, NOT_BELOW, shape->sure_budget));
        emit_store(&c->as, key_tag, immediate(TAG_SHORT_STRING), BYTE);
    } else if (!is_nil) {
        guard(c, (Test){key_tag, NOT_EQUAL, immediate(TAG_NIL), BYTE});
    }
    store(c, write, field, false);
    return finish_field(c, write, key);
}

static bool set_field(Compiler *c, Write write) {
    const String *key = slot_at(c, write.key)->detail.string;
    if (key->header.extra == META_INDEX + 1 || c->attempt > SHAPED_ATTEMPTS) return false;
    const Table *table = peek_table(c, write.table);
    const Value *hint = table_find_string(c->vm, table, key);
    Operand field = in_memory(SCRATCH, 0);
    if (c->attempt == SHAPED_ATTEMPTS) {
        find_string(c, write.table, write.key);
        store(c, write, field, guard_replaces(c, write, field, &nil_value));
        return finish_field(c, write, key);
    }
    if (slot_guard_shape(c, write.table) == c->vm->hash_shape) {
        find_in_hash(c, slot_register(c, write.table), key);
        if (value_is_nil(slot_or_nil(hint))) {
            guard(c, has_tag(field, TAG_NIL));
            return !table_takes_new_value(c->vm, table) && call_new_index(c, write);
        }
    } else if (hint == NULL) {
        return add_field(c, write, key);
    } else if (value_is_nil(hint)) {
        return refill_field(c, write, key, hint);
    } else {
        emit_move(&c->as, SCRATCH, FIELD(slot_register(c, write.table), Table, fields));
        field.value = (hint - table->fields) * (int64_t)sizeof(Value);
    }
    store(c, write, field, guard_replaces(c, write, field, hint));
    return finish_field(c, write, key);
}

// The key is a short string that is not known now.
static bool set_computed_field(Compiler *c, Write write) {
    const Table *table = peek_table(c, write.table);
    const Value *hint = slot_or_nil(table_find_string(c->vm, table, slot_peek(c, write.key).as.string));
    bool calls = value_is_nil(hint) && !table_takes_new_value(c->vm, table);
    if (!calls && (value_is_nil(hint) || c->attempt >= TYPED_ATTEMPTS)) return set_by_search(c, write);
    Operand field = in_memory(SCRATCH, 0);
    if (!calls) guard(c, words_are(slot_use(c, write.key), NOT_EQUAL, address_of(c->vm->metamethod_keys[META_INDEX])));
    find_string(c, write.table, write.key);
    guard(c, calls ? has_tag(field, TAG_NIL) : opposite(has_tag(field, TAG_NIL)));
    if (calls) return call_new_index(c, write);
    store(c, write, field, false);
    memos_forget_field(c, NULL);
    return go_on(c);
}

// ---- Items ----

// `old_tag` is that of the item which has been replaced, or TAG_UNKNOWN.
static bool finish_item(Compiler *c, Write write, Tag old_tag) {
    uint32_t memo = memo_of_item(c, write.table, write.key);
    memos_forget_items(c, old_tag);
    memo_set(c, memo, write.value);
    return go_on(c);
}

static bool set_item(Compiler *c, Write write) {
    const RecentAccess *recent = recent_find(c, write.table, write.key);
    if (recent != NULL) {
        Tag old_tag = recent->tag;
        store(c, write, address_item(c, write.table, write.key), old_tag == slot_at(c, write.value)->tag);
        return finish_item(c, write, old_tag);
    }
    const Table *table = peek_table(c, write.table);
    uint64_t index = slot_peek(c, write.key).as.bits - 1;
    bool is_in_array = index < table->array_capacity;
    // An append finds room most times, even if not this time.
    bool is_append = index == table->array_capacity && c->attempt == 0 && !table_is_hash(c->vm, table);
    if (!is_in_array && !is_append && !table_takes_new_value(c->vm, table) && !table_is_hash(c->vm, table)) {
        guard_past_items(c, write.table, write.key, -1);
        return call_new_index(c, write);
    }
    if (c->attempt == MAX_ATTEMPTS - 1 || !(is_in_array || is_append)) {
        if (c->attempt < MAX_ATTEMPTS - 1) guard_not_item(c, write.table, write.key, -1);
        return set_by_search(c, write);
    }
    bool replaces = is_in_array && !value_is_nil(&table->array[index]);
    // One test of the old value does for that of the metatable, may save storing the tag, and spares most memos.
    bool has_metatable = table->metatable != NULL && !(slot_at(c, write.table)->flags & SLOT_HAS_NO_METATABLE);
    bool tests_old = replaces && (c->attempt == 0 ? table->array[index].tag == slot_at(c, write.value)->tag &&
                                                        (has_metatable || memos_have_items(c))
                                                  : !table_takes_new_value(c->vm, table));
    if (!tests_old && !guard_lacks(c, write.table, META_NEW_INDEX)) {
        if (!replaces) return false;
        tests_old = true;
    }
    Operand item = reach_item(c, write.table, write.key, -1, !replaces || index >= table->length_hint);
    bool keeps_tag = tests_old && guard_replaces(c, write, item, &table->array[index]);
    store(c, write, item, keeps_tag);
    if (!replaces) slots_forget_hints(c);
    return finish_item(c, write, keeps_tag ? slot_at(c, write.value)->tag : TAG_UNKNOWN);
}

bool compile_set(Compiler *c, uint32_t object, uint32_t key, uint32_t value) {
    Write write = {object, key, value};
    slot_likely_tag(c, key);
    if (slot_guard_tag(c, object) != TAG_TABLE) return false;
    Tag key_tag = slot_guard_tag(c, key);
    if (key_tag == TAG_SHORT_STRING)
        return slot_is_constant(c, key) ? set_field(c, write) : set_computed_field(c, write);
    if (key_tag == TAG_FLOAT && peek_table(c, object)->metatable == NULL &&
        convert_to_integer(c, key, SECOND_TEMPORARY)) {
        slot_guard_no_metatable(c, object); // which would be given the float
        return set_item(c, (Write){object, SECOND_TEMPORARY, value});
    }
    return key_tag == TAG_INTEGER ? set_item(c, write) : set_by_search(c, write);
}
