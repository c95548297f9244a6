// Names the functions at a place in a library's code, from its symbols and debug information.
//
// Thread: any, but not in a signal handler or inside malloc. It may take long, and opens libdw.
#ifndef TYCHO_PROFILER_SYMBOLS_SYMBOLS_H
#define TYCHO_PROFILER_SYMBOLS_SYMBOLS_H

#include "profiler/unwind/machine_stack.h"

typedef struct Symbol {
    const char *name;         // demangled; or, if there is none, as in "libexpat.so.1+0x4a30", where it starts
    const char *file;         // that defines the function, or NULL
    int32_t definition_line;  // or 0
    int32_t line;             // that the function had reached, in `file`; or 0
    uint32_t function_offset; // where the machine code that holds it starts
    bool is_inlined;
} Symbol;

// Its texts last only for the call. Returns false to stop.
typedef bool (*SymbolVisitor)(void *context, const Symbol *symbol);

// Holds the files that have been read, until it is closed.
typedef struct SymbolReader SymbolReader;

// Returns NULL if there is no memory.
SymbolReader *symbol_reader_open(void);
void symbol_reader_close(SymbolReader *reader); // NULL is allowed

// Visits the function at `address`, and then those that are inlined in it there, outermost first. There is always one.
void symbol_reader_visit(SymbolReader *reader, CodeAddress address, SymbolVisitor visit, void *context);

#endif
