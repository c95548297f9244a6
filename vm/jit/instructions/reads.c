// Reading tables, and `#`. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/interpreter/field_access.h"
#include "vm/jit/routines.h"

// After these many, a field is looked up whatever the table's shape.
enum { SHAPED_ATTEMPTS = 4, MAX_FOLLOWED_TABLES = 3 };

typedef struct Read {
    uint32_t object;
    uint32_t key;
    uint32_t memo;
    uint32_t depth; // how many `__index` tables have been followed to get to the object
} Read;

// A method's object goes after it, and may be where the method is to go.
static void pass_object(Compiler *c, Read read) {
    if (instruction_opcode(c->word) == OP_GET_METHOD && read.depth == 0) slot_move(c, slot_a(c) + 1, read.object);
}

static bool finish(Compiler *c, Read read, Operand value, Tag tag, Value hint) {
    pass_object(c, read);
    load_value(c, slot_a(c), value, tag, hint);
    memo_set(c, read.memo, slot_a(c));
    return go_on(c);
}

static bool finish_with_nil(Compiler *c, Read read) {
    return finish(c, read, immediate(0), TAG_NIL, nil_value);
}

static bool finish_and_note(Compiler *c, Read read, Operand value, Tag tag, Value hint) {
    RecentAccess *access = recent_begin_read(c, read.object, read.key, tag);
    finish(c, read, value, tag, hint);
    recent_end_read(c, access, slot_a(c));
    return true;
}

// For a value that is not nil in the hint. Without a metatable, nil would do as well.
static bool finish_with_own(Compiler *c, Read read, Operand value, Value hint) {
    Tag tag = guard_value(c, value, hint);
    if (tag == TAG_UNKNOWN && peek_table(c, read.object)->metatable == NULL) {
        slot_guard_no_metatable(c, read.object);
    } else if (tag == TAG_UNKNOWN) {
        guard(c, opposite(has_tag(value, TAG_NIL)));
    }
    return finish_and_note(c, read, value, tag, hint);
}

// Takes the value from a memo or a register, if it is in one.
static bool try_reuse(Compiler *c, Read read) {
    const RecentAccess *recent = recent_find(c, read.object, read.key);
    if (!memo_is_set(c, read.memo) && (recent == NULL || recent->value == NO_REGISTER)) return false;
    pass_object(c, read);
    if (memo_is_set(c, read.memo)) {
        slot_move(c, slot_a(c), read.memo);
    } else {
        recent_reuse(c, recent, slot_a(c));
        memo_set(c, read.memo, slot_a(c));
    }
    return go_on(c);
}

// NOLINTBEGIN(misc-no-recursion): up to MAX_FOLLOWED_TABLES deep

static bool get(Compiler *c, Read read);

// For what the index cache cannot answer: a key that is no string, or a chain that ends in a function.
static bool call_index(Compiler *c, Read read) {
    pass_object(c, read);
    if (read.depth < MAX_FOLLOWED_TABLES && load_metamethod(c, read.object, META_INDEX, TAG_TABLE, TEMPORARY)) {
        c->pinned = 0;
        return get(c, (Read){TEMPORARY, read.key, NO_MEMO, read.depth + 1});
    }
    return compile_metamethod(c, read.object, META_INDEX, CALLED_TO_STORE, read.object, read.key, NO_SECOND);
}

// ---- Fields ----

static void load_metatable(Compiler *c, uint32_t slot) {
    Tag tag = slot_at(c, slot)->tag;
    Operand metatable = tag == TAG_TABLE      ? FIELD(slot_register(c, slot), Table, metatable)
                        : tag == TAG_USERDATA ? FIELD(slot_register(c, slot), Userdata, metatable)
                                              : FIELD(VM, Vm, type_metatables[LUA_TSTRING]);
    emit_move(&c->as, SCRATCH, metatable);
}

// Each place has a cell of its own for the metatable that it met first. Others go to the VM's index cache.
static void find_through_cell(Compiler *c, const String *key) {
    Assembler *as = &c->as;
    IndexCell *cell = compiler_allocate(c, sizeof *cell);
    *cell = (IndexCell){.metatable = EMPTY_INDEX_CELL, .key = key};
    Jump misses = emit_jump_if(as, words_are(near_code(as, &cell->metatable), NOT_EQUAL, in_register(SCRATCH)));
    emit_move(as, SCRATCH, near_code(as, (const void *)&cell->value));
    CodeOffset done = as->at;
    compiler_begin_cold(c);
    jump_land_here(as, misses);
    emit_address(as, SECOND_SCRATCH, near_code(as, cell));
    call_routine(c, ROUTINE_MISS_CELL);
    jump_set_target(as, emit_plain_jump(as), done);
    compiler_end_cold(c);
}

static void find_inherited(Compiler *c, Read read) {
    emit_move(&c->as, SECOND_SCRATCH, slot_operand(c, read.key));
    call_routine(c, ROUTINE_FIND_INHERITED);
}

