// What reads and writes of tables share. See instructions.h.
#include "vm/jit/instructions/instructions.h"

Table *peek_table(Compiler *c, uint32_t slot) {
    Table *table = slot_peek(c, slot).as.table;
    const Shape *known = slot_at(c, slot)->detail.pointer;
    if (known != NULL && known != table->shape) compiler_defer(c);
    return table;
}

// A key is most often in its home node, so following the chain is cold code.
void find_in_hash(Compiler *c, Register table, const String *key) {
    _Static_assert(sizeof(Node) == 3 * sizeof(Payload), "a node's address takes two scaled additions");
    Assembler *as = &c->as;
    emit_load(as, SCRATCH, FIELD(table, Table, node_mask), FOUR_BYTES);
    emit_integer(as, AND, SCRATCH, in_register(SCRATCH), immediate(key->hash & INT32_MAX));
    emit_move(as, SECOND_SCRATCH, FIELD(table, Table, nodes));
    emit_address(as, SCRATCH, indexed(SCRATCH, SCRATCH, 1, 0));
    emit_address(as, SCRATCH, indexed(SECOND_SCRATCH, SCRATCH, 3, 0));
    CodeOffset compare = as->at;
    Jump other_key = emit_jump_if(as, words_are(FIELD(SCRATCH, Node, key), NOT_EQUAL, address_of(key)));
    Jump other_tag =
        emit_jump_if(as, (Test){FIELD(SCRATCH, Node, value.key_tag), NOT_EQUAL, immediate(TAG_SHORT_STRING), BYTE});
    CodeOffset done = as->at;
    compiler_begin_cold(c);
    jump_land_here(as, other_key);
    jump_land_here(as, other_tag);
    emit_load_signed(as, SECOND_SCRATCH, FIELD(SCRATCH, Node, value.aux));
    emit_address(as, SCRATCH, indexed(SCRATCH, SECOND_SCRATCH, 3, 0));
    jump_set_target(as, emit_jump_if(as, words_are(in_register(SECOND_SCRATCH), NOT_EQUAL, immediate(0))), compare);
    emit_move(as, SCRATCH, address_of(&nil_value));
    jump_set_target(as, emit_plain_jump(as), done);
    compiler_end_cold(c);
}

void find_string(Compiler *c, uint32_t table_slot, uint32_t key_slot) {
    emit_move(&c->as, SCRATCH, slot_operand(c, table_slot));
    emit_move(&c->as, SECOND_SCRATCH, slot_operand(c, key_slot));
    call_routine(c, ROUTINE_FIND_STRING);
}

// ---- Items ----

enum { VALUE_SHIFT = 4, MAX_CONSTANT_INDEX = 1 << 24 };

// The index from 0: an immediate if it is small, and otherwise in a register.
static Operand index_of(Compiler *c, uint32_t key_slot, int64_t bias) {
    Operand key = slot_use(c, key_slot);
    if (key.kind == OPERAND_VALUE) {
        uint64_t index = (uint64_t)key.value + (uint64_t)bias;
        if (index < MAX_CONSTANT_INDEX) return immediate((int64_t)index);
        emit_move(&c->as, SCRATCH, immediate((int64_t)index));
    } else if (bias != 0) {
        emit_integer(&c->as, ADD, SCRATCH, key, immediate(bias));
    } else if (key.kind == OPERAND_REGISTER) {
        return key;
    } else {
        emit_move(&c->as, SCRATCH, key);
    }
    return in_register(SCRATCH);
}

static Test compare_index(Compiler *c, Operand index, Relation relation, Operand count) {
    if (index.kind == OPERAND_VALUE) return (Test){index, relation, count, FOUR_BYTES};
    emit_load(&c->as, SECOND_SCRATCH, count, FOUR_BYTES);
    return words_are(index, relation, in_register(SECOND_SCRATCH));
}

static Operand reach_known_item(Compiler *c, Register table, Operand index) {
    if (index.kind == OPERAND_VALUE) {
        emit_move(&c->as, SCRATCH, FIELD(table, Table, array));
        return in_memory(SCRATCH, index.value << VALUE_SHIFT);
    }
    emit_shift(&c->as, SHIFT_LEFT, SCRATCH, index, immediate(VALUE_SHIFT));
    emit_integer(&c->as, ADD, SCRATCH, in_register(SCRATCH), FIELD(table, Table, array));
    return in_memory(SCRATCH, 0);
}

