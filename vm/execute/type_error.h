// Errors about operands. Given a pointer to a register or an upvalue of the top frame, they name the variable.
#ifndef TYCHO_VM_EXECUTE_TYPE_ERROR_H
#define TYCHO_VM_EXECUTE_TYPE_ERROR_H

#include "vm/bytecode/names.h"
#include "vm/object/frame.h"

// The `__name` of a table's or userdata's metatable, or else the name of the type.
const char *value_type_name(const Vm *vm, const Value *value);

// How `caller` names the function that it is calling.
ValueName frame_name_callee(const Frame *caller);

// "attempt to `action` a nil value (field 'x')"
NO_RETURN COLD void error_bad_operand(lua_State *L, const Value *operand, const char *action);

NO_RETURN COLD void error_not_callable(lua_State *L, const Value *callee);
NO_RETURN COLD void error_bad_arithmetic(lua_State *L, int operation, const Value *left, const Value *right);
NO_RETURN COLD void error_bad_comparison(lua_State *L, const Value *left, const Value *right);

#endif
