// Operators, calls and scope exits in their general form. See operation.h.
#include "vm/interpreter/operation.h"

#include "vm/bytecode/opcodes.h"
#include "vm/execute/closing.h"
#include "vm/execute/concat.h"
#include "vm/execute/semantics.h"
#include "vm/object/table.h"

// An instruction's inline number. It is nil for one that has none.
static Value inline_number(const Instruction *pc) {
    InlineWords words = opcode_info[instruction_opcode(*pc)].words;
    if (words != WORDS_INTEGER && words != WORDS_FLOAT) return nil_value;
    return (Value){.as = instruction_word(pc, 1), .tag = words == WORDS_INTEGER ? TAG_INTEGER : TAG_FLOAT};
}

Step operation_arithmetic(lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    int operation = opcode < OP_ADD_INTEGER ? (int)opcode - OP_ADD : opcode_operation(opcode);
    Value constant = opcode < OP_ADD_INTEGER ? nil_value : inline_number(L->pc);
    L->top = frame_end(L->base);
    const Value *left = operand_b(L);
    const Value *right = opcode >= OP_ADD_INTEGER ? &constant : opcode >= OP_NEGATE ? left : operand_c(L);
    if (opcode >= OP_INTEGER_SUBTRACT || (opcode >= OP_ADD_INTEGER && instruction_x(*L->pc) != 0)) {
        right = left;
        left = &constant;
    }
    const Value *handler = left->tag == TAG_TABLE
                               ? metatable_find(L->vm, left->as.table->metatable, (Metamethod)(META_ADD + operation))
                               : NULL;
    if (handler == NULL) handler = semantics_arithmetic(L, operation, left, right, operand_a(L));
    return handler == NULL ? operation_next(L) : call_metamethod(L, handler, left, right, NULL, FINISH_BY_STORING, 0);
}

static Step execute_length(lua_State *L) {
    const Value *operand = operand_b(L);
    const Value *handler = semantics_length(L, operand, operand_a(L));
    return handler == NULL ? operation_next(L)
                           : call_metamethod(L, handler, operand, operand, NULL, FINISH_BY_STORING, 0);
}

Step operation_concat(lua_State *L, uint32_t count) {
    Value *first = operand_b(L);
    L->top = first + count;
    count = concat_join(L, first, count);
    if (count == 1) {
        value_copy(operand_a(L), first);
        return operation_next(L);
    }
    const Value *left = first + count - 2;
    return call_metamethod(L, concat_find_metamethod(L, left), left, left + 1, NULL, FINISH_GENERALLY, count);
}

static Step branch(lua_State *L, bool truth) {
    bool is_unless = (instruction_opcode(*L->pc) - OP_IF) % 2 != 0;
    return truth != is_unless ? operation_jump(L) : operation_next(L);
}

Step operation_compare(lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    L->top = frame_end(L->base);
    // Each group of opcodes is a run of these, IF and UNLESS by turns. `a > b` is `b < a`.
    enum { EQUAL, LESS, AT_MOST, GREATER, AT_LEAST };
    static const int operations[] = {LUA_OPEQ, LUA_OPLT, LUA_OPLE, LUA_OPLT, LUA_OPLE};
    int relation = opcode >= OP_IF_LESS_FLOAT      ? LESS + ((int)opcode - OP_IF_LESS_FLOAT) / 2
                   : opcode >= OP_IF_EQUAL_INTEGER ? EQUAL + ((int)opcode - OP_IF_EQUAL_INTEGER) / 2
                                                   : EQUAL + ((int)opcode - OP_IF_EQUAL) / 2;
    Value constant = inline_number(L->pc);
    const Value *other = opcode >= OP_IF_EQUAL_INTEGER ? &constant : operand_b(L);
    Comparison comparison = {relation >= GREATER ? other : operand_a(L), relation >= GREATER ? operand_a(L) : other,
                             false};
    const Value *handler = semantics_compare(L, operations[relation], &comparison);
    if (handler == NULL) return branch(L, comparison.result);
    return call_metamethod(L, handler, comparison.left, comparison.right, NULL, FINISH_GENERALLY, comparison.result);
}

