// Asks a file's DWARF, through libdw, which functions an address is in, and at which lines.
//
// Thread: one at a time.
// Invariant: a unit of compilation is read only when an address lies in it.
#ifndef TYCHO_PROFILER_SYMBOLS_DEBUG_INFO_H
#define TYCHO_PROFILER_SYMBOLS_DEBUG_INFO_H

#include "profiler/symbols/elf_file.h"
#include "profiler/symbols/libdw.h"
#include "profiler/symbols/readable_name.h"

enum { MAX_SOURCE_FUNCTIONS = 64 };

// Its texts last until the DebugInfo is closed.
typedef struct SourceFunction {
    const char *name; // readable; NULL if it is not known
    const char *file; // or NULL
    int32_t definition_line;
    int32_t line;
} SourceFunction;

typedef struct DebugInfo DebugInfo;

// `shared` is dwz's file, and need not be open. Both files and `libdw` must outlive the result. Returns NULL if there
// is no debug information or no memory.
DebugInfo *debug_info_open(const Libdw *libdw, const ElfFile *file, const ElfFile *shared);
void debug_info_close(DebugInfo *info); // NULL is allowed

// Whether it has run out of memory. It then finds nothing any more.
bool debug_info_is_spoiled(const DebugInfo *info);

// Gives the function at `address` and those that are inlined in it there, outermost first, and returns their number.
// The first has no name unless `names_first`, since finding one can take long.
uint32_t debug_info_find(DebugInfo *info, uint32_t address, bool names_first, SourceFunction out[MAX_SOURCE_FUNCTIONS]);

#endif
