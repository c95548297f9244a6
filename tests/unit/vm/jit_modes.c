// Machine code follows a recording that the very loop it is running starts or stops.
#include "tests/unit/vm/support.h"
#include "vm/jit/jit.h"
#include "vm/jit/space.h"
#include "vm/observe/jit/jit_control.h"

static int record(lua_State *L) {
    observe_want_line_samples(lua_touserdata(L, lua_upvalueindex(1)), lua_toboolean(L, 1));
    return 0;
}

static int polls_lines(lua_State *L) {
    lua_pushboolean(L, (L->vm->jit->mode & MODE_POLLS_LINES) != 0);
    return 1;
}

Test(jit_modes, a_hot_loop_polls_lines_only_while_it_is_recorded) {
    lua_State *L = open_state();
    if (!jit_set_threshold(L->vm, 1)) cr_skip_test("this build has no native-code tier");
    lua_pushlightuserdata(L, observe_open(L));
    lua_pushcclosure(L, record, 1);
    lua_setglobal(L, "record");
    lua_register(L, "polls_lines", polls_lines);
    const char *program = "local polled = 0\n"
                          "for i = 1, 300 do\n"
                          "    record(i > 100 and i <= 200)\n"
                          "    polled = polled + (polls_lines() and 1 or 0)\n"
                          "end\n"
                          "return polled";
    cr_assert_eq(luaL_dostring(L, program), LUA_OK);
    cr_assert_eq(lua_tointeger(L, -1), 100);
    lua_close(L);
}
