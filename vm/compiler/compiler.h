// Turns source text into a prototype.
#ifndef TYCHO_VM_COMPILER_COMPILER_H
#define TYCHO_VM_COMPILER_COMPILER_H

#include "vm/object/function.h"

// Pushes a closure whose upvalues are closed and nil. `bytes` has a zero after its `length` bytes, and `name` is
// rooted. Can collect, move the stack and raise: bad input is thrown as LUA_ERRSYNTAX.
void compile_source(lua_State *L, const char *bytes, size_t length, String *name);

#endif
