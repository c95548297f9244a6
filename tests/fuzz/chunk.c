// Fuzzes the chunk loader and its verifier. The input is a chunk without its checksum, which is added here; or source
// text, which stands for its dump, so that the seeds can be read and never go out of date.
#include "tests/fuzz/loaded_chunk.h"
#include "vm/chunk/chunk_format.h"

#include <string.h>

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
    check_chunk(L, make_chunk(L, data, size));
    return 0;
}
