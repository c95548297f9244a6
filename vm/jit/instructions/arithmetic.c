// Arithmetic and bitwise operators. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/object/arithmetic.h"

Operand float_operand(Compiler *c, uint32_t slot, Register scratch) {
    const Slot *known = slot_at(c, slot);
    if (known->tag == TAG_FLOAT) return slot_use(c, slot);
    if (known->place == PLACE_CONSTANT)
        return compiler_literal(c, (Payload){.number = (double)known->detail.integer}.bits);
    emit_integer_to_float(&c->as, scratch, slot_operand(c, slot));
    return in_register(scratch);
}

bool convert_to_integer(Compiler *c, uint32_t slot, uint32_t temporary) {
    int64_t integer = 0;
    if (!float_to_integer(slot_peek(c, slot).as.number, &integer) || integer == INT64_MIN) return false;
    if (slot_is_constant(c, slot)) {
        slot_set_constant(c, temporary, integer_value(integer));
        return true;
    }
    Register number = slot_register(c, slot), result = register_take(c, false, NO_REGISTER);
    emit_float_to_integer(&c->as, result, in_register(number));
    emit_integer_to_float(&c->as, FLOAT_SCRATCH, in_register(result));
    // A float that is too large gives -2^63, which is not equal to it.
    guard(c, (Test){in_register(number), FLOAT_EQUAL, in_register(FLOAT_SCRATCH), WORD});
    slot_set_register(c, temporary, TAG_INTEGER, result);
    slot_set_hint(c, temporary, integer_value(integer));
    return true;
}

void round_to_integer(Compiler *c, uint32_t number, FloatFunction direction, uint32_t slot) {
    Value hint = slot_peek(c, number);
    emit_float_function(&c->as, direction, FLOAT_SCRATCH, slot_operand(c, number));
    emit_float_to_integer(&c->as, SCRATCH, in_register(FLOAT_SCRATCH));
    guard(c, words_are(in_register(SCRATCH), NOT_EQUAL, immediate(INT64_MIN)));
    slot_load(c, slot, in_register(SCRATCH), TAG_INTEGER);
    slot_set_hint(c, slot, integer_value((int64_t)(direction == ROUND_DOWN ? floor : ceil)(hint.as.number)));
}

void call_float_function(Compiler *c, AnyFunction function, const Builtin *builtin, uint32_t result, uint32_t first,
                         uint32_t second) {
    emit_move(&c->as, FLOAT_SCRATCH, float_operand(c, first, FLOAT_SCRATCH));
    if (second != NO_SECOND) emit_move(&c->as, SECOND_FLOAT_SCRATCH, float_operand(c, second, SECOND_FLOAT_SCRATCH));
    slots_release_operands(c, result);
    call_pure(c, function, (Operand[]){address_of(builtin)}, builtin != NULL);
    Register reg = register_for_result(c, result, true, immediate(0));
    emit_move(&c->as, reg, in_register(FLOAT_SCRATCH));
    slot_set_register(c, result, TAG_FLOAT, c->slow_result = reg);
}

// ---- Integers ----

static MACHINE_CALL int64_t apply_to_integers(int64_t left, int64_t right, int operation) {
    Value first = integer_value(left), second = integer_value(right);
    arithmetic_apply(operation, &first, &second, &first);
    return first.as.integer;
}

// For a divisor below zero, or a count of bits that is out of range.
static bool compile_rare_case(Compiler *c, int operation, uint32_t left, uint32_t right) {
    if (operation == LUA_OPMOD || operation == LUA_OPIDIV) {
        if (slot_peek(c, right).as.integer == 0) return false;
        if (!slot_is_constant(c, right)) guard(c, words_are(slot_use(c, right), NOT_EQUAL, immediate(0)));
    }
    emit_move(&c->as, SCRATCH, slot_operand(c, left));
    emit_move(&c->as, SECOND_SCRATCH, slot_operand(c, right));
    slots_release_operands(c, slot_a(c));
    CALL_PURE(c, apply_to_integers, in_register(SCRATCH), in_register(SECOND_SCRATCH), immediate(operation));
    slot_load(c, slot_a(c), in_register(SCRATCH), TAG_INTEGER);
    return true;
}

