// The names of the standard libraries' C functions, by address, whatever a program has done to their tables.
//
// Thread: any.
#ifndef TYCHO_VM_STDLIB_STANDARD_NAMES_H
#define TYCHO_VM_STDLIB_STANDARD_NAMES_H

#include "vm/stdlib/library.h"

// Each library's file defines its own. One of the two lists is NULL.
typedef struct StandardNames {
    const char *prefix;
    const LibraryFunction *builtins;
    const luaL_Reg *functions;
} StandardNames;

extern const StandardNames base_names, base_next_names, coroutine_names, debug_names, file_names, io_names, math_names,
    os_names, package_names, string_names, table_names, utf8_names;

// The C functions that the libraries hand out at run time, which no table holds.
int base_ipairs_step(lua_State *L);
int coroutine_call_wrapped(lua_State *L);
int io_lines_step(lua_State *L);
int io_lines_step_or_close(lua_State *L);
int string_library_gmatch_step(lua_State *L);
int utf8_library_step_strict(lua_State *L);
int utf8_library_step_lax(lua_State *L);

// Its first argument stays the module's name until it returns.
int package_require(lua_State *L);
bool package_is_searcher(lua_CFunction function);

enum { STANDARD_NAME_BYTES = 32 };

// Writes a name such as "string.format". Returns false if no library has the function.
bool standard_names_find(lua_CFunction function, char out[STANDARD_NAME_BYTES]);

// A name such as "string.gmatch iterator", or NULL.
const char *standard_names_find_made(lua_CFunction function);

// Every function that standard_names_find knows lies in this range, so most others need not be looked for.
typedef struct AddressRange {
    uintptr_t lowest;
    uintptr_t highest;
} AddressRange;

AddressRange standard_names_measure(void);

#endif
