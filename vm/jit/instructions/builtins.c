// Calls of builtins: the commonest are done in place, and the rest by their leaves. See instructions.h.
//
// Each function here takes the builtin's slot and its count of arguments, and returns how many results it has left from
// that slot on, or DECLINED having changed no slot.
#include "vm/jit/instructions/instructions.h"

#include "vm/object/arithmetic.h"
#include "vm/object/builtin.h"

enum { DECLINED = -1, INLINED_ATTEMPTS = 3, LEAF_ATTEMPTS = 4 };

static int32_t set_result(Compiler *c, uint32_t slot, Tag tag, Register result) {
    slot_set_register(c, slot, tag, result);
    return 1;
}

// ---- Numbers ----

static int32_t round_number(Compiler *c, uint32_t slot, FloatFunction direction) {
    Value hint = slot_peek(c, slot + 1);
    if (hint.tag == TAG_INTEGER) {
        slot_move(c, slot, slot + 1);
        return 1;
    }
    if (!(fabs(hint.as.number) < 0x1p62)) return DECLINED;
    round_to_integer(c, slot + 1, direction, slot);
    return 1;
}

static int32_t absolute(Compiler *c, uint32_t slot) {
    Tag tag = slot_at(c, slot + 1)->tag;
    Operand value = in_register(slot_register(c, slot + 1));
    Register result = register_for_result(c, slot, tag == TAG_FLOAT, value);
    if (tag == TAG_FLOAT) {
        emit_float(&c->as, AND, result, value, compiler_literal(c, INT64_MAX));
    } else {
        emit_shift(&c->as, SHIFT_RIGHT_SIGNED, SCRATCH, value, immediate(63));
        emit_integer(&c->as, XOR, result, value, in_register(SCRATCH));
        emit_integer(&c->as, SUBTRACT, result, in_register(result), in_register(SCRATCH));
    }
    return set_result(c, slot, tag, result);
}

static int32_t square_root(Compiler *c, uint32_t slot) {
    Operand value = float_operand(c, slot + 1, FLOAT_SCRATCH);
    Register result = register_for_result(c, slot, true, value);
    emit_float_function(&c->as, SQUARE_ROOT, result, value);
    return set_result(c, slot, TAG_FLOAT, c->slow_result = result);
}

// The arguments all have one tag. A later one is taken only if it is beyond those before it.
static int32_t extreme_of_alike(Compiler *c, uint32_t slot, uint32_t count, bool wants_largest) {
    Tag tag = slot_at(c, slot + 1)->tag;
    Operand kept = in_register(tag == TAG_FLOAT ? FLOAT_SCRATCH : SCRATCH);
    emit_move(&c->as, kept.reg, slot_operand(c, slot + 1));
    for (uint32_t index = 2; index <= count; index++) {
        Operand other = in_register(slot_register(c, slot + index));
        if (tag == TAG_FLOAT) {
            emit_float(&c->as, wants_largest ? MAXIMUM : MINIMUM, kept.reg, other, kept);
        } else {
            emit_move_if(&c->as, kept.reg, other.reg, words_are(other, wants_largest ? GREATER : LESS, kept));
        }
    }
    slot_load(c, slot, kept, tag);
    return 1;
}

static int32_t extreme_of_several(Compiler *c, uint32_t slot, uint32_t count, bool wants_largest) {
    enum { MAX_ARGUMENTS = 4 };
    Tag tag = slot_likely_tag(c, slot + 1);
    if (count > MAX_ARGUMENTS || !tag_is_number(tag)) return DECLINED;
    for (uint32_t index = 1; index <= count; index++) {
        if (slot_guard_tag(c, slot + index) != tag) return DECLINED;
    }
    return extreme_of_alike(c, slot, count, wants_largest);
}

