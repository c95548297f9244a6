// Tests and comparisons. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/object/arithmetic.h"

bool branch(Compiler *c, Test test, Expectation expectation, uint32_t if_holds, uint32_t otherwise) {
    bool follows_test = expectation == LIKELY_TO_HOLD;
    exit_to(c, emit_jump_if(&c->as, follows_test ? opposite(test) : test), follows_test ? otherwise : if_holds);
    go_to(c, follows_test ? if_holds : otherwise);
    if (expectation == MAY_HOLD) exits_end_here(c);
    return true;
}

bool jumps_if_true(Instruction word) {
    return (instruction_opcode(word) - OP_IF) % 2 == 0;
}

// For a condition whose answer is known now.
static bool decide(Compiler *c, bool is_true) {
    go_to(c, is_true == jumps_if_true(c->word) ? jump_offset(c) : next_offset(c));
    return true;
}

static bool branch_on(Compiler *c, Test test, bool is_likely) {
    bool jumps = jumps_if_true(c->word);
    return branch(c, test, (Expectation)is_likely, jumps ? jump_offset(c) : next_offset(c),
                  jumps ? next_offset(c) : jump_offset(c));
}

static Test is_true(uint32_t slot) {
    return (Test){tag_of(slot_memory(slot)), ABOVE, immediate(TAG_FALSE), BYTE};
}

bool branch_on_truth(Compiler *c, uint32_t slot, bool jumps) {
    Tag tag = slot_at(c, slot)->tag;
    uint32_t if_true = jumps ? jump_offset(c) : next_offset(c), if_false = jumps ? next_offset(c) : jump_offset(c);
    Value hint;
    Expectation expectation = slot_try_peek(c, slot, &hint) ? (Expectation)!value_is_false(&hint) : MAY_HOLD;
    if (tag == TAG_UNKNOWN) return branch(c, is_true(slot), expectation, if_true, if_false);
    go_to(c, tag > TAG_FALSE ? if_true : if_false);
    return true;
}

// Only one way moves the value, so this is a guard, whose second form takes the other way.
static bool compile_test_and_move(Compiler *c) {
    uint32_t source = slot_b(c);
    bool truth = slot_likely_tag(c, source) > TAG_FALSE;
    if (slot_at(c, source)->tag == TAG_UNKNOWN && c->attempt == 0) {
        slot_guard_tag(c, source);
    } else if (slot_at(c, source)->tag == TAG_UNKNOWN) {
        guard(c, truth ? is_true(source) : opposite(is_true(source)));
    }
    if (truth == jumps_if_true(c->word)) slot_move(c, slot_a(c), source);
    return decide(c, truth);
}

// ---- Equality ----

// Whether two values with this tag are equal exactly if their payloads are, and none is equal to one with another tag.
static bool is_compared_by_bits(Tag tag) {
    return tag == TAG_LIGHT_USERDATA || tag == TAG_C_FUNCTION || tag == TAG_BUILTIN || tag == TAG_SHORT_STRING ||
           tag == TAG_LUA_CLOSURE || tag == TAG_C_CLOSURE || tag == TAG_THREAD;
}

static bool hints_are_equal(Compiler *c, uint32_t left, uint32_t right) {
    Value first = slot_peek(c, left), second = slot_peek(c, right);
    return value_raw_equal(&first, &second);
}

static bool compare_with_unknown(Compiler *c, uint32_t known, uint32_t unknown) {
    Tag tag = slot_at(c, known)->tag;
    bool is_likely = hints_are_equal(c, known, unknown);
    if (!tag_has_payload(tag)) return branch_on(c, has_tag(slot_memory(unknown), tag), is_likely);
    Assembler *as = &c->as;
    emit_integer(as, XOR, SCRATCH, slot_memory(unknown), slot_operand(c, known));
    emit_load(as, SECOND_SCRATCH, tag_of(slot_memory(unknown)), BYTE);
    emit_integer(as, XOR, SECOND_SCRATCH, in_register(SECOND_SCRATCH), immediate(tag));
    emit_integer(as, OR, SCRATCH, in_register(SCRATCH), in_register(SECOND_SCRATCH));
    return branch_on(c, words_are(in_register(SCRATCH), EQUAL, immediate(0)), is_likely);
}

