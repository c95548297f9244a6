// To-be-closed variables. Each thread chains their slots from the highest down, through `aux`.
#ifndef TYCHO_VM_EXECUTE_CLOSING_H
#define TYCHO_VM_EXECUTE_CLOSING_H

#include "vm/execute/call.h"
#include "vm/execute/stack.h"

// Lists a slot of the top frame, unless it is false or nil. Raises if its value has no __close.
void closing_mark(lua_State *L, Value *slot);

ALWAYS_INLINE bool closing_is_pending(const lua_State *L, const Value *level) {
    return L->last_to_close != 0 && L->last_to_close >= stack_offset(L, level);
}

// Unlists the highest variable and calls its __close with no error, as call_metamethod does.
Step closing_begin_next(lua_State *L, uint32_t state);

// Unlists the highest variable and drops all above it but the error object on top of the stack. Then it pushes a call
// to __close with that error, and returns the call's slot, which is just above the error.
Value *closing_push_with_error(lua_State *L);

// Closes the variables from the stack offset `level` up, with no error. A __close cannot yield.
void closing_close_from_c(lua_State *L, uint32_t level);

#endif
