// usage: host SCRIPT PROFILE. Runs a script under the CPU profiler, through the public headers alone.
#include <stdio.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
#include "tycho.h"

// A name that Tycho uses inside. Linking fails if the static library does not keep its own to itself.
int table_create(void) {
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);

    TychoCpuProfile *profile = NULL;
    TychoStatus status = Tycho_StartProfiling(L, "script", NULL);
    int failed = luaL_dofile(L, argv[1]);
    if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    if (status == TYCHO_OK) status = Tycho_StopProfiling(L, "script", &profile);
    if (status == TYCHO_OK) status = Tycho_SaveCpuProfile(profile, argv[2]);
    if (status != TYCHO_OK) fprintf(stderr, "%s\n", Tycho_StatusMessage(status));

    lua_close(L);
    return failed || status != TYCHO_OK;
}