static bool compare_payloads(Compiler *c, uint32_t left, Relation relation, uint32_t right, bool is_likely) {
    if (slot_is_constant(c, left) && slot_is_constant(c, right)) return decide(c, is_likely);
    Operand first = slot_use(c, left), second = slot_use(c, right);
    return branch_on(c, words_are(first, relation, second), is_likely);
}

// For any two tags but those of two tables or two userdata.
static MACHINE_CALL bool are_equal(const Value *left, const Value *right) {
    return value_raw_equal(left, right);
}

static bool compare_in_memory(Compiler *c, uint32_t left, uint32_t right) {
    bool is_likely = hints_are_equal(c, left, right);
    slot_write_back(c, left);
    slot_write_back(c, right);
    CALL_PURE(c, are_equal, slot_memory(left), slot_memory(right));
    return branch_on(c, (Test){in_register(SCRATCH), NOT_EQUAL, immediate(0), BYTE}, is_likely);
}

static bool compare_numbers(Compiler *c, uint32_t left, Relation relation, uint32_t right);

static bool compile_equality(Compiler *c, uint32_t left, uint32_t right) {
    Tag left_tag = slot_at(c, left)->tag, right_tag = slot_at(c, right)->tag;
    if (right_tag == TAG_UNKNOWN && (left_tag <= TAG_TRUE || is_compared_by_bits(left_tag)))
        return compare_with_unknown(c, left, right);
    if (left_tag == TAG_UNKNOWN && (right_tag <= TAG_TRUE || is_compared_by_bits(right_tag)))
        return compare_with_unknown(c, right, left);
    slot_likely_tag(c, right);
    left_tag = slot_guard_tag(c, left);
    if (right_tag == TAG_UNKNOWN && c->attempt > 0 && (left_tag <= TAG_TRUE || is_compared_by_bits(left_tag)))
        return compare_with_unknown(c, left, right);
    right_tag = slot_guard_tag(c, right);
    if (tag_is_number(left_tag) && tag_is_number(right_tag)) return compare_numbers(c, left, EQUAL, right);
    if (left_tag != right_tag || !tag_has_payload(left_tag)) return decide(c, left_tag == right_tag);
    if (left_tag == TAG_LONG_STRING) return compare_in_memory(c, left, right);
    bool is_likely = hints_are_equal(c, left, right);
    if ((left_tag == TAG_TABLE || left_tag == TAG_USERDATA) &&
        !(guard_lacks(c, left, META_EQUAL) && guard_lacks(c, right, META_EQUAL))) {
        // The same table is equal to itself, whatever its metamethod would say.
        Operand first = slot_use(c, left), second = slot_use(c, right);
        guard(c, words_are(first, is_likely ? EQUAL : NOT_EQUAL, second));
        return is_likely ? decide(c, true)
                         : compile_metamethod(c, left, META_EQUAL, CALLED_TO_TEST, left, right, NO_SECOND);
    }
    return compare_payloads(c, left, EQUAL, right, is_likely);
}

// ---- Order ----

// A float holds every integer up to 2^53 exactly, so those can be compared as floats.
bool guard_exact_as_float(Compiler *c, uint32_t slot) {
    const int64_t limit = (int64_t)1 << 53;
    if (slot_at(c, slot)->tag == TAG_FLOAT) return true;
    int64_t hint = slot_peek(c, slot).as.integer;
    if (hint < -limit || hint >= limit) return false;
    if (slot_is_constant(c, slot)) return true;
    emit_shift(&c->as, SHIFT_RIGHT_SIGNED, SCRATCH, slot_operand(c, slot), immediate(53));
    emit_integer(&c->as, ADD, SCRATCH, in_register(SCRATCH), immediate(1));
    guard(c, words_are(in_register(SCRATCH), BELOW, immediate(2)));
    return true;
}

