// The sizes, offsets and constants that compiled modules have baked in.
#include "support.h"

#include <stddef.h>

Test(layout, structs) {
#define EXPECT_OFFSET(type, field, offset) cr_expect_eq(offsetof(type, field), offset)
    cr_expect_eq(sizeof(luaL_Buffer), 1056);
    EXPECT_OFFSET(luaL_Buffer, b, 0);
    EXPECT_OFFSET(luaL_Buffer, size, 8);
    EXPECT_OFFSET(luaL_Buffer, n, 16);
    EXPECT_OFFSET(luaL_Buffer, L, 24);
    EXPECT_OFFSET(luaL_Buffer, init, 32);
    cr_expect_eq(sizeof(luaL_Stream), 16);
    EXPECT_OFFSET(luaL_Stream, closef, 8);
    cr_expect_eq(sizeof(luaL_Reg), 16);
    EXPECT_OFFSET(luaL_Reg, func, 8);
    cr_expect_eq(sizeof(lua_Debug), 136);
    EXPECT_OFFSET(lua_Debug, event, 0);
    EXPECT_OFFSET(lua_Debug, name, 8);
    EXPECT_OFFSET(lua_Debug, namewhat, 16);
    EXPECT_OFFSET(lua_Debug, what, 24);
    EXPECT_OFFSET(lua_Debug, source, 32);
    EXPECT_OFFSET(lua_Debug, srclen, 40);
    EXPECT_OFFSET(lua_Debug, currentline, 48);
    EXPECT_OFFSET(lua_Debug, linedefined, 52);
    EXPECT_OFFSET(lua_Debug, lastlinedefined, 56);
    EXPECT_OFFSET(lua_Debug, nups, 60);
    EXPECT_OFFSET(lua_Debug, nparams, 61);
    EXPECT_OFFSET(lua_Debug, isvararg, 62);
    EXPECT_OFFSET(lua_Debug, istailcall, 63);
    EXPECT_OFFSET(lua_Debug, ftransfer, 64);
    EXPECT_OFFSET(lua_Debug, ntransfer, 66);
    EXPECT_OFFSET(lua_Debug, short_src, 68);
    cr_expect_eq(LUA_EXTRASPACE, 8);
    cr_expect_eq(LUAL_NUMSIZES, 136);
    cr_expect_eq(sizeof(lua_KContext), 8);
}

// Checks that the constants count up from `first`.
#define EXPECT_SEQUENCE(first, ...)                                                   \
    do {                                                                              \
        const int constants[] = {__VA_ARGS__};                                        \
        for (int index = 0; index < (int)(sizeof constants / sizeof(int)); index++) { \
            cr_expect_eq(constants[index], (first) + index, "%s", #__VA_ARGS__);      \
        }                                                                             \
    } while (0)

Test(layout, constants) {
    EXPECT_SEQUENCE(-1, LUA_TNONE, LUA_TNIL, LUA_TBOOLEAN, LUA_TLIGHTUSERDATA, LUA_TNUMBER, LUA_TSTRING, LUA_TTABLE,
                    LUA_TFUNCTION, LUA_TUSERDATA, LUA_TTHREAD, LUA_NUMTYPES);
    EXPECT_SEQUENCE(0, LUA_OK, LUA_YIELD, LUA_ERRRUN, LUA_ERRSYNTAX, LUA_ERRMEM, LUA_ERRERR, LUA_ERRFILE);
    EXPECT_SEQUENCE(0, LUA_OPADD, LUA_OPSUB, LUA_OPMUL, LUA_OPMOD, LUA_OPPOW, LUA_OPDIV, LUA_OPIDIV, LUA_OPBAND,
                    LUA_OPBOR, LUA_OPBXOR, LUA_OPSHL, LUA_OPSHR, LUA_OPUNM, LUA_OPBNOT);
    EXPECT_SEQUENCE(0, LUA_OPEQ, LUA_OPLT, LUA_OPLE);
    EXPECT_SEQUENCE(0, LUA_GCSTOP, LUA_GCRESTART, LUA_GCCOLLECT, LUA_GCCOUNT, LUA_GCCOUNTB, LUA_GCSTEP, LUA_GCSETPAUSE,
                    LUA_GCSETSTEPMUL);
    EXPECT_SEQUENCE(9, LUA_GCISRUNNING, LUA_GCGEN, LUA_GCINC);
    EXPECT_SEQUENCE(0, LUA_HOOKCALL, LUA_HOOKRET, LUA_HOOKLINE, LUA_HOOKCOUNT, LUA_HOOKTAILCALL);
    EXPECT_SEQUENCE(-2, LUA_NOREF, LUA_REFNIL);
    EXPECT_SEQUENCE(1, LUA_RIDX_MAINTHREAD, LUA_RIDX_GLOBALS);
    EXPECT_SEQUENCE(-1001002, lua_upvalueindex(2), lua_upvalueindex(1), LUA_REGISTRYINDEX);
    cr_expect(LUA_MASKCALL == 1 && LUA_MASKRET == 2 && LUA_MASKLINE == 4 && LUA_MASKCOUNT == 8);
    cr_expect(LUA_MULTRET == -1 && LUA_MINSTACK == 20 && LUA_IDSIZE == 60 && LUA_VERSION_NUM == 504);
    cr_expect(_Generic((lua_Integer)0, long long : true, default : false));
    cr_expect(_Generic((lua_Number)0, double : true, default : false));
}
