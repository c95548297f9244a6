// For a system whose C stacks are not read, so that there is no machine code to name. See symbols.h.
#include "profiler/symbols/symbols.h"

SymbolReader *symbol_reader_open(void) {
    return NULL;
}

void symbol_reader_close(SymbolReader *reader) {
    (void)reader;
}

void symbol_reader_visit(SymbolReader *reader, CodeAddress address, SymbolVisitor visit, void *context) {
    (void)reader, (void)address, (void)visit, (void)context;
}
