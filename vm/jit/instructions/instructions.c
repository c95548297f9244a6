// Picks the compiler for each opcode, and compiles the moves. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/bytecode/marks.h"

static Value inline_constant(const Instruction *pc) {
    return (Value){.as = instruction_word(pc, 1), .tag = instruction_constant_tag(*pc)};
}

static bool load_constant(Compiler *c, Value constant) {
    slot_set_constant(c, slot_a(c), constant);
    return go_on(c);
}

static uint32_t in_temporary(Compiler *c, Value constant) {
    slot_set_constant(c, SECOND_TEMPORARY, constant);
    return SECOND_TEMPORARY;
}

// What a loop learns of a variable, unlike what it learns of a copy, lasts to its next turn.
static bool compile_copy(Compiler *c) {
    Value hint;
    if (c->context.at.loop != 0 && c->attempt == 0 && slot_try_peek(c, slot_b(c), &hint)) slot_guard_tag(c, slot_b(c));
    slot_move(c, slot_a(c), slot_b(c));
    return go_on(c);
}

static bool compile_not(Compiler *c) {
    uint32_t operand = slot_b(c);
    Tag tag = slot_at(c, operand)->tag;
    if (tag != TAG_UNKNOWN) return load_constant(c, (Value){.tag = tag <= TAG_FALSE ? TAG_TRUE : TAG_FALSE});
    emit_truth(&c->as, SCRATCH, (Test){tag_of(slot_memory(operand)), NOT_ABOVE, immediate(TAG_FALSE), BYTE});
    emit_integer(&c->as, ADD, SCRATCH, in_register(SCRATCH), immediate(TAG_FALSE));
    emit_store(&c->as, tag_of(slot_memory(slot_a(c))), in_register(SCRATCH), BYTE);
    Value hint;
    bool has_hint = slot_try_peek(c, operand, &hint);
    slot_set_in_memory(c, slot_a(c), TAG_UNKNOWN);
    if (has_hint) slot_set_hint(c, slot_a(c), (Value){.tag = value_is_false(&hint) ? TAG_TRUE : TAG_FALSE});
    return go_on(c);
}

static bool compile_upvalue_field(Compiler *c, bool is_store) {
    if (!compile_get_upvalue(c, TEMPORARY)) return false;
    uint32_t key = in_temporary(c, inline_constant(c->pc));
    return is_store ? compile_set(c, TEMPORARY, key, slot_a(c)) : compile_get(c, TEMPORARY, key);
}

// These have no general form.
static bool compile_move(Compiler *c, Opcode opcode) {
    Instruction word = c->word;
    switch (opcode) {
    case OP_MOVE: return compile_copy(c);
    case OP_LOAD_NILS:
        for (uint32_t index = 0; index < instruction_b(word); index++)
            slot_set_constant(c, slot_a(c) + index, nil_value);
        return go_on(c);
    case OP_LOAD_PRIMITIVE: return load_constant(c, (Value){.tag = (Tag)instruction_x(word)});
    case OP_LOAD_INTEGER: return load_constant(c, integer_value(instruction_j(word)));
    case OP_LOAD_CONSTANT:
    case OP_LOAD_CONSTANT_AGAIN: return load_constant(c, inline_constant(instruction_constant_holder(c->pc)));
    case OP_LOAD_FALSE_JUMP:
        slot_set_constant(c, slot_a(c), (Value){.tag = TAG_FALSE});
        go_to(c, jump_offset(c));
        return true;
    case OP_JUMP: go_to(c, jump_offset(c)); return true;
    case OP_JUMP_FAR: go_to(c, (uint32_t)(c->context.at.offset + instruction_word(c->pc, 1).integer)); return true;
    case OP_GET_UPVALUE: return compile_get_upvalue(c, slot_a(c)) && go_on(c);
    case OP_SET_UPVALUE: return compile_set_upvalue(c);
    case OP_NOT: return compile_not(c);
    case OP_ITERATE_LOOP: return compile_iterate_loop(c);
    default: return opcode >= OP_IF && opcode <= OP_UNLESS_STRING && compile_test(c);
    }
}

