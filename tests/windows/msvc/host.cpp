// A host for Microsoft's ABI, in C++. Its exit status is 0, or the number of the check that failed.
#include "lua.hpp"
#include "tycho.h"

extern "C" __declspec(dllimport) void ExitProcess(unsigned status);
extern "C" int _fltused = 0;

static int destroyed_count;

struct Guard {
    ~Guard() { destroyed_count++; }
};

static int call_guarded(lua_State *L) {
    Guard guard;
    lua_call(L, 0, 0);
    return 0;
}

static int yield_guarded(lua_State *L) {
    Guard guard;
    return lua_yield(L, 0);
}

static int run_checks(lua_State *L) {
    luaL_openlibs(L);
    lua_register(L, "call_guarded", call_guarded);
    lua_register(L, "yield_guarded", yield_guarded);
    if (lua_ident[0] != '$') return 1;
    if (luaL_dostring(L, "return 2^0.5 * 2^0.5, 1 << 40") || lua_tonumber(L, -2) < 2 || lua_tointeger(L, -1) >> 40 != 1)
        return 2;
    // The loop is hot, so the errors also pass through machine code.
    if (luaL_dostring(L,
                      "local function fail(count) for turn = 1, count do if turn == count then error 'x' end end end\n"
                      "for _ = 1, 100 do assert(not pcall(call_guarded, function() fail(10000) end)) end") ||
        destroyed_count != 100)
        return 3;
    if (luaL_dostring(L, "coroutine.wrap(yield_guarded)()") || destroyed_count != 101) return 4;
    TychoCpuProfile *profile = nullptr;
    if (Tycho_StartProfiling(L, "title", nullptr) != TYCHO_OK || Tycho_StopProfiling(L, "title", &profile) != TYCHO_OK)
        return 5;
    lua_close(L);
    return 0;
}

extern "C" void start() {
    ExitProcess(static_cast<unsigned>(run_checks(luaL_newstate())));
}
