// Instructions in their general form. The interpreter does the common cases itself, and comes here for the rest.
//
// All of these work on the instruction at `L->pc`, and can collect, raise and move the stack. They take any waiting
// sample before the pc moves on, so that an instruction is charged with its own time.
#ifndef TYCHO_VM_INTERPRETER_OPERATION_H
#define TYCHO_VM_INTERPRETER_OPERATION_H

#include "vm/bytecode/opcodes.h"
#include "vm/execute/call.h"
#include "vm/object/requests.h"

// Any instruction that the interpreter does not send straight to its family.
Step operation_execute(lua_State *L);

// Completes the instruction after the metamethod that it called has returned `result`.
Step operation_finish(lua_State *L, const Value *result, uint32_t state);

// Families of instructions.
Step operation_arithmetic(lua_State *L);
Step operation_compare(lua_State *L);
Step operation_get(lua_State *L, const Value *object, const Value *key);
Step operation_set(lua_State *L, const Value *object, const Value *key, const Value *value);
Step operation_get_field(lua_State *L, const Value *object);
Step operation_set_field(lua_State *L, const Value *object);
Step operation_construct(lua_State *L);
Step operation_prepare_for(lua_State *L);

// Joins the first `count` operands of a CONCAT.
Step operation_concat(lua_State *L, uint32_t count);

ALWAYS_INLINE Value *operand_a(const lua_State *L) {
    return register_at(L->base, instruction_a(*L->pc));
}
ALWAYS_INLINE Value *operand_b(const lua_State *L) {
    return register_at(L->base, instruction_b(*L->pc));
}
ALWAYS_INLINE Value *operand_c(const lua_State *L) {
    return register_at(L->base, instruction_c(*L->pc));
}

ALWAYS_INLINE Step operation_move_on(lua_State *L, ptrdiff_t words) {
    vm_poll_sample(L->vm);
    L->pc += words;
    return STEP_RUN;
}

ALWAYS_INLINE Step operation_next(lua_State *L) {
    return operation_move_on(L, instruction_length(*L->pc));
}
ALWAYS_INLINE Step operation_jump(lua_State *L) {
    return operation_move_on(L, instruction_j(*L->pc));
}

#endif
