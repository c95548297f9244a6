// Which of Tycho's Lua modules a host of libtycho offers to its scripts.
#include "lauxlib.h"
#include "lualib.h"
#include "tycho.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#ifdef TYCHO_HAVE_INSPECTOR
#define ALL_MODULES "profiler inspector "
#else
#define ALL_MODULES "profiler "
#endif

static lua_State *L;

static void set_up(void) {
    setenv("TYCHO_OPTIONS", "--preload-modules", true);
    L = luaL_newstate();
}

static void tear_down(void) {
    lua_close(L);
}

TestSuite(modules, .init = set_up, .fini = tear_down);

static const char *list_modules(void) {
    luaL_openlibs(L);
    cr_assert_not(luaL_dostring(L, "package.path, package.cpath = '', '' "
                                   "local function try(name) "
                                   "  return pcall(require, 'tycho.' .. name) and name .. ' ' or '' "
                                   "end "
                                   "return try 'profiler' .. try 'inspector'"));
    return lua_tostring(L, -1);
}

Test(modules, neither_the_libraries_nor_the_environment_offer_them) {
    cr_expect_str_eq(list_modules(), "");
}

Test(modules, profiling_does_not_offer_them) {
    cr_assert_eq(Tycho_ApplyOptions(L, "--heap-top"), TYCHO_OK);
    cr_expect_str_eq(list_modules(), "");
}

Test(modules, the_host_can_offer_them_before_it_opens_the_libraries) {
    cr_assert_eq(Tycho_PreloadModules(L), TYCHO_OK);
    cr_expect_eq(lua_gettop(L), 0);
    cr_expect_str_eq(list_modules(), ALL_MODULES);
}

Test(modules, the_flag_offers_them_and_leaves_room_for_other_flags) {
    luaL_openlibs(L);
    cr_assert_eq(Tycho_ApplyOptions(L, "--preload-modules"), TYCHO_OK);
    cr_expect_str_eq(list_modules(), ALL_MODULES);
    cr_expect_eq(Tycho_ApplyOptions(L, "--heap-top"), TYCHO_OK);
}

Test(modules, the_host_can_offer_only_one) {
    luaL_requiref(L, "tycho.profiler", luaopen_tycho_profiler, false);
    cr_expect_str_eq(list_modules(), "profiler ");
}

Test(modules, a_locked_preload_table_gives_a_status_and_no_error) {
    luaL_openlibs(L);
    cr_assert_not(luaL_dostring(L, "setmetatable(package.preload, {__newindex = error})"));
    cr_expect_eq(Tycho_PreloadModules(L), TYCHO_ERROR_INVALID_ARGUMENT);
    cr_expect_eq(lua_gettop(L), 0);
}
