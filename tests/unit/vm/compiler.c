// What the compiler makes, seen through the disassembler, and what it leaves behind when memory runs out.
#include "lauxlib.h"
#include "lualib.h"
#include "vm/object/function.h"
#include "vm/object/strings.h"
#include "vm/observe/listing.h"

#include <criterion/criterion.h>
#include <string.h>

static void expect_listing(const char *source, const char *text, bool is_present) {
    lua_State *L = luaL_newstate();
    cr_assert_eq(luaL_loadbuffer(L, source, strlen(source), "=test"), LUA_OK, "%s", lua_tostring(L, -1));
    char *listing;
    size_t length;
    FILE *out = open_memstream(&listing, &length);
    disassemble_function_at(L, -1, out);
    fclose(out);
    cr_expect_eq(strstr(listing, text) != NULL, is_present, "'%s' in:\n%s", text, listing);
    free(listing);
    lua_close(L);
}

Test(compiler, a_function_is_named_after_where_it_is_defined) {
    expect_listing("function A.b:c() end", "function A.b:c <test:1,1>", true);
    expect_listing("local M = {}; M.f = function() end", "function M.f <", true);
    expect_listing("local a, b = 1, function() end", "function b <", true);
    expect_listing("local function walk()\nend", "function walk <test:1,2>", true);
    expect_listing("return { ['on-key'] = function() end }", "function on-key <", true);
    expect_listing("list[1].run = function() end", "function run <", true);
    expect_listing("list[1] = function() end", "function (anonymous) <", true);
}

static void expect_name(const char *source, const char *expected) {
    lua_State *L = luaL_newstate();
    cr_assert_eq(luaL_loadstring(L, source), LUA_OK);
    const String *name = ((const LuaClosure *)lua_topointer(L, -1))->prototype->children[0]->name;
    cr_expect_str_eq(name != NULL ? name->bytes : "", expected);
    lua_close(L);
}

Test(compiler, a_callback_is_named_after_its_call) {
    expect_name("app:get('/user', function() end)", "get(\"/user\") callback");
    expect_name("local on = ... on(1, function() end, 'key')", "on(\"key\") callback");
    expect_name("table.sort({}, function() end)", "sort() callback");
    expect_name("describe 'list' (function() end)", "describe(\"list\") callback");
    expect_name("f('a\\0b', function() end)", "f(\"a...\") callback");
    expect_name("f('-éééééééééééééééééééééééééééééé', function() end)", "f(\"-ééééééééééééééééééééééé...\") callback");
    expect_name("f(g(function() end))", "g() callback");
    expect_name("f { run = function() end }", "run");
    expect_name("list[1](function() end)", "");
    expect_name("(function() end)()", "");
}

Test(compiler, a_function_knows_the_column_of_its_keyword) {
    lua_State *L = luaL_newstate();
    cr_assert_eq(luaL_loadstring(L, "f(function() end,\r\n\tfunction() end) local function g() end"), LUA_OK);
    const Prototype *chunk = ((const LuaClosure *)lua_topointer(L, -1))->prototype;
    cr_expect_eq(chunk->children[0]->column, 2);
    cr_expect_eq(chunk->children[1]->column, 1);
    cr_expect_eq(chunk->children[2]->column, 23);
    lua_close(L);
}

Test(compiler, common_code_gets_the_quick_instructions) {
    expect_listing("local a, b = ... a = a + b * 2", "MOVE", false);
    expect_listing("local size <const> = 4 * 8 return function(a) return a % size end", "MODULO_INTEGER", true);
    expect_listing("return { x = 1, y = 2 }", "{x, y}", true);
    expect_listing("for i = 1, 9, 1 do end", "FOR_UP", true);
    expect_listing("local i = 0\nwhile i < 9 do\ni = i + 1\nend", "JUMP", false);
    expect_listing("local a = ... if a then return a end return function() return a end",
                   "RETURN_ONE               r0 1", true);
}

typedef struct Budget {
    size_t allocations_left;
    size_t live_bytes;
    size_t peak_bytes;
} Budget;

static void *allocate_within_budget(void *context, void *memory, size_t old_bytes, size_t new_bytes) {
    Budget *budget = context;
    if (memory == NULL) old_bytes = 0;
    if (new_bytes > old_bytes) {
        if (budget->allocations_left == 0) return NULL;
        budget->allocations_left--;
    }
    budget->live_bytes += new_bytes - old_bytes;
    if (budget->live_bytes > budget->peak_bytes) budget->peak_bytes = budget->live_bytes;
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

Test(compiler, running_out_of_memory_at_any_point_leaks_nothing) {
    char source[16384] = "local up = [[a literal that is too long to be interned by the VM]] return {";
    size_t length = strlen(source);
    for (int row = 0; row < 200; row++)
        length += (size_t)sprintf(source + length, "{ key%d = function(a) ::top:: return a and up end },", row);
    source[length++] = '}';

    int status = LUA_ERRMEM;
    size_t allowed = 0;
    for (; status == LUA_ERRMEM; allowed++) {
        Budget budget = {.allocations_left = SIZE_MAX};
        lua_State *L = lua_newstate(allocate_within_budget, &budget);
        budget.allocations_left = allowed;
        status = luaL_loadbuffer(L, source, length, "=test");
        cr_assert_eq(lua_gettop(L), 1);
        lua_close(L);
        cr_assert_eq(budget.live_bytes, 0, "leaked with %zu allocations allowed", allowed);
    }
    cr_expect_eq(status, LUA_OK);
    cr_expect_gt(allowed, 10);
}

// Returns the most that `loading` held at once, in copies of a source of long comments.
static double measure_source_copies(const char *loading) {
    Budget budget = {.allocations_left = SIZE_MAX};
    lua_State *L = lua_newstate(allocate_within_budget, &budget);
    luaL_openlibs(L);
    cr_assert_eq(luaL_dostring(L, "LINE = ('-'):rep(999) .. '\\n' SOURCE = LINE:rep(1100) collectgarbage()"), LUA_OK);
    size_t before = budget.peak_bytes = budget.live_bytes;
    cr_assert_eq(luaL_dostring(L, loading), LUA_OK, "%s", lua_tostring(L, -1));
    lua_close(L);
    return (double)(budget.peak_bytes - before) / 1100e3;
}

Test(compiler, source_is_held_at_most_once) {
    cr_expect_lt(measure_source_copies("assert(load(SOURCE, '=test'))"), 0.1);
    cr_expect_lt(
        measure_source_copies("local n = 0 assert(load(function() n = n + 1 return n <= 1100 and LINE or nil end))"),
        1.6);
}
