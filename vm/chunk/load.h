// Reads a binary chunk in Tycho's own format.
#ifndef TYCHO_VM_CHUNK_LOAD_H
#define TYCHO_VM_CHUNK_LOAD_H

#include "vm/chunk/reader.h"

// Says whether Tycho wrote what follows the header, and not luac5.4. Can collect, move the stack and raise.
bool chunk_is_dumped(ChunkReader *reader);

// Reads on from the header, and pushes a closure whose upvalues are closed and nil. Can collect, move the stack and
// raise: bad input is thrown as LUA_ERRSYNTAX.
void load_dumped_chunk(const ChunkReader *reader);

#endif
