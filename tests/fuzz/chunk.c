// Fuzzes the chunk loader and its verifier. The input is a chunk without its checksum, which is added here; or source
// text, which stands for its dump, so that the seeds can be read and never go out of date.
//
// What loads is never run, since binary chunks are trusted. It must still be safe to list, name and collect, and its
// own dump must load.
#include "lauxlib.h"
#include "tests/fuzz/dump.h"
#include "vm/bytecode/names.h"
#include "vm/bytecode/opcodes.h"
#include "vm/chunk/chunk_format.h"
#include "vm/compiler/compiler.h"
#include "vm/observe/listing.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAMED_OFFSET = 256 }; // naming reads the code from its start each time

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static lua_State *shared_state(void) {
    static lua_State *L;
    if (L == NULL) {
        setenv("TYCHO_STRESS", "malloc", false);
        L = luaL_newstate();
    }
    return L;
}

static Dump make_chunk(lua_State *L, const uint8_t *data, size_t size) {
    lua_settop(L, 0);
    if (luaL_loadbufferx(L, (const char *)data, size, "=seed", "t") == LUA_OK) return dump_top(L, size % 2 == 0);
    Dump chunk = {malloc(size + sizeof(uint64_t)), size + sizeof(uint64_t)};
    if (chunk.bytes == NULL) abort();
    memcpy(chunk.bytes, data, size);
    uint64_t checksum = checksum_add(CHECKSUM_START, chunk.bytes, size);
    memcpy(chunk.bytes + size, &checksum, sizeof checksum);
    return chunk;
}

static int load_and_free(lua_State *L, Dump chunk) {
    int status = luaL_loadbufferx(L, chunk.bytes, chunk.length, "=input", "b");
    free(chunk.bytes);
    return status;
}

static void name_operands(const Prototype *prototype) {
    for (uint32_t offset = 0; offset < prototype->code_length && offset < MAX_NAMED_OFFSET;
         offset += instruction_length(prototype->code[offset])) {
        name_callee(prototype, offset);
        name_register(prototype, offset, offset % prototype->register_count);
    }
    for (uint32_t index = 0; index < prototype->child_count; index++) name_operands(prototype->children[index]);
}

static void inspect_top(lua_State *L) {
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

// Mutates the chunk that the input stands for, and leaves the header alone most of the time.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    enum { HEADER_BYTES = 39, HEADER_ODDS = 64 };
    Dump chunk = make_chunk(shared_state(), data, size);
    size = chunk.length - sizeof(uint64_t) < max_size ? chunk.length - sizeof(uint64_t) : max_size;
    memcpy(data, chunk.bytes, size);
    free(chunk.bytes);
    size_t kept = size > HEADER_BYTES && seed % HEADER_ODDS != 0 ? HEADER_BYTES : 0;
    return kept + LLVMFuzzerMutate(data + kept, size - kept, max_size - kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    lua_State *L = shared_state();
    int status = load_and_free(L, make_chunk(L, data, size));
    if (status == LUA_OK)
        inspect_top(L);
    else if (status != LUA_ERRSYNTAX)
        abort();
    return 0;
}