// The object is known to lack the key.
static bool get_inherited(Compiler *c, Read read) {
    Value object = slot_peek(c, read.object);
    const String *key = slot_peek(c, read.key).as.string;
    Table *metatable = value_metatable(c->vm, &object);
    if (metatable == NULL && object.tag == TAG_TABLE) {
        slot_guard_no_metatable(c, read.object);
        return finish_with_nil(c, read);
    }
    const Value *hint = metatable != NULL ? index_cache_find(c->vm, metatable, key) : NULL;
    if (hint == NULL || (hint == &nil_value && object.tag != TAG_TABLE)) return call_index(c, read);
    load_metatable(c, read.object);
    if (slot_is_constant(c, read.key)) {
        find_through_cell(c, key);
    } else {
        find_inherited(c, read);
    }
    // A cell's slot that has become nil no longer ends the search.
    Operand value = in_memory(SCRATCH, 0);
    if (hint == &nil_value) {
        guard(c, words_are(in_register(SCRATCH), EQUAL, address_of(&nil_value)));
        return finish_with_nil(c, read);
    }
    Tag tag = guard_value(c, value, *hint);
    if (tag == TAG_UNKNOWN) {
        guard(c, opposite(has_tag(value, TAG_NIL)));
        guard(c, opposite(has_tag(value, NOT_IN_TABLES)));
    }
    return finish(c, read, value, tag, *hint);
}

// Takes any table, and any chain of `__index` tables.
static bool get_any_field(Compiler *c, Read read) {
    Value object = slot_peek(c, read.object), key = slot_peek(c, read.key);
    const Value *hint = index_find(c->vm, &object, &key);
    if (hint == NULL) return false;
    Assembler *as = &c->as;
    Operand value = in_memory(SCRATCH, 0);
    slot_register(c, read.object);
    find_string(c, read.object, read.key);
    Jump is_own = emit_jump_if(as, opposite(has_tag(value, TAG_NIL)));
    load_metatable(c, read.object);
    find_inherited(c, read);
    guard(c, opposite(has_tag(value, NOT_IN_TABLES)));
    jump_land_here(as, is_own);
    return finish(c, read, value, TAG_UNKNOWN, *hint);
}

// The object is a table, a string or a userdata.
static bool get_field(Compiler *c, Read read) {
    bool has_constant_key = slot_is_constant(c, read.key);
    const String *key = slot_peek(c, read.key).as.string;
    if (has_constant_key) read.memo = memo_of_field(c, read.object, key);
    if (try_reuse(c, read)) return true;
    if (slot_at(c, read.object)->tag != TAG_TABLE) return get_inherited(c, read);
    if (c->attempt >= (has_constant_key ? SHAPED_ATTEMPTS : TYPED_ATTEMPTS)) return get_any_field(c, read);
    const Table *table = peek_table(c, read.object);
    const Value *hint = table_find_string(c->vm, table, key);
    Operand value = in_memory(SCRATCH, 0);
    if (!has_constant_key) {
        find_string(c, read.object, read.key);
    } else if (slot_guard_shape(c, read.object) == c->vm->hash_shape) {
        find_in_hash(c, slot_register(c, read.object), key);
    } else if (hint != NULL) {
        emit_move(&c->as, SCRATCH, FIELD(slot_register(c, read.object), Table, fields));
        value.value = (hint - table->fields) * (int64_t)sizeof(Value);
    } else {
        return get_inherited(c, read);
    }
    bool takes_nil = c->attempt >= TYPED_ATTEMPTS && table->metatable == NULL;
    if (takes_nil || !value_is_nil(slot_or_nil(hint))) return finish_with_own(c, read, value, *slot_or_nil(hint));
    guard(c, has_tag(value, TAG_NIL));
    return get_inherited(c, read);
}

// ---- Other keys ----

static MACHINE_CALL const Value *find_any(Vm *vm, Table *table, Tag tag, Payload key) {
    return index_find(vm, &(Value){.as.table = table, .tag = TAG_TABLE}, &(Value){.as = key, .tag = tag});
}

static MACHINE_CALL const Value *find_own(Vm *vm, Table *table, Tag tag, Payload key) {
    return table_get(vm, table, &(Value){.as = key, .tag = tag});
}

static bool get_by_search(Compiler *c, Read read) {
    Value key = slot_peek(c, read.key);
    Table *table = peek_table(c, read.object);
    const Value *hint = slot_or_nil(table_find(c->vm, table, &key));
    bool has_index = metatable_find(c->vm, table->metatable, META_INDEX) != NULL, is_absent = value_is_nil(hint);
    emit_move(&c->as, SCRATCH, slot_operand(c, read.object));
    if (tag_has_payload(key.tag)) emit_move(&c->as, SECOND_SCRATCH, slot_operand(c, read.key));
    CALL_PURE(c, has_index && is_absent ? find_own : find_any, in_register(VM), in_register(SCRATCH),
              immediate(key.tag), in_register(SECOND_SCRATCH));
    Operand value = in_memory(SCRATCH, 0);
    if (has_index && is_absent) {
        guard(c, has_tag(value, TAG_NIL));
        return call_index(c, read);
    }
    guard(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)));
    read.memo = NO_MEMO;
    return finish(c, read, value, c->attempt == 0 ? guard_value(c, value, *hint) : TAG_UNKNOWN, *hint);
}

