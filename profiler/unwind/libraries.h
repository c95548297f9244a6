// Numbers the libraries that stacks pass through. A library is a name and a build, wherever and however often it is
// loaded.
//
// Thread: any, also in a signal handler.
// Invariant: the table only grows, and a record never changes once its number is known.
#ifndef TYCHO_PROFILER_UNWIND_LIBRARIES_H
#define TYCHO_PROFILER_UNWIND_LIBRARIES_H

#include "profiler/unwind/machine_stack.h"
#include "profiler/unwind/memory.h"

enum { MAX_LIBRARIES = 4096 };

// A library as it is loaded just now.
typedef struct Module {
    uintptr_t start;
    uintptr_t end;
    uintptr_t load_address;
    uintptr_t unwind_index; // or 0
    uintptr_t dynamic;      // its dynamic section, or 0
    uint32_t library;       // 0 if its headers cannot be read, or the table is full
    bool is_identified;     // no other code can have that number
} Module;

// Returns false if `address` is in no library.
bool libraries_find_module(Memory *memory, uintptr_t address, Module *out);

// The same for code that cannot be unloaded meanwhile. It saves asking the system about the loader's records.
bool libraries_find_held_module(Memory *memory, uintptr_t address, Module *out);

// The value in its dynamic section that has this tag, or 0.
uint64_t module_read_dynamic(Memory *memory, const Module *module, uint64_t tag);

// What tells the library's file from one that has replaced it.
typedef struct LibraryIdentity {
    uint64_t fingerprint; // as in ElfSummary
    int64_t written_time; // of a file without a build id, when the library was first seen
} LibraryIdentity;

LibraryIdentity libraries_get_identity(uint32_t library);

#endif
