// The functions of the string library that have files of their own.
//
// Thread: the state's own.
#ifndef TYCHO_VM_STDLIB_STRING_LIBRARY_H
#define TYCHO_VM_STDLIB_STRING_LIBRARY_H

#include "vm/stdlib/library.h"

// string.rep and string.packsize refuse to go beyond this.
enum { STRING_LIBRARY_MAX_RESULT = INT32_MAX };

int string_library_find(lua_State *L);
int string_library_match(lua_State *L);
int string_library_gmatch(lua_State *L);
int string_library_gsub(lua_State *L);

int string_library_format(lua_State *L);

int string_library_pack(lua_State *L);
int string_library_packsize(lua_State *L);
int string_library_unpack(lua_State *L);

#endif
