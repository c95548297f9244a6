// A Lua module that holds memory from malloc.
#include "lauxlib.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCKS = 16 };

static void *blocks[MAX_BLOCKS];
static int block_count;

static int hold_megabytes(lua_State *L) {
    size_t bytes = (size_t)luaL_checkinteger(L, 1) << 20;
    void *block = block_count < MAX_BLOCKS ? malloc(bytes) : NULL;
    if (block == NULL) return luaL_error(L, "no room");
    blocks[block_count++] = memset(block, 1, bytes);
    return 0;
}

__attribute__((destructor)) static void free_blocks(void) {
    while (block_count > 0) free(blocks[--block_count]);
}

static int release_all(lua_State *L) {
    (void)L;
    free_blocks();
    return 0;
}

int luaopen_blocks(lua_State *L);
int luaopen_blocks(lua_State *L) {
    static const luaL_Reg functions[] = {{"hold", hold_megabytes}, {"release", release_all}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
