// Turns source text into a prototype.
#ifndef TYCHO_VM_COMPILER_COMPILER_H
#define TYCHO_VM_COMPILER_COMPILER_H

#include "vm/chunk/input.h"
#include "vm/object/function.h"

// Pushes a closure whose upvalues are closed and nil. `input` has had its first piece read, and `name` is
// rooted. Can collect, move the stack and raise: bad input is thrown as LUA_ERRSYNTAX.
void compile_source(lua_State *L, ChunkInput *input, String *name);

#endif
