// The C functions that the libraries hand out at run time. No table holds them, so profiles name them by address.
#ifndef TYCHO_VM_STDLIB_MADE_FUNCTIONS_H
#define TYCHO_VM_STDLIB_MADE_FUNCTIONS_H

#include "lua.h"

int base_ipairs_step(lua_State *L);
int coroutine_call_wrapped(lua_State *L);
int io_lines_step(lua_State *L);
int io_lines_step_or_close(lua_State *L);
int string_library_gmatch_step(lua_State *L);
int utf8_library_step_strict(lua_State *L);
int utf8_library_step_lax(lua_State *L);

#endif
