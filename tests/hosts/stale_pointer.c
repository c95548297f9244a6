// A host with a bug: it reads a userdata or a string after the collector has freed it. With "none" it reads a live one.
//
// usage: stale_pointer userdata|string|none
#include <lauxlib.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    lua_State *L = luaL_newstate();
    const char *bytes =
        strcmp(argv[1], "string") == 0 ? lua_pushstring(L, "some text") : memset(lua_newuserdatauv(L, 16, 0), 's', 16);
    if (strcmp(argv[1], "none") != 0) lua_pop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    printf("%c\n", bytes[0]);
    lua_close(L);
    return 0;
}