Operand reach_item(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias, bool moves_hint) {
    Assembler *as = &c->as;
    Register table = slot_register(c, table_slot);
    Operand index = index_of(c, key_slot, bias), length_hint = FIELD(table, Table, length_hint);
    guard(c, compare_index(c, index, BELOW, moves_hint ? FIELD(table, Table, array_capacity) : length_hint));
    if (moves_hint) {
        Jump is_below = emit_jump_if(as, (Test){index, BELOW, length_hint, FOUR_BYTES});
        if (index.kind != OPERAND_VALUE) emit_address(as, SECOND_SCRATCH, in_memory(index.reg, 1));
        emit_store(as, length_hint,
                   index.kind == OPERAND_VALUE ? immediate(index.value + 1) : in_register(SECOND_SCRATCH), FOUR_BYTES);
        jump_land_here(as, is_below);
    }
    return reach_known_item(c, table, index);
}

Operand address_item(Compiler *c, uint32_t table_slot, uint32_t key_slot) {
    Register table = slot_register(c, table_slot);
    Operand key = slot_operand(c, key_slot);
    if (key.kind == OPERAND_VALUE) return reach_known_item(c, table, index_of(c, key_slot, -1));
    emit_address(&c->as, SECOND_SCRATCH, indexed(key.reg, key.reg, 0, 0));
    emit_move(&c->as, SCRATCH, FIELD(table, Table, array));
    return indexed(SCRATCH, SECOND_SCRATCH, 3, -(int64_t)sizeof(Value));
}

static Test is_hash(Register table) {
    return words_are(FIELD(table, Table, shape), EQUAL, FIELD(VM, Vm, hash_shape));
}

void guard_not_item(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias) {
    Register table = slot_register(c, table_slot);
    guard(c, compare_index(c, index_of(c, key_slot, bias), NOT_BELOW, FIELD(table, Table, array_capacity)));
}

void guard_past_items(Compiler *c, uint32_t table_slot, uint32_t key_slot, int64_t bias) {
    guard_not_item(c, table_slot, key_slot, bias);
    guard(c, opposite(is_hash(slot_register(c, table_slot))));
}

bool has_plain_length(const Vm *vm, const Table *table) {
    uint32_t hint = table->length_hint;
    if (hint != 0 && value_is_nil(&table->array[hint - 1])) return false;
    return hint < table->array_capacity ? value_is_nil(&table->array[hint]) : !table_is_hash(vm, table);
}

// Leaves the address of the item after the last in SECOND_SCRATCH.
void guard_plain_length(Compiler *c, uint32_t table_slot) {
    Assembler *as = &c->as;
    Register table = slot_register(c, table_slot);
    emit_load(as, SCRATCH, FIELD(table, Table, length_hint), FOUR_BYTES);
    emit_shift(as, SHIFT_LEFT, SECOND_SCRATCH, in_register(SCRATCH), immediate(VALUE_SHIFT));
    emit_integer(as, ADD, SECOND_SCRATCH, in_register(SECOND_SCRATCH), FIELD(table, Table, array));
    Jump is_empty = emit_jump_if(as, words_are(in_register(SCRATCH), EQUAL, immediate(0)));
    guard(c, opposite(has_tag(in_memory(SECOND_SCRATCH, -(int64_t)sizeof(Value)), TAG_NIL)));
    jump_land_here(as, is_empty);
    Jump is_full =
        emit_jump_if(as, (Test){in_register(SCRATCH), NOT_BELOW, FIELD(table, Table, array_capacity), FOUR_BYTES});
    guard(c, has_tag(in_memory(SECOND_SCRATCH, 0), TAG_NIL));
    Jump done = emit_plain_jump(as);
    jump_land_here(as, is_full);
    guard(c, opposite(is_hash(table)));
    jump_land_here(as, done);
}

// ---- Metamethods ----

static Operand metatable_of(Compiler *c, uint32_t slot) {
    Register owner = slot_register(c, slot);
    return slot_at(c, slot)->tag == TAG_TABLE ? FIELD(owner, Table, metatable) : FIELD(owner, Userdata, metatable);
}

// Leaves in SCRATCH where the metatable in SCRATCH has it.
static void find_metamethod(Compiler *c, Metamethod name) {
    emit_move(&c->as, SECOND_SCRATCH, address_of(c->vm->metamethod_keys[name]));
    call_routine(c, ROUTINE_FIND_STRING);
}

