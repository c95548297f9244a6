// usage: host SCRIPT PROFILE. Runs a script, under the CPU profiler if Tycho has one, through the public headers alone.
// It is both C99 and C++.
#include <stdio.h>

#ifdef __cplusplus
#include "lua.hpp"
#else
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
#endif

// A name that Tycho uses inside. Linking fails if the static library does not keep its own to itself.
int table_create(int never_used) {
    return never_used;
}

static int run(lua_State *L, const char *script) {
    int failed = luaL_dofile(L, script);
    if (failed) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    return failed;
}

#if __has_include("tycho.h")
#include "tycho.h"

static int run_and_profile(lua_State *L, const char *script, const char *path) {
    TychoCpuProfile *profile = NULL;
    luaL_requiref(L, "tycho.inspector", luaopen_tycho_inspector, 0);
    TychoStatus status = Tycho_StartProfiling(L, "script", NULL);
    int failed = run(L, script);
    if (status == TYCHO_OK) status = Tycho_StopProfiling(L, "script", &profile);
    if (status == TYCHO_OK) status = Tycho_SaveCpuProfile(profile, path);
    if (status != TYCHO_OK) fprintf(stderr, "%s\n", Tycho_StatusMessage(status));
    return failed || status != TYCHO_OK;
}
#else
#define run_and_profile(L, script, path) run(L, script)
#endif

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int failed = run_and_profile(L, argv[1], argv[2]);
    lua_close(L);
    return failed;
}
