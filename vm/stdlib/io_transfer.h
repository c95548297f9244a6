// Reads and writes Lua values on an open file, for the io library.
//
// Thread: the state's own.
#ifndef TYCHO_VM_STDLIB_IO_TRANSFER_H
#define TYCHO_VM_STDLIB_IO_TRANSFER_H

#include "vm/stdlib/library.h"

// Reads by the formats in arguments `first` to `last`, or one line if there are none. Pushes what `read` returns, and
// gives their count.
int io_transfer_read(lua_State *L, const luaL_Stream *stream, int first, int last);

// Writes arguments `first` to `last`. Returns false, with errno set, if any write failed.
bool io_transfer_write(lua_State *L, const luaL_Stream *stream, int first, int last);

#endif
