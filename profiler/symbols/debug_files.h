// Finds the files that hold a library's debug information, in the places where gdb looks. It never asks a server.
//
// Thread: any.
// Invariant: a file is used only if its build id, or else its checksum, is the one that is wanted.
#ifndef TYCHO_PROFILER_SYMBOLS_DEBUG_FILES_H
#define TYCHO_PROFILER_SYMBOLS_DEBUG_FILES_H

#include "profiler/symbols/elf_file.h"

// By the library's build id, in hexadecimal, or by the .gnu_debuglink of its `file`, which need not be open.
bool debug_files_open_separate(const char *build_id, const ElfFile *file, ElfFile *out);

// The file into which dwz has moved what several have in common. Returns true, without one, if `file` names none.
bool debug_files_open_shared(const ElfFile *file, ElfFile *out);

#endif