// The second is taken only if it is beyond the first. For two kinds of number that is a guard, since the tag depends on
// it.
static int32_t extreme(Compiler *c, uint32_t slot, bool wants_largest) {
    uint32_t first = slot + 1, second = slot + 2, lower = wants_largest ? first : second,
             upper = first + second - lower;
    Tag tag = slot_at(c, first)->tag;
    if (tag != slot_at(c, second)->tag) {
        Value low = slot_peek(c, lower), high = slot_peek(c, upper);
        if (!guard_exact_as_float(c, first) || !guard_exact_as_float(c, second)) return DECLINED;
        Test test = {float_operand(c, lower, FLOAT_SCRATCH), FLOAT_LESS, immediate(0), WORD};
        test.right = float_operand(c, upper, SECOND_FLOAT_SCRATCH);
        guard(c, number_less(&low, &high) ? test : opposite(test));
        slot_move(c, slot, number_less(&low, &high) ? second : first);
        return 1;
    }
    return extreme_of_alike(c, slot, 2, wants_largest);
}

// The C library's calling convention may not be ours.
static MACHINE_CALL double apply_to_float(const Builtin *builtin, double number) {
    return builtin->of_float(number);
}

static int32_t compile_math(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count) {
    bool takes_two = builtin->kind == BUILTIN_MIN || builtin->kind == BUILTIN_MAX;
    if (takes_two && count > 2) return extreme_of_several(c, slot, count, builtin->kind == BUILTIN_MAX);
    if (count != 1U + takes_two || !tag_is_number(slot_likely_tag(c, slot + count))) return DECLINED;
    if (!tag_is_number(slot_guard_tag(c, slot + 1)) || !tag_is_number(slot_guard_tag(c, slot + count))) return DECLINED;
    switch (builtin->kind) {
    case BUILTIN_FLOOR: return round_number(c, slot, ROUND_DOWN);
    case BUILTIN_CEIL: return round_number(c, slot, ROUND_UP);
    case BUILTIN_ABS: return absolute(c, slot);
    case BUILTIN_SQRT: return square_root(c, slot);
    case BUILTIN_MIN: return extreme(c, slot, false);
    case BUILTIN_MAX: return extreme(c, slot, true);
    default:
        call_float_function(c, (AnyFunction)apply_to_float, builtin, slot, slot + 1, NO_SECOND);
        c->unpolled.leaf = builtin;
        return 1;
    }
}

// ---- Strings ----

// Leaves in SCRATCH the byte of text:byte(i), text:byte(i, i) or text:sub(i, i). Returns its hint, or DECLINED.
static int32_t load_byte(Compiler *c, uint32_t slot, uint32_t count) {
    Assembler *as = &c->as;
    uint32_t text = slot + 1, position = slot + 2;
    if (count == 1) slot_set_constant(c, position = TEMPORARY, integer_value(1));
    uint32_t last = count == 3 ? slot + 3 : position;
    Value string = slot_peek(c, text), first = slot_peek(c, position), end = slot_peek(c, last);
    if (!value_is_string(&string) || first.tag != TAG_INTEGER || end.tag != TAG_INTEGER ||
        first.as.bits != end.as.bits || first.as.bits - 1 >= string.as.string->length)
        return DECLINED;
    slot_guard_tag(c, text);
    slot_guard_tag(c, position);
    slot_guard_tag(c, last);
    Register bytes = slot_register(c, text), index = slot_register(c, position);
    if (slot_at(c, last)->place != index && last != position)
        guard(c, words_are(in_register(index), EQUAL, slot_operand(c, last)));
    emit_integer(as, SUBTRACT, SCRATCH, in_register(index), immediate(1));
    guard(c, words_are(in_register(SCRATCH), BELOW, FIELD(bytes, String, length)));
    emit_load(as, SCRATCH, indexed(bytes, SCRATCH, 0, offsetof(String, bytes)), BYTE);
    return (uint8_t)string.as.string->bytes[first.as.bits - 1];
}

static int32_t byte(Compiler *c, uint32_t slot, uint32_t count) {
    int32_t hint = count >= 1 && count <= 3 ? load_byte(c, slot, count) : DECLINED;
    if (hint == DECLINED) return DECLINED;
    slot_load(c, slot, in_register(SCRATCH), TAG_INTEGER);
    slot_set_hint(c, slot, integer_value(hint));
    return 1;
}

