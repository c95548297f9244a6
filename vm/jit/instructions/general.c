// Calls of C: helpers for the general forms, and pure functions. See instructions.h.
#include "vm/jit/instructions/instructions.h"

#include "vm/bytecode/marks.h"

static const RegisterSet all_value_registers = VALUE_REGISTERS | FLOAT_VALUE_REGISTERS;

void forget_after_other_code(Compiler *c) {
    slots_forget_tables(c);
    slots_forget_captured(c);
    c->context.at.room = 0;
    c->context.at.is_untraced = false;
}

void call_helper(Compiler *c, HelperKind kind, uint32_t number, uint32_t end, bool runs_code) {
    Assembler *as = &c->as;
    *slot_at(c, TEMPORARY) = *slot_at(c, SECOND_TEMPORARY) = unknown_slot;
    memos_forget_all(c);
    slots_forget_from(c, end);
    slots_write_back_below(c, end);
    registers_spill(c, all_value_registers);
    bool takes_count = kind >= HELPER_CALL && kind <= HELPER_YIELD;
    if (!takes_count) store_open_end(c);
    int64_t frame_offset = slot_memory(slot_of_register(c, 0)).value;
    if (frame_offset != 0) emit_integer(as, ADD, BASE, in_register(BASE), immediate(frame_offset));
    if (takes_count) emit_move(as, HELPER_NUMBER, immediate(number));
    emit_move(as, SECOND_SCRATCH, address_of(c->pc));
    emit_move(as, SCRATCH, near_code(as, &c->jit->helpers[kind]));
    emit_call_through(as, near_code(as, &c->jit->functions[FUNCTION_CALL_HELPER]));
    if (frame_offset != 0) emit_integer(as, SUBTRACT, BASE, in_register(BASE), immediate(frame_offset));
    c->context.at.open_end = 0;
    c->polled_code = 0;
    c->context.at.has_called |= takes_count || kind == HELPER_CONCAT;
    slots_forget_hints(c);
    if (runs_code) forget_after_other_code(c);
}

bool compile_for_interpreter(Compiler *c) {
    if (instruction_is_marked(c->word)) {
        emit_move(&c->as, SCRATCH, address_of(marks_word(present_prototype(c), c->pc)));
        emit_update(&c->as, ADD, in_memory(SCRATCH, 0), -1, WORD); // the interpreter counts it
    }
    call_helper(c, HELPER_INTERPRET, 0, c->live_end, false);
    return c->has_ended = true;
}

static HelperKind choose_helper(Opcode opcode) {
    if (opcode >= OP_GET_GLOBAL && opcode <= OP_SET_ITEM) {
        bool is_read = opcode_info[opcode].a == OPERAND_OUT || opcode == OP_GET_METHOD;
        return is_read ? HELPER_GET : HELPER_SET;
    }
    if (opcode >= OP_NEW_TABLE && opcode <= OP_SET_LIST) return HELPER_CONSTRUCT;
    if (opcode >= OP_CALL && opcode <= OP_TAIL_CALL_OPEN) return HELPER_CALL;
    return opcode == OP_CLOSURE ? HELPER_CLOSURE : opcode == OP_CONCAT ? HELPER_CONCAT : HELPER_OTHER;
}

// Without these, no metamethod can be called.
static bool may_run_code(Compiler *c, Opcode opcode) {
    if (opcode != OP_CONCAT)
        return !(opcode >= OP_NEW_TABLE && opcode <= OP_CLOSURE) && opcode != OP_FOR_PREPARE && opcode != OP_VARARG;
    for (uint32_t slot = slot_b(c); slot < slot_b(c) + instruction_c(c->word); slot++) {
        if (!tag_is_number(slot_at(c, slot)->tag) && !tag_is_string(slot_at(c, slot)->tag)) return true;
    }
    return false;
}

static void forget_results(Compiler *c, Opcode opcode) {
    uint32_t a = slot_a(c);
    if (opcode == OP_CONCAT) slots_forget_from(c, slot_b(c));
    if (opcode >= OP_INIT_FIELD && opcode <= OP_SET_LIST) slots_forget_tables(c);
    // The collector clears the registers above what is being made.
    bool makes_object = opcode == OP_NEW_TABLE || opcode == OP_NEW_LARGE_TABLE || opcode == OP_CLOSURE;
    if (makes_object || (opcode_info[opcode].a == OPERAND_BASE && opcode != OP_ITERATE_PREPARE))
        slots_forget_from(c, opcode == OP_SET_LIST ? a + 1 : a);
    if (opcode >= OP_NEW_TABLE && opcode <= OP_NEW_ARRAY) {
        slot_set_in_memory(c, a, TAG_TABLE);
        slot_learn(c, a, opcode == OP_NEW_RECORD ? instruction_word(c->pc, 1) : (Payload){0}, SLOT_HAS_NO_METATABLE);
    } else if (opcode == OP_CLOSURE) {
        slot_set_in_memory(c, a, TAG_LUA_CLOSURE);
        slot_learn(c, a, (Payload){.pointer = present_prototype(c)->children[instruction_j(c->word)]}, 0);
    } else if (opcode_info[opcode].a == OPERAND_OUT) {
        slot_set_in_memory(c, a, TAG_UNKNOWN);
    }
}

static uint32_t count_arguments(const Compiler *c) {
    if (!instruction_takes_open_list(c->word)) return instruction_b(c->word);
    return c->context.at.open_end != 0 ? c->context.at.open_end - slot_a(c) - 1 : OPEN_COUNT;
}

bool compile_generally(Compiler *c) {
    Opcode opcode = instruction_opcode(c->word);
    if (opcode == OP_FOR_STEP || opcode == OP_FOR_UP) return compile_for_interpreter(c);
    if (opcode == OP_ITERATE_PREPARE) note_iteration_start(c);
    HelperKind kind = choose_helper(opcode);
    call_helper(c, kind, kind == HELPER_CALL ? count_arguments(c) : 0, c->live_end, may_run_code(c, opcode));
    if (opcode >= OP_RETURN_NONE && opcode <= OP_RETURN_OPEN) return c->has_ended = true;
    forget_results(c, opcode);
    if (opcode_info[opcode].c != OPERAND_JUMP) return go_on(c);
    emit_move(&c->as, SCRATCH, FIELD(VM, Vm, running));
    Test has_jumped = words_are(FIELD(SCRATCH, lua_State, pc), EQUAL, address_of(c->pc + instruction_j(c->word)));
    return branch(c, has_jumped, MAY_HOLD, jump_offset(c), next_offset(c));
}

void call_pure(Compiler *c, AnyFunction function, const Operand *arguments, uint32_t count) {
    registers_spill(c, all_value_registers & ~(RegisterSet)PRESERVED_REGISTERS);
    recent_forget_all(c);
    c->polled_code = 0;
    c->pinned &= PRESERVED_REGISTERS;
    for (uint32_t index = 0; index < count; index++)
        (arguments[index].kind == OPERAND_MEMORY ? emit_address : emit_move)(&c->as, argument_registers[index],
                                                                             arguments[index]);
    emit_call_through(&c->as, compiler_literal(c, (uintptr_t)function));
}

void call_routine(Compiler *c, Routine routine) {
    jump_set_target(&c->as, emit_call(&c->as), c->jit->routines[routine]);
}