static bool compile_shift(Compiler *c, int operation, uint32_t left, uint32_t right) {
    bool is_left = operation == LUA_OPSHL;
    int64_t count = slot_peek(c, right).as.integer;
    if (slot_is_constant(c, right) && (count <= -64 || count >= 64)) {
        slot_set_constant(c, slot_a(c), integer_value(0));
        return true;
    }
    Operand amount = slot_use(c, right), value = slot_use(c, left);
    if (amount.kind == OPERAND_VALUE && count < 0) {
        amount.value = -count;
        is_left = !is_left;
    } else if (amount.kind != OPERAND_VALUE) {
        if ((uint64_t)count >= 64) return compile_rare_case(c, operation, left, right);
        guard(c, words_are(amount, BELOW, immediate(64)));
    }
    Register result = register_for_result(c, slot_a(c), false, value);
    emit_shift(&c->as, is_left ? SHIFT_LEFT : SHIFT_RIGHT, result, value, amount);
    slot_set_register(c, slot_a(c), TAG_INTEGER, result);
    return true;
}

static bool compile_integers(Compiler *c, int operation, uint32_t left, uint32_t right) {
    static const Arithmetic operations[] = {
        [LUA_OPADD] = ADD, [LUA_OPSUB] = SUBTRACT, [LUA_OPMUL] = MULTIPLY, [LUA_OPBAND] = AND,
        [LUA_OPBOR] = OR,  [LUA_OPBXOR] = XOR,     [LUA_OPUNM] = SUBTRACT, [LUA_OPBNOT] = XOR};
    if (operation == LUA_OPSHL || operation == LUA_OPSHR) return compile_shift(c, operation, left, right);
    bool divides = operation == LUA_OPMOD || operation == LUA_OPIDIV;
    if (divides && slot_peek(c, right).as.integer <= 0) return compile_rare_case(c, operation, left, right);
    Operand first = slot_use(c, left), second = slot_use(c, right);
    if (operation == LUA_OPUNM) first = immediate(0);
    if (operation == LUA_OPBNOT) second = immediate(-1);
    if (divides && second.kind != OPERAND_VALUE) guard(c, words_are(second, GREATER, immediate(0)));
    Register result = register_for_result(c, slot_a(c), false, first);
    if (divides) {
        emit_floor_division(&c->as, operation == LUA_OPMOD, result, first, second);
    } else {
        emit_integer(&c->as, operations[operation], result, first, second);
    }
    if (divides || operation == LUA_OPMUL) c->slow_result = result;
    slot_set_register(c, slot_a(c), TAG_INTEGER, result);
    return true;
}

// ---- Floats ----

static MACHINE_CALL double power(double base, double exponent) {
    return float_power(base, exponent);
}

static MACHINE_CALL double modulo(double left, double right) {
    return float_modulo(left, right);
}

static bool is_constant(Compiler *c, uint32_t slot, double number) {
    Value value;
    return slot_is_constant(c, slot) && slot_try_peek(c, slot, &value) && number_as_float(&value) == number;
}

// Dividing by a power of two is the same as multiplying by its reciprocal, which is exact, and is several times as
// fast.
static bool try_take_reciprocal(Compiler *c, uint32_t *divisor) {
    Value value;
    int exponent = 0;
    if (!slot_is_constant(c, *divisor) || !slot_try_peek(c, *divisor, &value)) return false;
    if (fabs(frexp(number_as_float(&value), &exponent)) != 0.5 || exponent < -1000 || exponent > 1000) return false;
    slot_set_constant(c, *divisor = SECOND_TEMPORARY,
                      (Value){.as.number = 1 / number_as_float(&value), .tag = TAG_FLOAT});
    return true;
}