static bool get_item(Compiler *c, Read read) {
    read.memo = memo_of_item(c, read.object, read.key);
    if (try_reuse(c, read)) return true;
    const Table *table = peek_table(c, read.object);
    uint64_t index = slot_peek(c, read.key).as.bits - 1;
    bool is_in_array = index < table->array_capacity;
    const RecentAccess *recent = recent_find(c, read.object, read.key);
    if (recent != NULL && is_in_array && table->array[index].tag == recent->tag) {
        Tag tag = recent->tag;
        return finish_and_note(c, read, address_item(c, read.object, read.key), tag, table->array[index]);
    }
    if (c->attempt == MAX_ATTEMPTS - 1 || (!is_in_array && table_is_hash(c->vm, table))) {
        // The array is what matters most, even if this once the key is not in it.
        if (c->attempt < MAX_ATTEMPTS - 1 && table->array_capacity > 0) guard_not_item(c, read.object, read.key, -1);
        return get_by_search(c, read);
    }
    if (is_in_array &&
        (!value_is_nil(&table->array[index]) || (c->attempt >= TYPED_ATTEMPTS && table->metatable == NULL))) {
        Operand item = reach_item(c, read.object, read.key, -1, index >= table->length_hint);
        return finish_with_own(c, read, item, table->array[index]);
    }
    if (is_in_array) {
        guard(c, has_tag(reach_item(c, read.object, read.key, -1, true), TAG_NIL));
    } else {
        guard_past_items(c, read.object, read.key, -1);
    }
    return guard_lacks(c, read.object, META_INDEX) ? finish_with_nil(c, read) : call_index(c, read);
}

static bool get(Compiler *c, Read read) {
    uint32_t object = read.object, key = read.key;
    slot_likely_tag(c, key);
    Tag object_tag = slot_guard_tag(c, object), key_tag = slot_guard_tag(c, key);
    if (object_tag != TAG_TABLE)
        return key_tag == TAG_SHORT_STRING && (tag_is_string(object_tag) || object_tag == TAG_USERDATA) &&
               get_field(c, read);
    if (key_tag == TAG_SHORT_STRING) return get_field(c, read);
    if (key_tag == TAG_FLOAT && peek_table(c, object)->metatable == NULL &&
        convert_to_integer(c, key, SECOND_TEMPORARY)) {
        slot_guard_no_metatable(c, object); // which would be given the float
        return get_item(c, (Read){object, SECOND_TEMPORARY, NO_MEMO, read.depth});
    }
    return key_tag == TAG_INTEGER ? get_item(c, read) : get_by_search(c, read);
}

// NOLINTEND(misc-no-recursion)

bool compile_get(Compiler *c, uint32_t object, uint32_t key) {
    return get(c, (Read){object, key, NO_MEMO, 0});
}

// ---- Length ----

static MACHINE_CALL uint64_t search_length(const Vm *vm, Table *table) {
    return table_length(vm, table);
}

bool compile_length(Compiler *c) {
    uint32_t operand = slot_b(c);
    Value hint = slot_peek(c, operand);
    Operand length = in_register(SCRATCH);
    if (tag_is_string(slot_guard_tag(c, operand))) {
        length = FIELD(slot_register(c, operand), String, length);
    } else if (hint.tag != TAG_TABLE || !guard_lacks(c, operand, META_LENGTH)) {
        return compile_metamethod(c, operand, META_LENGTH, CALLED_TO_STORE, operand, operand, NO_SECOND);
    } else if (c->attempt == 0 || has_plain_length(c->vm, hint.as.table)) {
        guard_plain_length(c, operand);
    } else {
        emit_move(&c->as, SCRATCH, slot_operand(c, operand));
        CALL_PURE(c, search_length, in_register(VM), in_register(SCRATCH));
        memos_forget_items(c, TAG_UNKNOWN); // the length hint may now be below one, and reading that must raise it
    }
    Register result = register_for_result(c, slot_a(c), false, immediate(0));
    emit_move(&c->as, result, length);
    slot_set_register(c, slot_a(c), TAG_INTEGER, result);
    if (hint.tag != TAG_TABLE) {
        slot_set_hint(c, slot_a(c), integer_value((int64_t)hint.as.string->length));
    } else if (has_plain_length(c->vm, hint.as.table)) {
        slot_set_hint(c, slot_a(c), integer_value(hint.as.table->length_hint));
    }
    return go_on(c);
}
