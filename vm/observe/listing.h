// Lists a function's bytecode, for --print-bytecode.
#ifndef TYCHO_VM_OBSERVE_LISTING_H
#define TYCHO_VM_OBSERVE_LISTING_H

#include "lua.h"

#include <stdio.h>

// Lists the Lua function at the stack index `index`, then the functions inside it. Lists nothing for any other value.
void disassemble_function_at(lua_State *L, int index, FILE *out);

#endif
