// Which line a sample taken by the trap is charged to.
#include "vm/bytecode/predecessor.h"

#include "lauxlib.h"
#include "vm/object/state.h"

#include <criterion/criterion.h>

// The line that is charged when the trap stops at the `visit`th stretch of code from `line`, counting from 0.
static int find_charged_line(const char *source, int line, int visit) {
    lua_State *L = luaL_newstate();
    cr_assert_eq(luaL_loadstring(L, source), LUA_OK);
    const Prototype *prototype = L->top[-1].as.lua_closure->prototype;
    int charged = -1;
    for (const LineRun *run = prototype->lines; run < prototype->lines + prototype->line_count; run++) {
        if (run->line != line || visit-- != 0) continue;
        charged = prototype_find_line(prototype, predecessor_find(prototype, run->offset));
    }
    lua_close(L);
    return charged;
}

Test(predecessor, straight_code_is_charged_to_the_line_above) {
    cr_expect_eq(find_charged_line("local t, k = ...\nlocal a = t[k]\nlocal b = a + 1", 3, 0), 2);
    cr_expect_eq(find_charged_line("local t, k = ...\nlocal a = t[k]", 1, 0), 1);
}

Test(predecessor, a_loop_is_charged_round_its_circle) {
    const char *numeric = "local t, a = ...\nfor i = 1, 9 do\na = a + 1\na = t[i]\nend";
    cr_expect_eq(find_charged_line(numeric, 3, 0), 2);
    cr_expect_eq(find_charged_line(numeric, 2, 1), 4);
    cr_expect_eq(find_charged_line("local t, a = ...\nfor k in t do\na = a + 1\na = t[k]\nend", 2, 1), 4);
    cr_expect_eq(find_charged_line("local t, a = ...\nrepeat\na = t[a]\nuntil a", 3, 0), 4);
}

Test(predecessor, a_branch_that_may_not_have_run_is_not_charged) {
    const char *source = "local t, a = ...\nif a then\na = t[a]\nelse\na = t[t]\nend\na = a + 1";
    cr_expect_eq(find_charged_line(source, 5, 0), 2);
    cr_expect_eq(find_charged_line(source, 7, 0), 7);
}
