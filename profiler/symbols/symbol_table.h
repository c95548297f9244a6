// The functions in an ELF symbol table, by address.
//
// Thread: one at a time.
// Invariant: a function's name is given only to its own code, never to what merely comes after it.
#ifndef TYCHO_PROFILER_SYMBOLS_SYMBOL_TABLE_H
#define TYCHO_PROFILER_SYMBOLS_SYMBOL_TABLE_H

#include "profiler/symbols/elf_file.h"
#include "profiler/symbols/ranges.h"
#include "profiler/unwind/libraries.h"

// An empty one is all zeros.
typedef struct SymbolTable {
    Bytes symbols;
    Bytes names;
    Ranges functions;
    uint8_t *copy; // that holds both, unless a file does
} SymbolTable;

typedef enum { SYMBOLS_ALL = 2, SYMBOLS_EXPORTED = 11 } SymbolKind; // as ELF numbers their sections

// These fill an empty table, or return false. The file must outlive the table, and the module need not.
bool symbol_table_read_file(SymbolTable *table, const ElfFile *file, SymbolKind kind);
bool symbol_table_read_exports(SymbolTable *table, Memory *memory, const Module *module);

void symbol_table_clear(SymbolTable *table);

// Returns the name of the function that holds `address`, or NULL. A symbol without a size holds only its first byte.
const char *symbol_table_find(SymbolTable *table, uint32_t address, uint32_t *out_start);

#endif
