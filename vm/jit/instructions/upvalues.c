// Reading, writing and closing upvalues. See instructions.h.
#include "vm/jit/instructions/instructions.h"

static void load_upvalue(Compiler *c, Register to) {
    Operand closure = slot_operand(c, c->context.at.frame->slot);
    if (closure.kind != OPERAND_REGISTER) emit_move(&c->as, to, closure);
    emit_move(&c->as, to, upvalue_of(closure.kind == OPERAND_REGISTER ? closure.reg : to, instruction_b(c->word)));
}

bool compile_get_upvalue(Compiler *c, uint32_t to) {
    uint32_t index = instruction_b(c->word), memo = memo_of_upvalue(c, index);
    if (memo_is_set(c, memo)) {
        slot_move(c, to, memo);
        if (to == TEMPORARY && slot_is_in_register(slot_at(c, to))) slot_register(c, to);
        return true;
    }
    Value hint = *slot_peek(c, c->context.at.frame->slot).as.lua_closure->upvalues[index]->location;
    if (to == TEMPORARY && hint.tag != TAG_TABLE) return false;
    load_upvalue(c, SCRATCH);
    emit_move(&c->as, SCRATCH, FIELD(SCRATCH, Upvalue, location));
    Operand value = in_memory(SCRATCH, 0);
    if (to == TEMPORARY) guard(c, has_tag(value, TAG_TABLE));
    load_value(c, to, value, to == TEMPORARY ? TAG_TABLE : guard_value(c, value, hint), hint);
    memo_set(c, memo, to);
    return true;
}

bool compile_set_upvalue(Compiler *c) {
    if (c->context.at.frame->parent != NULL || c->vm->has_joined_upvalues) slots_forget_captured(c);
    uint32_t index = instruction_b(c->word), value = slot_a(c), memo = memo_of_upvalue(c, index);
    bool needs_barrier = tag_is_object(slot_at(c, value)->tag);
    Register upvalue = needs_barrier ? register_take(c, false, NO_REGISTER) : SCRATCH;
    load_upvalue(c, upvalue);
    emit_move(&c->as, SCRATCH, FIELD(upvalue, Upvalue, location));
    slot_store(c, in_memory(SCRATCH, 0), value);
    if (needs_barrier) emit_barrier(c, upvalue, value);
    memos_forget_upvalue(c, present_prototype(c)->upvalues[index].name);
    if (!c->vm->has_joined_upvalues) memo_set(c, memo, value);
    return go_on(c);
}

static MACHINE_CALL void close_from(const Vm *vm, const Value *level) {
    upvalues_close(vm->running, level);
}

// Captured registers are always in the stack.
void close_upvalues(Compiler *c, uint32_t first_slot) {
    if (present_function(c)->facts.makes_closures) CALL_PURE(c, close_from, in_register(VM), slot_memory(first_slot));
}

bool guard_nothing_to_close(Compiler *c) {
    if (c->attempt > 0 && c->vm->running->last_to_close != 0) return false;
    emit_move(&c->as, SCRATCH, FIELD(VM, Vm, running));
    guard(c, (Test){FIELD(SCRATCH, lua_State, last_to_close), EQUAL, immediate(0), FOUR_BYTES});
    return true;
}

bool compile_close(Compiler *c) {
    const FunctionFacts *facts = &present_function(c)->facts;
    if ((facts->has_variables_to_close || facts->has_generic_loops) && !guard_nothing_to_close(c)) return false;
    close_upvalues(c, slot_a(c));
    return go_on(c);
}
