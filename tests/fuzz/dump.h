// Dumps a function into memory that the caller frees.
#ifndef TYCHO_TESTS_FUZZ_DUMP_H
#define TYCHO_TESTS_FUZZ_DUMP_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "lua.h"

typedef struct Dump {
    char *bytes;
    size_t length;
} Dump;

static inline int write_to_file(lua_State *L, const void *bytes, size_t length, void *file) {
    (void)L;
    return fwrite(bytes, 1, length, file) != length;
}

static inline Dump dump_top(lua_State *L, bool strips) {
    Dump dump;
    FILE *file = open_memstream(&dump.bytes, &dump.length);
    if (lua_dump(L, write_to_file, file, strips) != 0 || fclose(file) != 0) abort();
    return dump;
}

#endif
