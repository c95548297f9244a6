// Fuzzes the chunk loader and its verifier. The input is a chunk without its checksum, which is added here.
//
// What loads is never run, since binary chunks are trusted. It must still be safe to list, name, collect and dump.
#include "lauxlib.h"
#include "vm/compiler/chunk_format.h"
#include "vm/compiler/compiler.h"
#include "vm/compiler/disassembler.h"
#include "vm/compiler/names.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAMED_OFFSET = 256 }; // naming reads the code from its start each time

static int discard(lua_State *L, const void *bytes, size_t length, void *context) {
    (void)L, (void)bytes, (void)length, (void)context;
    return 0;
}

static void inspect(lua_State *L) {
    static FILE *nowhere;
    if (nowhere == NULL) nowhere = fopen("/dev/null", "w");
    disassemble_function_at(L, -1, nowhere);
    const Prototype *prototype = ((const LuaClosure *)lua_topointer(L, -1))->prototype;
    for (uint32_t offset = 0; offset < prototype->code_length && offset < MAX_NAMED_OFFSET;
         offset += instruction_length(prototype->code[offset]))
        name_callee(prototype, offset);
    lua_gc(L, LUA_GCCOLLECT);
    if (lua_dump(L, discard, NULL, 0) != 0) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *L;
    if (L == NULL) L = luaL_newstate();
    char *chunk = malloc(size + sizeof(uint64_t));
    if (chunk == NULL) abort();
    memcpy(chunk, data, size);
    uint64_t checksum = checksum_add(CHECKSUM_START, chunk, size);
    memcpy(chunk + size, &checksum, sizeof checksum);
    int status = luaL_loadbufferx(L, chunk, size + sizeof checksum, "=input", "b");
    free(chunk);
    if (status == LUA_OK)
        inspect(L);
    else if (status != LUA_ERRSYNTAX)
        abort();
    lua_settop(L, 0);
    return 0;
}
