// Turning source text or a dumped chunk into a prototype, and back.
#ifndef TYCHO_VM_COMPILER_COMPILER_H
#define TYCHO_VM_COMPILER_COMPILER_H

#include "vm/object/function.h"

// These push a closure whose upvalues are closed and nil. `bytes` has a zero after its `length` bytes, and `name` is
// rooted. They can collect, move the stack and raise: bad input is thrown as LUA_ERRSYNTAX.
void compile_source(lua_State *L, const char *bytes, size_t length, String *name);
void load_dumped_chunk(lua_State *L, const char *bytes, size_t length, String *name);

// Returns 0, or the first other value that `writer` returned.
int dump_chunk(lua_State *L, const Prototype *prototype, lua_Writer writer, void *writer_data, bool strips);

#endif
