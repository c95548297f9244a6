// What the fuzzers of the two kinds of binary chunk ask of one.
//
// What loads is never run, since binary chunks are trusted. It must still be safe to list, name and collect, and its
// own dump must load.
#ifndef TYCHO_TESTS_FUZZ_LOADED_CHUNK_H
#define TYCHO_TESTS_FUZZ_LOADED_CHUNK_H

#include "lauxlib.h"
#include "tests/fuzz/dump.h"
#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/observe/listing.h"

#include <stdlib.h>

enum { MAX_NAMED_OFFSET = 256 }; // naming reads the code from its start each time

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static inline lua_State *shared_state(void) {
    static lua_State *L;
    if (L == NULL) {
        setenv("TYCHO_STRESS", "malloc", false);
        L = luaL_newstate();
    }
    return L;
}

static inline int load_and_free(lua_State *L, Dump chunk) {
    int status = luaL_loadbufferx(L, chunk.bytes, chunk.length, "=input", "b");
    free(chunk.bytes);
    return status;
}

static inline void name_operands(const Prototype *prototype) {
    for (uint32_t offset = 0; offset < prototype->code_length && offset < MAX_NAMED_OFFSET;
         offset += instruction_length(prototype->code[offset])) {
        name_callee(prototype, offset);
        name_register(prototype, offset, offset % prototype->register_count);
    }
    for (uint32_t index = 0; index < prototype->child_count; index++) name_operands(prototype->children[index]);
}

static inline void inspect_top(lua_State *L) {
    static FILE *nowhere;
    if (nowhere == NULL) nowhere = fopen("/dev/null", "w");
    lua_gc(L, LUA_GCCOLLECT);
    disassemble_function_at(L, -1, nowhere);
    name_operands(((const LuaClosure *)lua_topointer(L, -1))->prototype);
    lua_Debug description;
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">SuL", &description);
    lua_pop(L, 1);
    if (load_and_free(L, dump_top(L, false)) != LUA_OK) abort();
}

// Frees the chunk.
static inline void check_chunk(lua_State *L, Dump chunk) {
    int status = load_and_free(L, chunk);
    if (status == LUA_OK)
        inspect_top(L);
    else if (status != LUA_ERRSYNTAX)
        abort();
}

#endif