static int32_t sub(Compiler *c, uint32_t slot, uint32_t count) {
    int32_t hint = count == 3 ? load_byte(c, slot, count) : DECLINED;
    if (hint == DECLINED) return DECLINED;
    emit_move(&c->as, SCRATCH, indexed(VM, SCRATCH, 3, offsetof(Vm, byte_strings)));
    guard_this_time(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(0)));
    slot_load(c, slot, in_register(SCRATCH), TAG_SHORT_STRING);
    String *string = c->vm->byte_strings[hint];
    if (string != NULL) slot_set_hint(c, slot, (Value){.as.string = string, .tag = TAG_SHORT_STRING});
    return 1;
}

// ---- Tables ----

// As its leaf, for a table that has no metatable yet.
static int32_t set_metatable(Compiler *c, uint32_t slot, uint32_t count) {
    if (count != 2 || slot_guard_tag(c, slot + 1) != TAG_TABLE || slot_guard_tag(c, slot + 2) != TAG_TABLE)
        return DECLINED;
    Value hint;
    if (slot_peek(c, slot + 2).as.table->shape->metamethods >> META_GC & 1 || c->attempt > 0) return DECLINED;
    if (slot_try_peek(c, slot + 1, &hint) && hint.as.table->metatable != NULL) return DECLINED;
    slot_guard_no_metatable(c, slot + 1);
    Register table = slot_register(c, slot + 1), metatable = slot_register(c, slot + 2);
    guard(c, (Test){FIELD(table, Object, flags), SHARES_NO_BITS, immediate(FLAG_IN_INDEX_CACHE | FLAG_EXTERNAL), BYTE});
    guard(c, (Test){FIELD(table, Object, color), BELOW, FIELD(VM, Vm, heap.barrier_color), BYTE});
    emit_move(&c->as, SCRATCH, FIELD(metatable, Table, shape));
    guard(c, (Test){FIELD(SCRATCH, Shape, metamethods), SHARES_NO_BITS, immediate(1 << META_GC), FOUR_BYTES});
    emit_store(&c->as, FIELD(table, Table, metatable), in_register(metatable), WORD);
    slots_forget_metatables(c);
    slots_forget_hints(c);
    slot_move(c, slot, slot + 1);
    return 1;
}

static int32_t insert(Compiler *c, uint32_t slot, uint32_t count) {
    uint32_t list = slot + 1;
    if (count != 2 || c->attempt > 0 || slot_guard_tag(c, list) != TAG_TABLE || peek_table(c, list)->metatable != NULL)
        return DECLINED;
    slot_guard_no_metatable(c, list);
    Register table = slot_register(c, list);
    guard_plain_length(c, list);
    guard(c, (Test){in_register(SCRATCH), BELOW, FIELD(table, Table, array_capacity), FOUR_BYTES});
    emit_update(&c->as, ADD, FIELD(table, Table, length_hint), 1, FOUR_BYTES);
    slot_store(c, in_memory(SECOND_SCRATCH, 0), slot + 2);
    emit_barrier(c, table, slot + 2);
    slots_forget_hints(c);
    return 0;
}

static int32_t start_iteration(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count) {
    bool is_pairs = builtin->kind == BUILTIN_PAIRS;
    if (count == 0 || slot + 3 >= MAX_SLOTS || slot_guard_tag(c, slot + 1) != TAG_TABLE || wanted_by(c->word) < 0)
        return DECLINED;
    if (is_pairs && !guard_lacks(c, slot + 1, META_PAIRS)) return DECLINED;
    slot_set_constant(c, slot, (Value){.as.builtin = builtin->iterator, .tag = TAG_BUILTIN});
    if (wanted_by(c->word) > 2) slot_set_constant(c, slot + 2, is_pairs ? nil_value : integer_value(0));
    return 3;
}

// ---- The rest ----