static Step execute_close(lua_State *L) {
    upvalues_close(L, operand_a(L));
    return closing_is_pending(L, operand_a(L)) ? closing_begin_next(L, 0) : operation_next(L);
}

// Returns `count` values from register A, once everything is closed.
static Step continue_return(lua_State *L, uint32_t count) {
    upvalues_close(L, L->base);
    L->top = (count > 0 ? operand_a(L) : L->base + instruction_c(*L->pc)) + count;
    if (!closing_is_pending(L, L->base)) return (Step)count;
    L->top = frame_locals_end(L);
    return closing_begin_next(L, count);
}

static Step execute_vararg(lua_State *L) {
    int32_t count = frame_vararg_count(L->base);
    int32_t wanted = (int32_t)instruction_c(*L->pc) - 1;
    L->top = operand_a(L);
    if (wanted < 0) stack_ensure(L, (size_t)count);
    L->top = results_move(operand_a(L), L->base - 1 - count, count, wanted);
    return operation_next(L);
}

static Step execute_iterate_call(lua_State *L) {
    enum { HIDDEN_REGISTERS = 4, CALL_SLOTS = 3 };
    Value *slot = operand_a(L);
    L->top = results_move(slot, slot - HIDDEN_REGISTERS, CALL_SLOTS, CALL_SLOTS);
    return call_begin(L, slot, link_from_pc(L->pc));
}

// These find their own top, or have been left one by the instruction before.
static Step execute_stack_operation(lua_State *L, Opcode opcode) {
    uint32_t b = instruction_b(*L->pc);
    if (opcode == OP_CALL || opcode == OP_TAIL_CALL) L->top = operand_a(L) + 1 + b;
    switch (opcode) {
    case OP_CALL:
    case OP_CALL_OPEN: return call_begin(L, operand_a(L), link_from_pc(L->pc));
    case OP_TAIL_CALL:
    case OP_TAIL_CALL_OPEN: return call_begin_tail(L, operand_a(L));
    case OP_ITERATE_CALL: return execute_iterate_call(L);
    case OP_VARARG: return execute_vararg(L);
    case OP_RETURN_NONE: return continue_return(L, 0);
    case OP_RETURN_ONE: return continue_return(L, 1);
    case OP_RETURN: return continue_return(L, b);
    case OP_RETURN_OPEN: return continue_return(L, (uint32_t)(L->top - operand_a(L)));
    default: UNREACHABLE();
    }
}

Step operation_execute(lua_State *L) {
    Opcode opcode = instruction_opcode(*L->pc);
    if (opcode >= OP_ITERATE_CALL && opcode <= OP_RETURN_OPEN) return execute_stack_operation(L, opcode);
    if (opcode >= OP_NEW_TABLE && opcode <= OP_SET_LIST) return operation_construct(L);
    L->top = frame_end(L->base);
    switch (opcode) {
    case OP_LENGTH: return execute_length(L);
    case OP_FOR_PREPARE: return operation_prepare_for(L);
    case OP_ITERATE_PREPARE: closing_mark(L, operand_a(L) + 3); return operation_jump(L);
    case OP_MARK_TO_CLOSE: closing_mark(L, operand_a(L)); return operation_next(L);
    case OP_CLOSE: return execute_close(L);
    case OP_NEGATE:
    case OP_BIT_NOT: return operation_arithmetic(L);
    default: UNREACHABLE();
    }
}

Step operation_finish(lua_State *L, const Value *result, uint32_t state) {
    Opcode opcode = instruction_opcode(*L->pc);
    if (opcode == OP_CONCAT) {
        value_copy(operand_b(L) + state - 2, result);
        return operation_concat(L, state - 1);
    }
    if (opcode == OP_CLOSE) return execute_close(L);
    if (opcode >= OP_RETURN_NONE) return continue_return(L, state);
    if (opcode >= OP_IF) return branch(L, value_is_false(result) == (state != 0));
    if (opcode_info[opcode].a == OPERAND_OUT || opcode == OP_GET_METHOD) value_copy(operand_a(L), result);
    return operation_next(L);
}
