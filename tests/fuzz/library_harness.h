// Feeds fuzzer input to a Lua function that exercises a standard library.
//
// Thread: libFuzzer's. The function catches the errors that bad input may cause, so any that escapes is a finding.
#ifndef TYCHO_TESTS_FUZZ_LIBRARY_HARNESS_H
#define TYCHO_TESTS_FUZZ_LIBRARY_HARNESS_H

#include <stdint.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

// Runs the chunk `check` with the input as its argument. One state serves every run, so that its caches get old.
static inline int library_harness_run(const char *check, const uint8_t *data, size_t size) {
    static lua_State *L;
    if (!L) {
        L = luaL_newstate();
        luaL_openlibs(L);
        if (luaL_loadstring(L, check) != LUA_OK) abort();
    }
    lua_pushvalue(L, 1);
    lua_pushlstring(L, (const char *)data, size);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        abort();
    }
    return 0;
}

#endif
