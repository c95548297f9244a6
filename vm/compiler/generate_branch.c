// Generates conditions, and the values of comparisons, `and` and `or`, all of which are made of jumps.
#include "vm/compiler/generate.h"

// Where a condition goes once its truth is known. If its value is wanted as well, the jumps of `jumps` have left that
// in `target`, and those of `as_boolean` have yet to load false or true.
typedef struct Exits {
    JumpList jumps;
    JumpList as_boolean[2];
    bool wants_value;
    uint32_t target;
} Exits;

// Every UNLESS opcode follows its IF.
static Opcode if_or_unless(Opcode if_opcode, bool when) {
    return (Opcode)(if_opcode + !when);
}

// Finds the instruction that relates a register to `constant`, or returns false if there is none.
static bool find_constant_test(Relation relation, const Expression *constant, Opcode *opcode, uint32_t *b) {
    if (constant->kind != EXPRESSION_CONSTANT) return false;
    *b = 0;
    switch (constant->tag) {
    case TAG_INTEGER:
        *opcode = (Opcode)(OP_IF_EQUAL_INTEGER + 2 * relation);
        return opcode_accepts_integer(*opcode, constant->as.integer);
    case TAG_FLOAT:
        *opcode = (Opcode)(OP_IF_LESS_FLOAT + 2 * (relation - RELATION_LESS));
        return relation != RELATION_EQUAL;
    case TAG_SHORT_STRING: *opcode = OP_IF_STRING; return relation == RELATION_EQUAL;
    case TAG_LONG_STRING: return false;
    default:
        *opcode = OP_IF_PRIMITIVE;
        *b = constant->tag;
        return relation == RELATION_EQUAL;
    }
}

static void branch_on_comparison(Emitter *emitter, const Expression *step, const Expression *left, bool when,
                                 JumpList *jumps, uint32_t scratch) {
    static const Relation mirrored[] = {RELATION_EQUAL, RELATION_GREATER, RELATION_AT_LEAST, RELATION_LESS,
                                        RELATION_AT_MOST};
    const Expression *right = step->right;
    Relation relation = step->relation;
    int32_t line = step->own_line;
    Opcode opcode;
    uint32_t b;
    when ^= step->is_negated;
    if (find_constant_test(relation, right, &opcode, &b)) {
        uint32_t operand = generate_operand(emitter, left, &scratch);
        emit_jump(emitter, line, make_rnn(if_or_unless(opcode, when), operand, b, 0), right->as, jumps);
    } else if (find_constant_test(mirrored[relation], left, &opcode, &b)) {
        uint32_t operand = generate_operand(emitter, right, &scratch);
        emit_jump(emitter, line, make_rnn(if_or_unless(opcode, when), operand, b, 0), left->as, jumps);
    } else {
        uint32_t first = generate_operand(emitter, left, &scratch);
        uint32_t second = generate_operand(emitter, right, &scratch);
        bool is_mirrored = relation >= RELATION_GREATER;
        opcode = if_or_unless((Opcode)(OP_IF_EQUAL + 2 * (is_mirrored ? mirrored[relation] : relation)), when);
        Instruction word = is_mirrored ? make_rr(opcode, second, first) : make_rr(opcode, first, second);
        emit_jump(emitter, line, word, (Payload){0}, jumps);
    }
}

// Ends a value: the jumps of `exits` land after loading their boolean, if any. So does the code before, as false.
static void load_booleans(Emitter *emitter, Exits *exits, bool falls_to_false, int32_t line) {
    if (falls_to_false || exits->as_boolean[false] != NO_JUMPS) {
        jumps_land_here(emitter, exits->as_boolean[false]);
        if (exits->as_boolean[true] != NO_JUMPS)
            emit_jump(emitter, line, make_r(OP_LOAD_FALSE_JUMP, exits->target), (Payload){0}, &exits->jumps);
        else
            emit(emitter, line, with_x(make_r(OP_LOAD_PRIMITIVE, exits->target), TAG_FALSE));
    }
    if (exits->as_boolean[true] != NO_JUMPS) {
        jumps_land_here(emitter, exits->as_boolean[true]);
        emit(emitter, line, with_x(make_r(OP_LOAD_PRIMITIVE, exits->target), TAG_TRUE));
    }
    jumps_land_here(emitter, exits->jumps);
}

void generate_comparison(Emitter *emitter, const Expression *step, const Expression *left, uint32_t target,
                         uint32_t scratch) {
    Exits exits = {.target = target};
    branch_on_comparison(emitter, step, left, true, &exits.as_boolean[true], scratch);
    load_booleans(emitter, &exits, true, step->line);
}

