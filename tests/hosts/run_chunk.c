// The plainest host: runs its argument in a state from luaL_newstate.
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int status = argc != 2 || luaL_dostring(L, argv[1]);
    lua_close(L);
    return status;
}
