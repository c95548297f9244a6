// Reads a binary chunk.
#ifndef TYCHO_VM_CHUNK_LOAD_H
#define TYCHO_VM_CHUNK_LOAD_H

#include "vm/object/function.h"

// Pushes a closure whose upvalues are closed and nil. `bytes` has a zero after its `length` bytes, and `name` is
// rooted. Can collect, move the stack and raise: bad input is thrown as LUA_ERRSYNTAX.
void load_dumped_chunk(lua_State *L, const char *bytes, size_t length, String *name);

#endif