static bool compile_specially(Compiler *c, Opcode opcode) {
    switch (opcode) {
    case OP_GET_GLOBAL:
    case OP_GET_UPVALUE_FIELD: return compile_upvalue_field(c, false);
    case OP_SET_GLOBAL:
    case OP_SET_UPVALUE_FIELD: return compile_upvalue_field(c, true);
    case OP_GET_FIELD:
    case OP_GET_METHOD: return compile_get(c, slot_b(c), in_temporary(c, inline_constant(c->pc)));
    case OP_SET_FIELD: return compile_set(c, slot_b(c), in_temporary(c, inline_constant(c->pc)), slot_a(c));
    case OP_GET_INDEX: return compile_get(c, slot_b(c), slot_c(c));
    case OP_SET_INDEX: return compile_set(c, slot_b(c), slot_c(c), slot_a(c));
    case OP_SET_INDEX_CONSTANT:
        slot_set_constant(c, TEMPORARY, inline_constant(c->pc));
        return compile_set(c, slot_b(c), slot_c(c), TEMPORARY);
    case OP_GET_ITEM: return compile_get(c, slot_b(c), in_temporary(c, integer_value(instruction_j(c->word))));
    case OP_SET_ITEM:
        return compile_set(c, slot_b(c), in_temporary(c, integer_value(instruction_j(c->word))), slot_a(c));
    case OP_NEW_TABLE:
    case OP_NEW_RECORD:
    case OP_NEW_ARRAY: return compile_constructor(c);
    case OP_CLOSURE: return compile_closure(c);
    case OP_LENGTH: return compile_length(c);
    case OP_FOR_PREPARE: return compile_for_prepare(c);
    case OP_FOR_STEP:
    case OP_FOR_UP: return compile_for_step(c);
    case OP_ITERATE_PREPARE: return compile_iterate_prepare(c);
    case OP_ITERATE_CALL: return compile_iterate_call(c);
    case OP_VARARG: return compile_vararg(c);
    case OP_CLOSE: return compile_close(c);
    default: break;
    }
    if (opcode >= OP_ADD && opcode <= OP_FLOAT_DIVIDE) return compile_arithmetic(c);
    if (opcode >= OP_IF_EQUAL && opcode < OP_FOR_PREPARE) return compile_comparison(c);
    if (opcode >= OP_CALL && opcode <= OP_TAIL_CALL_OPEN) return compile_call(c);
    return opcode >= OP_RETURN_NONE && opcode <= OP_RETURN_OPEN && compile_return(c);
}

void guard_untraced(Compiler *c) {
    Test is_untraced = {FIELD(VM, Vm, requests), SHARES_NO_BITS, immediate(REQUEST_TRACE), BYTE};
    if (!(c->jit->mode & MODE_TRACES) || c->context.at.is_untraced) return;
    guard_or_give_up(c, is_untraced, MAX_ATTEMPTS);
    c->context.at.is_untraced = true;
}

static bool is_traced(Opcode opcode) {
    return opcode == OP_ITERATE_CALL || (opcode >= OP_CALL && opcode <= OP_RETURN_OPEN && opcode != OP_VARARG);
}

// Whether it takes about a cycle for each of its machine instructions, if it calls nothing.
static bool is_quick(Compiler *c, Opcode opcode) {
    if (opcode == OP_ADD_INTEGER || opcode == OP_SUBTRACT_INTEGER) return slot_at(c, slot_b(c))->tag == TAG_INTEGER;
    if (opcode == OP_ADD || opcode == OP_SUBTRACT)
        return slot_at(c, slot_b(c))->tag == TAG_INTEGER && slot_at(c, slot_c(c))->tag == TAG_INTEGER;
    return opcode < OP_GET_UPVALUE || (opcode >= OP_JUMP && opcode <= OP_FOR_UP && opcode != OP_FOR_PREPARE) ||
           (opcode >= OP_CALL && opcode <= OP_RETURN_OPEN);
}

static void compile_instruction(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    if (instruction_is_marked(c->word)) {
        const uint64_t *mark = marks_word(present_prototype(c), c->pc);
        if (!c->is_counted) {
            emit_move(&c->as, SCRATCH, address_of(mark));
            emit_update(&c->as, ADD, in_memory(SCRATCH, 0), 1, WORD);
        }
        c->is_counted = true;
        if (*mark & MARK_BREAKPOINT && compile_for_interpreter(c)) return;
    }
    if (polls_lines(c) && !is_quick(c, opcode)) c->polled_code = 0;
    if (compile_move(c, opcode)) return;
    if (is_traced(opcode) && c->attempt < MAX_ATTEMPTS) guard_untraced(c);
    if (c->attempt >= MAX_ATTEMPTS || !compile_specially(c, opcode)) compile_generally(c);
}

void instructions_install(Compiler *c) {
    c->compile_instruction = compile_instruction;
    c->compile_results = compile_results;
}
