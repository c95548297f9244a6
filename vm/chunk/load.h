// Reads a binary chunk.
#ifndef TYCHO_VM_CHUNK_LOAD_H
#define TYCHO_VM_CHUNK_LOAD_H

#include "vm/chunk/input.h"
#include "vm/object/function.h"

// Pushes a closure whose upvalues are closed and nil. `input` has had its first piece read, and `name` is
// rooted. Can collect, move the stack and raise: bad input is thrown as LUA_ERRSYNTAX.
void load_dumped_chunk(lua_State *L, ChunkInput *input, String *name);

#endif