static void branch_on_constant(Emitter *emitter, const Expression *constant, bool when, Exits *exits, uint32_t scratch,
                               int32_t line) {
    if ((constant->tag > TAG_FALSE) != when) return;
    if (exits->wants_value) {
        generate_value(emitter, constant, exits->target, scratch);
        emit_jump(emitter, line, OP_JUMP, (Payload){0}, &exits->jumps);
        return;
    }
    // Other jumps would skip over a plain JUMP, and line hooks would miss the condition.
    emitter_need_registers(emitter, scratch + 1);
    emit_jump(emitter, line, make_r(OP_LOAD_FALSE_JUMP, scratch), (Payload){0}, &exits->jumps);
    emitter_allow_shortcut(emitter);
}

static void branch(Emitter *emitter, const Expression *expression, bool when, Exits *exits, uint32_t scratch,
                   int32_t line);

// Leaves by `exits` as soon as an operand before the last decides the result.
static void branch_on_early_operands(Emitter *emitter, const Expression *logical, Exits *exits, uint32_t scratch) {
    for (const Expression *operand = logical->left; operand != logical->right; operand = operand->next)
        branch(emitter, operand, logical->kind == EXPRESSION_OR, exits, scratch, operand->line);
}

static void branch_on_logical(Emitter *emitter, const Expression *logical, bool when, Exits *exits, uint32_t scratch,
                              int32_t line) {
    Exits falls_through = {0};
    bool deciding_truth = logical->kind == EXPRESSION_OR;
    branch_on_early_operands(emitter, logical, when == deciding_truth ? exits : &falls_through, scratch);
    branch(emitter, logical->right, when, exits, scratch, line);
    jumps_land_here(emitter, falls_through.jumps);
}

// Leaves by `exits` if the truth of `expression` is `when`. A test of a plain value is on `line`.
static void branch(Emitter *emitter, const Expression *expression, bool when, Exits *exits, uint32_t scratch,
                   int32_t line) {
    JumpList *boolean_jumps = exits->wants_value ? &exits->as_boolean[when] : &exits->jumps;
    if (expression->kind == EXPRESSION_COMPARISON) {
        branch_on_comparison(emitter, expression, expression->left, when, boolean_jumps, scratch);
    } else if (expression->kind == EXPRESSION_AND || expression->kind == EXPRESSION_OR) {
        branch_on_logical(emitter, expression, when, exits, scratch, line);
    } else if (expression->kind == EXPRESSION_CONSTANT) {
        branch_on_constant(emitter, expression, when, exits, scratch, line);
    } else if (expression->kind == EXPRESSION_UNARY && expression->opcode == OP_NOT) {
        Exits opposite = {.jumps = *boolean_jumps};
        branch(emitter, expression->left, !when, &opposite, scratch, line);
        *boolean_jumps = opposite.jumps;
    } else {
        uint32_t value = generate_operand(emitter, expression, &scratch);
        bool moves = exits->wants_value && value != exits->target;
        Instruction word = moves ? make_rr(if_or_unless(OP_IF_MOVE, when), exits->target, value)
                                 : make_r(if_or_unless(OP_IF, when), value);
        emit_jump(emitter, line, word, (Payload){0}, &exits->jumps);
    }
}

void generate_branch(Emitter *emitter, const Expression *expression, bool when, JumpList *jumps, uint32_t scratch) {
    Exits exits = {.jumps = *jumps};
    branch(emitter, expression, when, &exits, scratch, expression->line);
    *jumps = exits.jumps;
}

void generate_logical(Emitter *emitter, const Expression *expression, uint32_t target, uint32_t scratch) {
    Exits exits = {.wants_value = true, .target = target};
    const Expression *last = expression;
    for (; last->kind == EXPRESSION_AND || last->kind == EXPRESSION_OR; last = last->right)
        branch_on_early_operands(emitter, last, &exits, scratch);
    bool ends_in_comparison = last->kind == EXPRESSION_COMPARISON;
    if (ends_in_comparison) {
        branch(emitter, last, true, &exits, scratch, last->line);
    } else {
        generate_value(emitter, last, target, scratch);
        if (exits.as_boolean[false] != NO_JUMPS || exits.as_boolean[true] != NO_JUMPS)
            emit_jump(emitter, expression->line, OP_JUMP, (Payload){0}, &exits.jumps);
    }
    load_booleans(emitter, &exits, ends_in_comparison, expression->line);
}
