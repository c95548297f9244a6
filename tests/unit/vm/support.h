// What the VM's unit tests share: a state with its libraries, and a seeded generator.
#ifndef TYCHO_TESTS_UNIT_VM_SUPPORT_H
#define TYCHO_TESTS_UNIT_VM_SUPPORT_H

#include "lauxlib.h"
#include "lualib.h"

#include <criterion/criterion.h>
#include <stdint.h>

static inline lua_State *open_state(void) {
    lua_State *L = luaL_newstate();
    cr_assert_not_null(L);
    luaL_openlibs(L);
    return L;
}

// Leaves the chunk's results on the stack.
static inline void run_chunk(lua_State *L, const char *source) {
    cr_assert_eq(luaL_dostring(L, source), LUA_OK, "%s", lua_tostring(L, -1));
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

#endif
