// A fresh state for each test of the heap recorders.
#ifndef TYCHO_TESTS_UNIT_PROFILER_HEAP_SUPPORT_H
#define TYCHO_TESTS_UNIT_PROFILER_HEAP_SUPPORT_H

#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <criterion/criterion.h>

static lua_State *L;

static inline void open_state(void) {
    L = luaL_newstate();
    luaL_openlibs(L);
}

static inline void close_state(void) {
    lua_close(L);
}

static inline void run(const char *code) {
    cr_assert_eq(luaL_dostring(L, code), LUA_OK, "%s", lua_tostring(L, -1));
    lua_settop(L, 0);
}

static inline size_t count_heap_bytes(void) {
    return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB);
}

#endif