static int32_t type(Compiler *c, uint32_t slot, uint32_t count) {
    if (count == 0) return DECLINED;
    if (slot_at(c, slot + 1)->tag != TAG_UNKNOWN || c->attempt < TYPED_ATTEMPTS) {
        String *name = c->vm->type_names[tag_types[slot_guard_tag(c, slot + 1)]];
        slot_set_constant(c, slot, (Value){.as.string = name, .tag = TAG_SHORT_STRING});
        return 1;
    }
    Value hint = slot_peek(c, slot + 1);
    emit_load(&c->as, SCRATCH, tag_of(slot_memory(slot + 1)), BYTE);
    emit_move(&c->as, SECOND_SCRATCH, address_of(tag_types));
    emit_load(&c->as, SCRATCH, indexed(SECOND_SCRATCH, SCRATCH, 0, 0), BYTE);
    slot_load(c, slot, indexed(VM, SCRATCH, 3, offsetof(Vm, type_names)), TAG_SHORT_STRING);
    slot_set_hint(c, slot, (Value){.as.string = c->vm->type_names[value_type(&hint)], .tag = TAG_SHORT_STRING});
    return 1;
}

static int32_t assert_true(Compiler *c, uint32_t slot, uint32_t count) {
    if (count == 0 || slot_likely_tag(c, slot + 1) <= TAG_FALSE) return DECLINED;
    if (slot_at(c, slot + 1)->tag == TAG_UNKNOWN)
        guard(c, (Test){tag_of(slot_memory(slot + 1)), ABOVE, immediate(TAG_FALSE), BYTE});
    int32_t wanted = wanted_by(c->word), kept = wanted >= 0 && wanted < (int32_t)count ? wanted : (int32_t)count;
    for (uint32_t index = 0; index < (uint32_t)kept; index++) slot_move(c, slot + index, slot + index + 1);
    return kept;
}

static MACHINE_CALL bool run_leaf(const Vm *vm, Value *slot, uint32_t count, const Builtin *builtin) {
    return builtin->leaf(vm->running, slot, count);
}

static int32_t call_leaf(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count) {
    if (builtin->leaf == NULL || (builtin->leaf_is_partial && (uint32_t)wanted_by(c->word) > 1)) return DECLINED;
    for (uint32_t index = 1; index <= count; index++) slot_spill(c, slot + index, false);
    CALL_PURE(c, run_leaf, in_register(VM), slot_memory(slot), immediate(count), address_of(builtin));
    guard_or_give_up(c, (Test){in_register(SCRATCH), NOT_EQUAL, immediate(0), BYTE}, LEAF_ATTEMPTS);
    Tag first = count > 0 ? slot_at(c, slot + 1)->tag : TAG_NIL;
    if (first == TAG_TABLE || first == TAG_UNKNOWN) memos_forget_items(c, TAG_UNKNOWN); // as table.remove may move them
    slots_forget_from(c, slot);
    slot_set_in_memory(c, slot, TAG_UNKNOWN);
    if (builtin->kind == BUILTIN_SET_METATABLE) {
        slots_forget_metatables(c);
        memos_forget_field(c, NULL);
    }
    slots_forget_hints(c);
    c->unpolled.leaf = builtin;
    return 1;
}

static int32_t compile_in_place(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count) {
    switch (builtin->kind) {
    case BUILTIN_TYPE: return type(c, slot, count);
    case BUILTIN_ASSERT: return assert_true(c, slot, count);
    case BUILTIN_PAIRS:
    case BUILTIN_IPAIRS: return start_iteration(c, builtin, slot, count);
    case BUILTIN_SET_METATABLE: return set_metatable(c, slot, count);
    case BUILTIN_INSERT: return insert(c, slot, count);
    case BUILTIN_BYTE: return byte(c, slot, count);
    case BUILTIN_SUB: return sub(c, slot, count);
    default: break;
    }
    bool is_math = builtin->of_float != NULL || (builtin->kind >= BUILTIN_FLOOR && builtin->kind <= BUILTIN_MAX);
    return is_math ? compile_math(c, builtin, slot, count) : DECLINED;
}

bool compile_builtin(Compiler *c, const Builtin *builtin, uint32_t slot, uint32_t count) {
    c->polled_code = 0;
    int32_t result_count = c->attempt < INLINED_ATTEMPTS ? compile_in_place(c, builtin, slot, count) : DECLINED;
    if (result_count == DECLINED && c->attempt < LEAF_ATTEMPTS && builtin->kind != BUILTIN_SUB)
        result_count = call_leaf(c, builtin, slot, count);
    return result_count != DECLINED && finish_call(c, slot, (uint32_t)result_count);
}