// The relation is EQUAL, LESS or AT_MOST.
static bool compare_numbers(Compiler *c, uint32_t left, Relation relation, uint32_t right) {
    Value first = slot_peek(c, left), second = slot_peek(c, right);
    bool is_likely = (relation == EQUAL  ? value_raw_equal
                      : relation == LESS ? number_less
                                         : number_at_most)(&first, &second);
    if (slot_is_constant(c, left) && slot_is_constant(c, right)) return decide(c, is_likely);
    if (first.tag == TAG_INTEGER && second.tag == TAG_INTEGER)
        return compare_payloads(c, left, relation, right, is_likely);
    if (!guard_exact_as_float(c, left) || !guard_exact_as_float(c, right)) return false;
    Test test = {.relation = relation == EQUAL  ? FLOAT_EQUAL
                             : relation == LESS ? FLOAT_LESS
                                                : FLOAT_AT_MOST,
                 .width = WORD};
    test.left = float_operand(c, left, FLOAT_SCRATCH);
    test.right = float_operand(c, right, SECOND_FLOAT_SCRATCH);
    return branch_on(c, test, is_likely);
}

static MACHINE_CALL int64_t order_strings(const String *left, const String *right) {
    return string_compare(left, right);
}

static bool compile_order(Compiler *c, uint32_t left, Relation relation, uint32_t right) {
    slot_likely_tag(c, right);
    Tag left_tag = slot_guard_tag(c, left), right_tag = slot_guard_tag(c, right);
    if (tag_is_number(left_tag) && tag_is_number(right_tag)) return compare_numbers(c, left, relation, right);
    if (!tag_is_string(left_tag) || !tag_is_string(right_tag))
        return compile_metamethod(c, left, relation == LESS ? META_LESS : META_AT_MOST, CALLED_TO_TEST, left, right,
                                  NO_SECOND);
    emit_move(&c->as, SCRATCH, slot_operand(c, left));
    emit_move(&c->as, SECOND_SCRATCH, slot_operand(c, right));
    CALL_PURE(c, order_strings, in_register(SCRATCH), in_register(SECOND_SCRATCH));
    bool jumps = jumps_if_true(c->word);
    return branch(c, words_are(in_register(SCRATCH), relation, immediate(0)), MAY_HOLD,
                  jumps ? jump_offset(c) : next_offset(c), jumps ? next_offset(c) : jump_offset(c));
}

// ---- Decoding ----

bool compile_test(Compiler *c) {
    switch (instruction_opcode(c->word) - !jumps_if_true(c->word)) {
    case OP_IF: slot_likely_tag(c, slot_a(c)); return branch_on_truth(c, slot_a(c), jumps_if_true(c->word));
    case OP_IF_MOVE: return compile_test_and_move(c);
    case OP_IF_PRIMITIVE: slot_set_constant(c, TEMPORARY, (Value){.tag = (Tag)instruction_b(c->word)}); break;
    case OP_IF_STRING:
        slot_set_constant(c, TEMPORARY, (Value){.as = instruction_word(c->pc, 1), .tag = TAG_SHORT_STRING});
        break;
    default: return false;
    }
    return compile_equality(c, slot_a(c), TEMPORARY);
}

bool compile_comparison(Compiler *c) {
    // Each group of opcodes is a run of these, IF and UNLESS by turns.
    static const Relation relations[] = {EQUAL, LESS, AT_MOST, GREATER, AT_LEAST};
    Opcode opcode = instruction_opcode(c->word);
    Relation relation = relations[opcode >= OP_IF_LESS_FLOAT      ? 1 + (opcode - OP_IF_LESS_FLOAT) / 2
                                  : opcode >= OP_IF_EQUAL_INTEGER ? (opcode - OP_IF_EQUAL_INTEGER) / 2
                                                                  : (opcode - OP_IF_EQUAL) / 2];
    uint32_t left = slot_a(c), right = opcode < OP_IF_EQUAL_INTEGER ? slot_b(c) : TEMPORARY;
    if (right == TEMPORARY)
        slot_set_constant(c, right,
                          (Value){.as = instruction_word(c->pc, 1), .tag = instruction_constant_tag(c->word)});
    if (relation == EQUAL && right == TEMPORARY && !tag_is_number(slot_guard_tag(c, left))) return decide(c, false);
    if (relation == EQUAL) return compile_equality(c, left, right);
    if (relation == LESS || relation == AT_MOST) return compile_order(c, left, relation, right);
    return compile_order(c, right, relation == GREATER ? LESS : AT_MOST, left);
}
