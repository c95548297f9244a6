// Generates the code that leaves the value of an expression in a register.
#include "vm/compiler/generate.h"

static void generate_move(Emitter *emitter, uint32_t target, uint32_t source, int32_t line) {
    if (target != source) emit(emitter, line, make_rr(OP_MOVE, target, source));
}

static void generate_constant(Emitter *emitter, const Expression *constant, uint32_t target) {
    int32_t line = constant->line;
    if (constant->tag == TAG_NIL)
        emit_nils(emitter, line, target, target + 1);
    else if (constant->tag <= TAG_TRUE)
        emit(emitter, line, with_x(make_r(OP_LOAD_PRIMITIVE, target), constant->tag));
    else if (expression_is_immediate(constant))
        emit(emitter, line, instruction_with_j(make_r(OP_LOAD_INTEGER, target), (int32_t)constant->as.integer));
    else
        emit_with_shared_constant(emitter, line, with_x(make_r(OP_LOAD_CONSTANT, target), constant->tag), constant->as);
}

// The forms of an operator that have a constant inline. OP_MOVE, which is zero, means that there is none.
typedef struct ConstantForms {
    uint8_t integer_right, float_right, integer_left, float_left;
} ConstantForms;

static const ConstantForms constant_forms[] = {
    [LUA_OPADD] = {OP_ADD_INTEGER, OP_ADD_FLOAT, OP_ADD_INTEGER, OP_ADD_FLOAT},
    [LUA_OPSUB] = {OP_SUBTRACT_INTEGER, OP_SUBTRACT_FLOAT, OP_INTEGER_SUBTRACT, OP_FLOAT_SUBTRACT},
    [LUA_OPMUL] = {OP_MULTIPLY_INTEGER, OP_MULTIPLY_FLOAT, OP_MULTIPLY_INTEGER, OP_MULTIPLY_FLOAT},
    [LUA_OPMOD] = {.integer_right = OP_MODULO_INTEGER},
    [LUA_OPPOW] = {.integer_right = OP_POWER_INTEGER},
    [LUA_OPDIV] = {OP_DIVIDE_INTEGER, OP_DIVIDE_FLOAT, OP_INTEGER_DIVIDE, OP_FLOAT_DIVIDE},
    [LUA_OPIDIV] = {.integer_right = OP_FLOOR_DIVIDE_INTEGER},
    [LUA_OPBAND] = {.integer_right = OP_BIT_AND_INTEGER, .integer_left = OP_BIT_AND_INTEGER},
    [LUA_OPBOR] = {.integer_right = OP_BIT_OR_INTEGER, .integer_left = OP_BIT_OR_INTEGER},
    [LUA_OPBXOR] = {.integer_right = OP_BIT_XOR_INTEGER, .integer_left = OP_BIT_XOR_INTEGER},
    [LUA_OPSHL] = {.integer_right = OP_SHIFT_LEFT_INTEGER},
    [LUA_OPSHR] = {.integer_right = OP_SHIFT_RIGHT_INTEGER},
};

static Opcode form_with_right(const ConstantForms *forms, const Expression *right) {
    if (!expression_is_number(right)) return OP_MOVE;
    if (right->tag == TAG_FLOAT) return forms->float_right;
    return opcode_accepts_integer(forms->integer_right, right->as.integer) ? forms->integer_right : OP_MOVE;
}

static Opcode form_with_left(const ConstantForms *forms, const Expression *left) {
    if (!expression_is_number(left)) return OP_MOVE;
    return left->tag == TAG_FLOAT ? forms->float_left : forms->integer_left;
}

static void generate_arithmetic(Emitter *emitter, const Expression *step, const Expression *left, uint32_t target,
                                uint32_t scratch) {
    const ConstantForms *forms = &constant_forms[step->opcode - OP_ADD];
    const Expression *right = step->right;
    Opcode form = form_with_right(forms, right);
    if (form != OP_MOVE) {
        uint32_t operand = generate_operand(emitter, left, &scratch);
        emit_with_constant(emitter, step->own_line, make_rr(form, target, operand), right->as);
        return;
    }
    form = form_with_left(forms, left);
    if (form != OP_MOVE) {
        uint32_t operand = generate_operand(emitter, right, &scratch);
        bool is_swapped = forms->integer_left == forms->integer_right;
        emit_with_constant(emitter, step->own_line, with_x(make_rr(form, target, operand), is_swapped), left->as);
        return;
    }
    uint32_t first = generate_operand(emitter, left, &scratch);
    uint32_t second = generate_operand(emitter, right, &scratch);
    emit(emitter, step->own_line, make_rrr(step->opcode, target, first, second));
}

static void generate_concat(Emitter *emitter, const Expression *step, const Expression *left, uint32_t target,
                            uint32_t scratch) {
    uint32_t next = scratch;
    generate_value(emitter, left, next, next);
    for (next++; step->right->kind == EXPRESSION_CONCAT; next++) {
        step = step->right;
        generate_value(emitter, step->left, next, next);
    }
    generate_value(emitter, step->right, next, next);
    emit(emitter, step->own_line, make_rnn(OP_CONCAT, target, scratch * REGISTER_SCALE, next + 1 - scratch));
}

// Leaves the method in `base`, and its object above it.
static void generate_method(Emitter *emitter, const Expression *step, const Expression *left, uint32_t base) {
    uint32_t scratch = base;
    uint32_t object = generate_operand(emitter, left, &scratch);
    emitter_need_registers(emitter, base + 2);
    if (step->key->header.tag == TAG_SHORT_STRING) {
        emit_with_constant(emitter, step->line, make_rr(OP_GET_METHOD, base, object), (Payload){.string = step->key});
        return;
    }
    Expression key = string_expression(step->key, step->line);
    generate_move(emitter, base + 1, object, step->line);
    generate_constant(emitter, &key, base);
    emit(emitter, step->line, with_x(make_rrr(OP_GET_INDEX, base, base + 1, base), 1));
}

