// What the auxiliary library needs of chunks.c.
#ifndef TYCHO_VM_API_CHUNKS_H
#define TYCHO_VM_API_CHUNKS_H

#include "lua.h"

// lua_load for a reader of our own, whose calls no program can count. It reads everything first, which is faster.
int chunk_load_whole(lua_State *L, lua_Reader reader, void *reader_data, const char *name, const char *mode);

// Loads without a copy. A zero follows the bytes, and they stay as they are until it returns.
int chunk_load_in_place(lua_State *L, const char *bytes, size_t length, const char *name, const char *mode);

#endif
