// Joining strings and numbers.
#ifndef TYCHO_VM_EXECUTE_CONCAT_H
#define TYCHO_VM_EXECUTE_CONCAT_H

#include "vm/object/state.h"

// Joins as many as it can of the last of `count` stack slots from `first`, which are below `L->top`, into the lowest of
// them. Returns how many values that leaves: if more than one, the last two need a metamethod. Can collect and raise.
uint32_t concat_join(lua_State *L, Value *first, uint32_t count);

// Returns the __concat of `left[0]` or `left[1]`, or raises.
const Value *concat_find_metamethod(lua_State *L, const Value *left);

// Turns the number in `slot` into a string. Can collect and raise.
void value_convert_to_string(lua_State *L, Value *slot);

#endif
