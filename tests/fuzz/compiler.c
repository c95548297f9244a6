// Fuzzes the compiler. The input is source text, and compiler.lua compares the verdict with the peer's.
//
// Whatever compiles must also pass the verifier, and survive a dump and a load unchanged. It is then run in a state of
// its own, with a budget of instructions and of memory, and without the functions that reach outside that state or that
// can take unbounded time in one call.
#include "tests/fuzz/dump.h"
#include "tests/fuzz/script_harness.h"

enum { INSTRUCTION_BUDGET = 2000, MEMORY_BUDGET_BYTES = 1 << 20 };

static void *allocate_within_budget(void *context, void *memory, size_t old_bytes, size_t new_bytes) {
    size_t *used_bytes = context;
    if (memory == NULL) old_bytes = 0;
    if (new_bytes > old_bytes && new_bytes - old_bytes > MEMORY_BUDGET_BYTES - *used_bytes) return NULL;
    *used_bytes += new_bytes - old_bytes;
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

// From here on every instruction fails, so catching the error gains nothing.
static void stop(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, stop, LUA_MASKCOUNT, 1);
    luaL_error(L, "out of instructions");
}

// Finalizers and message handlers may run with hooks off, so there is no __gc and no xpcall.
static int set_metatable_without_finalizer(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);
    lua_pushliteral(L, "__gc");
    lua_pushnil(L);
    lua_rawset(L, 2);
    lua_setmetatable(L, 1);
    return 1;
}

static void open_sandbox(lua_State *L) {
    static const char *const unsafe[] = {"dofile", "loadfile", "load", "print", "warn", "xpcall", "collectgarbage"};
    luaL_requiref(L, LUA_GNAME, luaopen_base, true);
    for (size_t index = 0; index < sizeof unsafe / sizeof *unsafe; index++) {
        lua_pushnil(L);
        lua_setglobal(L, unsafe[index]);
    }
    lua_register(L, "setmetatable", set_metatable_without_finalizer);
    lua_pop(L, 1);
}

// A message handler that names every frame and its locals, as a debugger would.
static int inspect_stack(lua_State *L) {
    enum { MAX_LEVELS = 4 };
    lua_Debug frame;
    for (int level = 0; level < MAX_LEVELS && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "nSlt", &frame);
        for (int local = 1; lua_getlocal(L, &frame, local) != NULL; local++) lua_pop(L, 1);
    }
    return 1;
}

// Replaces the function on top by what its dump loads as.
static void reload_top(lua_State *L, bool strips) {
    Dump first = dump_top(L, strips);
    lua_pop(L, 1);
    if (luaL_loadbufferx(L, first.bytes, first.length, "=dump", "b") != LUA_OK) harness_fail(lua_tostring(L, -1));
    Dump second = dump_top(L, strips);
    if (first.length != second.length || memcmp(first.bytes, second.bytes, first.length) != 0)
        harness_fail("loading changed the function");
    free(first.bytes);
    free(second.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (strcmp(script_harness_run(FUZZ_FOLDER "/compiler.lua", data, size), "compiled") != 0) return 0;
    size_t used_bytes = 0;
    lua_State *L = lua_newstate(allocate_within_budget, &used_bytes);
    lua_pushcfunction(L, inspect_stack);
    if (luaL_loadbufferx(L, (const char *)data, size, "=input", "t") == LUA_OK) { // it may not fit the budget
        reload_top(L, size % 4 == 0);
        open_sandbox(L);
        lua_sethook(L, stop, LUA_MASKCOUNT, INSTRUCTION_BUDGET);
        lua_pushinteger(L, 3);
        lua_pushliteral(L, "text");
        lua_newtable(L);
        lua_pcall(L, 3, 0, 1);
    }
    lua_close(L);
    if (used_bytes != 0) harness_fail("the state leaked memory");
    return 0;
}
