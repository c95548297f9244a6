// Fuzzes the translator of luac5.4's chunks. The input is a chunk; or source text, which stands for the chunk that the
// system's liblua5.4 makes of it, and must then load.
#include "tests/fuzz/loaded_chunk.h"
#include "tests/fuzz/script_harness.h"

// Returns NULL unless the input is source. The chunk is good until the next call.
static const char *compile_on_peer(const uint8_t *data, size_t size, size_t *length) {
    static Engine peer;
    if (peer.L == NULL) engine_start_peer(&peer, FUZZ_FOLDER "/luac.lua");
    return engine_describe(&peer, data, size, length);
}

// Half of the time it mutates the chunk that a source stands for, and then leaves the header alone most of the time.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    enum { HEADER_BYTES = 31, HEADER_ODDS = 63 };
    size_t length = 0;
    const char *chunk = seed % 2 == 0 ? compile_on_peer(data, size, &length) : NULL;
    if (chunk != NULL && length <= max_size) memcpy(data, chunk, size = length);
    size_t kept = size > HEADER_BYTES && data[0] == LUA_SIGNATURE[0] && seed % HEADER_ODDS != 0 ? HEADER_BYTES : 0;
    return kept + LLVMFuzzerMutate(data + kept, size - kept, max_size - kept);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    lua_State *L = shared_state();
    lua_settop(L, 0);
    size_t length = 0;
    const char *compiled = compile_on_peer(data, size, &length);
    if (compiled != NULL) {
        if (luaL_loadbufferx(L, compiled, length, "=compiled", "b") != LUA_OK) harness_fail(lua_tostring(L, -1));
        inspect_top(L);
        return 0;
    }
    Dump chunk = {malloc(size + 1), size};
    if (chunk.bytes == NULL) abort();
    memcpy(chunk.bytes, data, size);
    check_chunk(L, chunk);
    return 0;
}
