// Shared libraries that hold Lua modules.
//
// Thread: any. Paths are in the C library's own encoding.
#ifndef TYCHO_BASE_MODULE_H
#define TYCHO_BASE_MODULE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Module Module;
typedef void (*ModuleFunction)(void);

// Why a call failed, in the system's words. `text` may point into `room`, and lasts until the thread's next call.
typedef struct ModuleError {
    const char *text;
    char room[512];
} ModuleError;

// `identity` is the pointer that this Lua's lua_typename gives for nil. Where a module names the library that it takes
// Lua from, one that would call another copy of Lua is refused, since the two cannot share a state.
Module *module_open(const char *path, bool shares_symbols, const char *identity, ModuleError *out_error);
ModuleFunction module_find_function(Module *module, const char *name, ModuleError *out_error);
void module_close(Module *module);

enum { PROGRAM_FOLDER_CAPACITY = 1024 };

// What '!' stands for in a search path: on Windows, the program's folder. Returns false if it stands for itself.
bool module_find_program_folder(char out[PROGRAM_FOLDER_CAPACITY]);

#endif
