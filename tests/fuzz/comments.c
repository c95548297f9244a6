// Fuzzes the filter of comments. The input is source text. What is left of it must compile to the same dump, or fail in
// the same words.
#include "vm/chunk/comments.h"

#include "lauxlib.h"
#include "tests/fuzz/dump.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PIECE_BYTES = 23 };

// The dump, or else the message.
static Dump compile(lua_State *L, const char *text, size_t length) {
    lua_settop(L, 0);
    if (luaL_loadbufferx(L, text, length, "=input", "t") == LUA_OK) return dump_top(L, false);
    const char *message = lua_tostring(L, -1);
    return (Dump){strdup(message), strlen(message)};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *L;
    if (L == NULL) L = luaL_newstate();
    char *text = malloc(size + 1);
    if (text == NULL) abort();
    CommentFilter filter = {0};
    size_t length = 0, piece_bytes = 1 + size % MAX_PIECE_BYTES;
    for (size_t done = 0; done < size; done += piece_bytes) {
        size_t count = size - done < piece_bytes ? size - done : piece_bytes;
        memcpy(text + length, data + done, count);
        text[length + count] = '\0';
        length += comments_drop(&filter, text + length, count);
    }
    Dump whole = compile(L, (const char *)data, size), filtered = compile(L, text, length);
    if (whole.length != filtered.length || memcmp(whole.bytes, filtered.bytes, whole.length) != 0) abort();
    free(whole.bytes);
    free(filtered.bytes);
    free(text);
    return 0;
}
