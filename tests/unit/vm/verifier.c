// The verifier refuses each kind of malformed code.
#include "vm/bytecode/verifier.h"
#include "vm/bytecode/opcodes.h"
#include "vm/compiler/emitter.h"

#include <criterion/criterion.h>

static const char *verdict(const Instruction *code, size_t length) {
    const Prototype prototype = {.register_count = 8, .upvalue_count = 1};
    char scratch[8];
    const char *fault = verify_function(&prototype, code, (uint32_t)length, scratch);
    return fault != NULL ? fault : "accepted";
}

#define VERDICT(...) verdict((Instruction[]){__VA_ARGS__}, sizeof((Instruction[]){__VA_ARGS__}) / sizeof(Instruction))

Test(verifier, operands_stay_inside_the_function) {
    cr_expect_str_eq(VERDICT(make_rr(OP_MOVE, 7, 0), OP_RETURN_NONE), "accepted");
    cr_expect_str_eq(VERDICT(make_rr(OP_MOVE, 8, 0), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(make_rnn(OP_GET_UPVALUE, 0, 1, 0), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(make_rnn(OP_CALL, 6, 2, 1), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(OP_CLOSURE, OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(make_rnn(OP_VARARG, 0, 0, 2), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(OP_MODULO_INTEGER, 0, OP_RETURN_NONE), "bad operand");
}

Test(verifier, a_borrowed_constant_comes_from_an_instruction_of_its_kind) {
    const Instruction load = with_x(OP_LOAD_CONSTANT, TAG_INTEGER);
    cr_expect_str_eq(VERDICT(load, 5, make_rnn(OP_LOAD_CONSTANT_AGAIN, 0, 0, 2), OP_RETURN_NONE), "accepted");
    cr_expect_str_eq(VERDICT(load, 5, make_rnn(OP_LOAD_CONSTANT_AGAIN, 0, 0, 3), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(load, 5, make_rnn(OP_LOAD_CONSTANT_AGAIN, 0, 0, 0), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(load, load, make_rnn(OP_LOAD_CONSTANT_AGAIN, 0, 0, 1), OP_RETURN_NONE), "bad operand");
    cr_expect_str_eq(VERDICT(load, 5, make_rnn(OP_INIT_FIELD_AGAIN, 0, 0, 2), OP_RETURN_NONE), "bad operand");
    for (uint32_t distance = 2; distance <= 5; distance++) {
        Instruction both = make_rnn(OP_INIT_FIELD_BOTH_AGAIN, 0, distance, 2);
        cr_expect_str_eq(VERDICT(load, 5, OP_INIT_FIELD, 0, both, OP_RETURN_NONE),
                         distance == 4 ? "accepted" : "bad operand");
    }
}

Test(verifier, control_stays_on_instructions) {
    cr_expect_str_eq(VERDICT(instruction_with_j(OP_JUMP, 3), OP_ADD_INTEGER, 1, OP_RETURN_NONE), "accepted");
    cr_expect_str_eq(VERDICT(instruction_with_j(OP_JUMP, 2), OP_ADD_INTEGER, 1, OP_RETURN_NONE), "bad jump");
    cr_expect_str_eq(VERDICT(instruction_with_j(OP_JUMP, -1), OP_RETURN_NONE), "bad jump");
    cr_expect_str_eq(VERDICT(OP_MOVE, OP_FOR_UP, OP_RETURN_NONE), "bad jump");
    cr_expect_str_eq(VERDICT(OP_RETURN_NONE, OP_MOVE), "no final return");
}

Test(verifier, an_open_list_is_taken_at_once) {
    cr_expect_str_eq(VERDICT(OP_CALL, OP_RETURN_OPEN), "accepted");
    cr_expect_str_eq(VERDICT(OP_CALL, OP_RETURN_NONE), "instruction out of place");
    cr_expect_str_eq(VERDICT(OP_MOVE, OP_RETURN_OPEN), "instruction out of place");
    cr_expect_str_eq(VERDICT(instruction_with_j(OP_JUMP, 2), OP_CALL, OP_RETURN_OPEN), "bad jump");
}
