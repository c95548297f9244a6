// The C side of special/native.lua: work for the native profilers to watch, and the thread's CPU clock.
#include "lauxlib.h"

#include <stdlib.h>
#include <time.h>

static int cpu_seconds(lua_State *L) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
    return 1;
}

// churn(pairs, kept): replaces the oldest of `kept` blocks, of 16 to 256 bytes, again and again.
static int churn(lua_State *L) {
    enum { MAX_KEPT = 4096 };
    static void *blocks[MAX_KEPT];
    lua_Integer pairs = luaL_checkinteger(L, 1), kept = luaL_checkinteger(L, 2);
    luaL_argcheck(L, kept > 0 && kept <= MAX_KEPT, 2, "out of range");
    for (lua_Integer pair = 0, oldest = 0; pair < pairs; pair++) {
        free(blocks[oldest]);
        blocks[oldest] = malloc((size_t)(16 + pair % 16 * 16));
        if (++oldest == kept) oldest = 0;
    }
    return 0;
}

int luaopen_bench_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"cpu_seconds", cpu_seconds}, {"churn", churn}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