static void generate_call(Emitter *emitter, const Expression *step, const Expression *left, uint32_t base, int wanted) {
    uint32_t implied = step->left->kind == EXPRESSION_METHOD;
    generate_value(emitter, left, base, base);
    int count = generate_list(emitter, step->right, base + 1 + implied);
    if (count == ALL_VALUES)
        emit(emitter, step->own_line, make_rnn(OP_CALL_OPEN, base, 0, (uint32_t)(wanted + 1)));
    else
        emit(emitter, step->own_line, make_rnn(OP_CALL, base, (uint32_t)count + implied, (uint32_t)(wanted + 1)));
}

static void generate_step(Emitter *emitter, const Expression *step, const Expression *left, uint32_t target,
                          uint32_t scratch) {
    switch (step->kind) {
    case EXPRESSION_FIELD:
    case EXPRESSION_INDEX: {
        Place place = generate_place(emitter, step, left, &scratch);
        generate_load(emitter, &place, target, step->own_line);
        break;
    }
    case EXPRESSION_METHOD: generate_method(emitter, step, left, scratch); break;
    case EXPRESSION_CALL:
        generate_call(emitter, step, left, scratch, 1);
        generate_move(emitter, target, scratch, step->line);
        break;
    case EXPRESSION_UNARY:
        emit(emitter, step->own_line, make_rr(step->opcode, target, generate_operand(emitter, left, &scratch)));
        break;
    case EXPRESSION_ARITHMETIC: generate_arithmetic(emitter, step, left, target, scratch); break;
    case EXPRESSION_CONCAT: generate_concat(emitter, step, left, target, scratch); break;
    case EXPRESSION_COMPARISON: generate_comparison(emitter, step, left, target, scratch); break;
    default: UNREACHABLE();
    }
}

// Generates the steps that lead up to `last`, and returns what its left operand has become: `*result`, if any ran.
ALWAYS_INLINE const Expression *generate_earlier_steps(Emitter *emitter, const Expression *last, uint32_t scratch,
                                                       Expression *result) {
    const Expression *step = last;
    while (expression_is_step(step->left)) step = step->left;
    const Expression *left = step->left;
    if (step == last) return left;
    emitter_need_registers(emitter, scratch + 1);
    *result = register_expression(scratch, 0);
    for (; step != last; step = step->next, left = result) generate_step(emitter, step, left, scratch, scratch);
    return result;
}

void generate_value(Emitter *emitter, const Expression *expression, uint32_t target, uint32_t scratch) {
    emitter_need_registers(emitter, target + 1);
    switch (expression->kind) {
    case EXPRESSION_CONSTANT: generate_constant(emitter, expression, target); break;
    case EXPRESSION_REGISTER: generate_move(emitter, target, expression->index, expression->line); break;
    case EXPRESSION_UPVALUE:
        emit(emitter, expression->line, make_rnn(OP_GET_UPVALUE, target, expression->index, 0));
        break;
    case EXPRESSION_VARARG: emit(emitter, expression->own_line, make_rnn(OP_VARARG, target, 0, 2)); break;
    case EXPRESSION_FUNCTION:
        // This and a table are made in `scratch`, since a collection on the way ignores the registers above them.
        emitter_need_registers(emitter, scratch + 1);
        emit(emitter, expression->own_line,
             instruction_with_j(make_r(OP_CLOSURE, scratch), (int32_t)expression->index));
        generate_move(emitter, target, scratch, expression->line);
        break;
    case EXPRESSION_TABLE:
        generate_table(emitter, expression, scratch);
        generate_move(emitter, target, scratch, expression->line);
        break;
    case EXPRESSION_AND:
    case EXPRESSION_OR: generate_logical(emitter, expression, target, scratch); break;
    default: {
        Expression result;
        generate_step(emitter, expression, generate_earlier_steps(emitter, expression, scratch, &result), target,
                      scratch);
    }
    }
}

void generate_results(Emitter *emitter, const Expression *expression, uint32_t scratch, int wanted) {
    emitter_need_registers(emitter, scratch + (wanted > 1 ? (uint32_t)wanted : 1));
    if (expression->kind == EXPRESSION_VARARG) {
        emit(emitter, expression->own_line, make_rnn(OP_VARARG, scratch, 0, (uint32_t)(wanted + 1)));
        return;
    }
    Expression result;
    generate_call(emitter, expression, generate_earlier_steps(emitter, expression, scratch, &result), scratch, wanted);
}

int generate_list(Emitter *emitter, const Expression *list, uint32_t scratch) {
    uint32_t next = scratch;
    for (; list != NULL; list = list->next, next++) {
        if (list->next == NULL && expression_is_open(list)) {
            generate_results(emitter, list, next, ALL_VALUES);
            return ALL_VALUES;
        }
        generate_value(emitter, list, next, next);
    }
    return (int)(next - scratch);
}

void generate_adjusted_list(Emitter *emitter, const Expression *list, uint32_t scratch, uint32_t wanted, int32_t line) {
    uint32_t next = scratch;
    uint32_t end = scratch + wanted;
    for (; list != NULL; list = list->next, next++) {
        if (list->next == NULL && expression_is_open(list)) {
            generate_results(emitter, list, next, next < end ? (int)(end - next) : 0);
            return;
        }
        generate_value(emitter, list, next, next);
    }
    if (next < end) emit_nils(emitter, line, next, end);
}