static void compile_floats(Compiler *c, int operation, uint32_t left, uint32_t right) {
    assert(operation >= LUA_OPADD && operation <= LUA_OPUNM);
    static const Arithmetic operations[] = {[LUA_OPADD] = ADD,    [LUA_OPSUB] = SUBTRACT, [LUA_OPMUL] = MULTIPLY,
                                            [LUA_OPDIV] = DIVIDE, [LUA_OPIDIV] = DIVIDE,  [LUA_OPUNM] = XOR};
    if (operation == LUA_OPPOW && is_constant(c, right, 2)) {
        operation = LUA_OPMUL;
        right = left;
    }
    if (operation == LUA_OPPOW || operation == LUA_OPMOD) {
        call_float_function(c, (AnyFunction)(operation == LUA_OPPOW ? power : modulo), NULL, slot_a(c), left, right);
        return;
    }
    Arithmetic arithmetic = operations[operation];
    if (arithmetic == DIVIDE && left != SECOND_TEMPORARY && try_take_reciprocal(c, &right)) arithmetic = MULTIPLY;
    // Only two NaNs make the order matter, and then it is the interpreter's.
    bool has_two_floats = slot_at(c, left)->tag == TAG_FLOAT && slot_at(c, right)->tag == TAG_FLOAT &&
                          !slot_is_constant(c, left) && !slot_is_constant(c, right);
    bool commutes = arithmetic == ADD || arithmetic == MULTIPLY;
    bool swaps = commutes && (has_two_floats ? arithmetic == ADD : slot_is_constant(c, left));
    Operand first = float_operand(c, swaps ? right : left, FLOAT_SCRATCH);
    Operand second = operation == LUA_OPUNM ? compiler_literal(c, (uint64_t)1 << 63)
                                            : float_operand(c, swaps ? left : right, SECOND_FLOAT_SCRATCH);
    Register result = register_for_result(c, slot_a(c), true, first);
    emit_float(&c->as, arithmetic, result, first, second);
    if (operation == LUA_OPIDIV) emit_float_function(&c->as, ROUND_DOWN, result, in_register(result));
    slot_set_register(c, slot_a(c), TAG_FLOAT, c->slow_result = result);
}

// ---- Either ----

static bool compile_numbers(Compiler *c, int operation, uint32_t left, uint32_t right) {
    bool is_unary = operation == LUA_OPUNM || operation == LUA_OPBNOT;
    if (operation_is_bitwise(operation)) {
        bool left_is_constant = left == SECOND_TEMPORARY;
        uint32_t for_left = left_is_constant ? SECOND_TEMPORARY : TEMPORARY, for_right = 1 - for_left;
        if (slot_at(c, left)->tag == TAG_FLOAT && !convert_to_integer(c, left, for_left)) return false;
        if (slot_at(c, left)->tag == TAG_FLOAT) left = for_left;
        if (is_unary) right = left;
        if (slot_at(c, right)->tag == TAG_FLOAT && !convert_to_integer(c, right, for_right)) return false;
        if (slot_at(c, right)->tag == TAG_FLOAT) right = for_right;
    }
    Value first, second, result;
    bool has_hint = slot_try_peek(c, left, &first) && slot_try_peek(c, right, &second) &&
                    arithmetic_apply(operation, &first, &second, &result);
    if (slot_is_constant(c, left) && slot_is_constant(c, right)) {
        if (!has_hint || (result.tag == TAG_FLOAT && isnan(result.as.number))) return false;
        slot_set_constant(c, slot_a(c), result);
        return true;
    }
    if (slot_at(c, left)->tag == TAG_INTEGER && slot_at(c, right)->tag == TAG_INTEGER && operation != LUA_OPDIV &&
        operation != LUA_OPPOW) {
        if (!compile_integers(c, operation, left, right)) return false;
    } else {
        compile_floats(c, operation, left, right);
    }
    if (has_hint) slot_set_hint(c, slot_a(c), result);
    return true;
}

bool compile_arithmetic(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    int operation = opcode_operation(opcode);
    uint32_t left = slot_b(c), right = opcode < OP_NEGATE ? slot_c(c) : left;
    if (opcode >= OP_ADD_INTEGER) {
        slot_set_constant(c, SECOND_TEMPORARY,
                          (Value){.as = instruction_word(c->pc, 1), .tag = instruction_constant_tag(c->word)});
        *(opcode >= OP_INTEGER_SUBTRACT || instruction_x(c->word) != 0 ? &left : &right) = SECOND_TEMPORARY;
    }
    slot_likely_tag(c, right);
    Tag left_tag = slot_guard_tag(c, left), right_tag = slot_guard_tag(c, right);
    if (tag_is_number(left_tag) && tag_is_number(right_tag)) {
        // As in the interpreter, -0.0 - 0 is 0.0.
        if (opcode == OP_SUBTRACT_INTEGER && c->pc[1] == 0) operation = LUA_OPADD;
        return compile_numbers(c, operation, left, right) && go_on(c);
    }
    if (tag_is_number(left_tag)) {
        if (c->vm->type_metatables[LUA_TNUMBER] != NULL) return false;
        guard(c, words_are(FIELD(VM, Vm, type_metatables[LUA_TNUMBER]), EQUAL, immediate(0)));
    }
    return compile_metamethod(c, tag_is_number(left_tag) ? right : left, (Metamethod)(META_ADD + operation),
                              CALLED_TO_STORE, left, right, NO_SECOND);
}
