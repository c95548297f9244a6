// Loads a chunk that luac5.4 or lua5.4 wrote, by translating it to Tycho's bytecode.
#ifndef TYCHO_VM_LUAC_LOAD_H
#define TYCHO_VM_LUAC_LOAD_H

#include "vm/chunk/reader.h"

// Reads on from the header, and pushes a closure whose upvalues are closed and nil. Can collect, move the stack and
// raise: bad input is thrown as LUA_ERRSYNTAX.
void load_luac_chunk(const ChunkReader *reader);

#endif
