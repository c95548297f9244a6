// Writes a binary chunk.
#ifndef TYCHO_VM_CHUNK_DUMP_H
#define TYCHO_VM_CHUNK_DUMP_H

#include "vm/object/function.h"

// Returns 0, or the first other value that `writer` returned.
int dump_chunk(lua_State *L, const Prototype *prototype, lua_Writer writer, void *writer_data, bool strips);

#endif