bool guard_lacks(Compiler *c, uint32_t table_slot, Metamethod name) {
    if (slot_at(c, table_slot)->flags & SLOT_HAS_NO_METATABLE) return true;
    Value owner = slot_peek(c, table_slot);
    const Table *hint = value_metatable(c->vm, &owner);
    if (metatable_find(c->vm, hint, name) != NULL) return false;
    if (hint == NULL && c->attempt == 0 && owner.tag == TAG_TABLE) {
        slot_guard_no_metatable(c, table_slot);
        return true;
    }
    Assembler *as = &c->as;
    emit_move(as, SCRATCH, metatable_of(c, table_slot));
    Jump has_none = emit_jump_if(as, words_are(in_register(SCRATCH), EQUAL, immediate(0)));
    if (hint != NULL && hint->shape->metamethods >> name & 1) {
        find_metamethod(c, name);
        guard(c, has_tag(in_memory(SCRATCH, 0), TAG_NIL));
    } else {
        emit_move(as, SCRATCH, FIELD(SCRATCH, Table, shape));
        guard(c, (Test){FIELD(SCRATCH, Shape, metamethods), SHARES_NO_BITS, immediate(1 << name), FOUR_BYTES});
    }
    jump_land_here(as, has_none);
    return true;
}

bool load_metamethod(Compiler *c, uint32_t owner_slot, Metamethod name, Tag wanted, uint32_t to) {
    Tag tag = slot_at(c, owner_slot)->tag;
    if (tag != TAG_TABLE && tag != TAG_USERDATA) return false;
    Value owner = slot_peek(c, owner_slot);
    Table *metatable = value_metatable(c->vm, &owner);
    const Value *hint = metatable_find(c->vm, metatable, name);
    if (hint == NULL || hint->tag != wanted) return false;
    Assembler *as = &c->as;
    emit_move(as, SCRATCH, metatable_of(c, owner_slot));
    guard(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)));
    Operand function = in_memory(SCRATCH, 0);
    if (table_is_hash(c->vm, metatable) || c->attempt >= TYPED_ATTEMPTS) {
        find_metamethod(c, name);
    } else {
        function_keep(c, &metatable->shape->header);
        guard(c, words_are(FIELD(SCRATCH, Table, shape), EQUAL, address_of(metatable->shape)));
        emit_move(as, SCRATCH, FIELD(SCRATCH, Table, fields));
        function.value = (hint - metatable->fields) * (int64_t)sizeof(Value);
    }
    guard(c, has_tag(function, wanted));
    slot_load_early(c, to, function, wanted);
    slot_set_hint(c, to, *hint);
    return true;
}

// ---- Values ----

// A builtin that is loaded is nearly always about to be called, and as a constant it takes no register.
Tag guard_value(Compiler *c, Operand value, Value hint) {
    if (c->attempt >= TYPED_ATTEMPTS) return TAG_UNKNOWN;
    guard(c, has_tag(value, hint.tag));
    if (hint.tag == TAG_BUILTIN) guard(c, words_are(value, EQUAL, address_of(hint.as.builtin)));
    return hint.tag;
}

void load_value(Compiler *c, uint32_t slot, Operand value, Tag tag, Value hint) {
    if (tag == TAG_BUILTIN) {
        slot_set_constant(c, slot, hint);
    } else {
        slot_load(c, slot, value, tag);
    }
    slot_set_hint(c, slot, hint);
}

void emit_barrier(Compiler *c, Register owner, uint32_t slot) {
    Assembler *as = &c->as;
    Tag tag = slot_at(c, slot)->tag;
    if (!tag_is_object(tag)) return;
    Operand target = tag == TAG_UNKNOWN ? slot_memory(slot) : slot_operand(c, slot);
    Jump is_guarded =
        emit_jump_if(as, (Test){FIELD(owner, Object, color), NOT_BELOW, FIELD(VM, Vm, heap.barrier_color), BYTE});
    CodeOffset done = as->at;
    compiler_begin_cold(c);
    jump_land_here(as, is_guarded);
    if (tag == TAG_UNKNOWN)
        jump_set_target(as, emit_jump_if(as, (Test){tag_of(target), BELOW, immediate(TAG_SHORT_STRING), BYTE}), done);
    emit_move(as, SCRATCH, in_register(owner));
    emit_move(as, SECOND_SCRATCH, target);
    call_routine(c, ROUTINE_BARRIER);
    jump_set_target(as, emit_plain_jump(as), done);
    compiler_end_cold(c);
}
