// A host that crosses the C API many times. It asks for liblua5.4.so.0 and carries no search path, so one binary
// measures both Debian's library and, under LD_LIBRARY_PATH, Tycho's stand-in. Each workload prints a result that
// must be the same on both.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

static void fail(lua_State *L) {
    fprintf(stderr, "host: %s\n", lua_tostring(L, -1));
    exit(EXIT_FAILURE);
}

// Runs `source` with `rounds` as its argument, and leaves its one result on the stack.
static void run_chunk(lua_State *L, const char *source, lua_Integer rounds) {
    if (luaL_loadstring(L, source) != LUA_OK) fail(L);
    lua_pushinteger(L, rounds);
    if (lua_pcall(L, 1, 1, 0) != LUA_OK) fail(L);
}

static lua_Integer pop_integer(lua_State *L) {
    lua_Integer value = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

static lua_Integer call_lua(lua_State *L, lua_Integer rounds) {
    run_chunk(L, "function on_event(id, weight) return id % 7 + weight end return on_event", 0);
    int handler = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_Integer total = 0;
    for (lua_Integer i = 0; i < rounds; i++) {
        lua_getglobal(L, "on_event");
        lua_pushinteger(L, i);
        lua_pushinteger(L, 2);
        if (lua_pcall(L, 2, 1, 0) != LUA_OK) fail(L);
        total += pop_integer(L);

        lua_rawgeti(L, LUA_REGISTRYINDEX, handler);
        lua_pushinteger(L, i);
        lua_pushinteger(L, 3);
        lua_call(L, 2, 1);
        total += pop_integer(L);
    }
    return total;
}

static int weigh(lua_State *L) {
    size_t length;
    luaL_checklstring(L, 1, &length);
    lua_pushinteger(L, (lua_Integer)length + luaL_checkinteger(L, 2) + (lua_Integer)luaL_optnumber(L, 3, 1));
    return 1;
}

static lua_Integer call_c(lua_State *L, lua_Integer rounds) {
    lua_register(L, "weigh", weigh);
    run_chunk(L, "local total = 0 for i = 1, ... do total = total + weigh('box', i, 2.5) end return total", rounds);
    return pop_integer(L);
}

static int counter_new(lua_State *L) {
    lua_Integer *count = lua_newuserdatauv(L, sizeof *count, 0);
    *count = 0;
    luaL_setmetatable(L, "Counter");
    return 1;
}

static int counter_add(lua_State *L) {
    lua_Integer *count = luaL_checkudata(L, 1, "Counter");
    *count += luaL_checkinteger(L, 2);
    lua_pushinteger(L, *count);
    return 1;
}

static lua_Integer use_userdata(lua_State *L, lua_Integer rounds) {
    luaL_newmetatable(L, "Counter");
    lua_pushcfunction(L, counter_add);
    lua_setfield(L, -2, "add");
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_register(L, "Counter", counter_new);
    run_chunk(L,
              "local total = 0 for i = 1, ... do local c = Counter() c:add(i) c:add(1) total = total + c:add(2) end "
              "return total",
              rounds);
    return pop_integer(L);
}

static lua_Integer access_tables(lua_State *L, lua_Integer rounds) {
    static const char *const fields[] = {"id", "width", "height", "depth"};
    enum { FIELD_COUNT = sizeof fields / sizeof *fields, ITEM_COUNT = 8 };
    lua_Integer total = 0;
    for (lua_Integer round = 0; round < rounds; round++) {
        lua_newtable(L);
        for (int i = 0; i < FIELD_COUNT; i++) {
            lua_pushinteger(L, round + i);
            lua_setfield(L, -2, fields[i]);
        }
        for (int i = 1; i <= ITEM_COUNT; i++) {
            lua_pushinteger(L, i);
            lua_rawseti(L, -2, i);
        }
        for (int i = 0; i < FIELD_COUNT; i++) {
            lua_getfield(L, -1, fields[i]);
            total += pop_integer(L);
        }
        for (lua_Integer i = luaL_len(L, -1); i > 0; i--) {
            lua_geti(L, -1, i);
            total += pop_integer(L);
        }
        lua_pushnil(L);
        while (lua_next(L, -2)) total += pop_integer(L);
        lua_pop(L, 1);
    }
    return total;
}

static lua_Integer load_source(lua_State *L, lua_Integer rounds) {
    run_chunk(L,
              "local parts = {'local M = {}'} for i = 1, 100 do parts[i + 1] = ([[\n"
              "-- Sums the visible items.\n"
              "function M.sum_@(items, options)\n"
              "  local total, seen = 0, {}\n"
              "  for index, item in ipairs(items) do\n"
              "    if item.visible and not seen[item.name] then total = total + item.price * @.5 - index\n"
              "    elseif options.strict then error(('bad item %d'):format(index) .. ' in list @') end\n"
              "  end\n"
              "  return { total = total, again = function() return M.sum_@(items, options) end }\n"
              "end]]):gsub('@', i) end return table.concat(parts, '\\n')",
              0);
    size_t length;
    const char *source = lua_tolstring(L, -1, &length);
    for (lua_Integer i = 0; i < rounds; i++) {
        if (luaL_loadbuffer(L, source, length, "=module") != LUA_OK) fail(L);
        lua_pop(L, 1);
    }
    return rounds * (lua_Integer)length;
}

static lua_Integer create_states(lua_State *L, lua_Integer rounds) {
    (void)L;
    lua_Integer total = 0;
    for (lua_Integer i = 0; i < rounds; i++) {
        lua_State *state = luaL_newstate();
        luaL_openlibs(state);
        total += lua_getglobal(state, "string");
        lua_close(state);
    }
    return total;
}

typedef struct Budget {
    size_t held_bytes;
    size_t limit_bytes;
} Budget;

static void *allocate_within(void *data, void *block, size_t old_size, size_t new_size) {
    Budget *budget = data;
    size_t held_bytes = budget->held_bytes + new_size - (block ? old_size : 0);
    if (held_bytes > budget->limit_bytes) return NULL;
    budget->held_bytes = held_bytes;
    if (new_size > 0) return realloc(block, new_size);
    free(block);
    return NULL;
}

static size_t measure_state_bytes(void) {
    Budget budget = {.limit_bytes = SIZE_MAX};
    lua_State *L = lua_newstate(allocate_within, &budget);
    luaL_openlibs(L);
    size_t held_bytes = budget.held_bytes;
    lua_close(L);
    return held_bytes;
}

static void set_arguments(lua_State *L, const char *path, const char *argument) {
    lua_newtable(L);
    lua_pushstring(L, path);
    lua_rawseti(L, -2, 0);
    lua_pushstring(L, argument);
    lua_rawseti(L, -2, 1);
    lua_setglobal(L, "arg");
}

// Takes a script's path and its argument, as light userdata.
static int open_and_run(lua_State *L) {
    const char *path = lua_touserdata(L, 1);
    luaL_openlibs(L);
    set_arguments(L, path, lua_touserdata(L, 2));
    return luaL_dofile(L, path) ? lua_error(L) : 0;
}

static bool runs_within(size_t limit_bytes, char *path, char *argument) {
    Budget budget = {.limit_bytes = limit_bytes};
    lua_State *L = lua_newstate(allocate_within, &budget);
    if (L == NULL) return false;
    lua_pushcfunction(L, open_and_run);
    lua_pushlightuserdata(L, path);
    lua_pushlightuserdata(L, argument);
    bool has_run = lua_pcall(L, 2, 0, 0) == LUA_OK;
    if (!has_run && strstr(lua_tostring(L, -1), "not enough memory") == NULL) fail(L);
    lua_close(L);
    return has_run;
}

// To within one part in a hundred.
static size_t find_smallest_budget(char *path, char *argument) {
    size_t enough = 1024;
    while (!runs_within(enough, path, argument)) enough *= 2;
    for (size_t step = enough / 4; step > enough / 200; step /= 2) {
        if (runs_within(enough - step, path, argument)) enough -= step;
    }
    return enough;
}

static int wall_seconds(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
    return 1;
}

// Runs a script as the command would, in generational mode, with one argument and a wall clock.
static void run_script(lua_State *L, const char *path, const char *argument) {
    lua_gc(L, LUA_GCGEN, 0, 0);
    lua_register(L, "wall_seconds", wall_seconds);
    set_arguments(L, path, argument);
    if (luaL_dofile(L, path)) fail(L);
}

// Likewise, as an engine would: with an allocator of its own, and in incremental mode.
static void run_script_on_own_allocator(const char *path, const char *argument) {
    Budget budget = {.limit_bytes = SIZE_MAX};
    lua_State *L = lua_newstate(allocate_within, &budget);
    luaL_openlibs(L);
    set_arguments(L, path, argument);
    if (luaL_dofile(L, path)) fail(L);
    lua_close(L);
}

static const struct {
    const char *name;
    lua_Integer (*run)(lua_State *L, lua_Integer rounds);
    double rounds;
} workloads[] = {
    {"c-to-lua", call_lua, 2e6},      {"lua-to-c", call_c, 6e6},  {"userdata", use_userdata, 1e6},
    {"c-tables", access_tables, 2e5}, {"load", load_source, 300}, {"new-state", create_states, 5000},
};

static int run_command(lua_State *L, int argc, char **argv) {
    Dl_info library;
    if (argc == 2 && strcmp(argv[1], "library") == 0 && dladdr(dlsym(RTLD_DEFAULT, "lua_newstate"), &library)) {
        puts(library.dli_fname);
        return EXIT_SUCCESS;
    }
    if (argc == 2 && strcmp(argv[1], "state-bytes") == 0) {
        printf("%zu\n", measure_state_bytes());
        return EXIT_SUCCESS;
    }
    if (argc == 4 && strcmp(argv[1], "budget") == 0) {
        printf("%zu\n", find_smallest_budget(argv[2], argv[3]));
        return EXIT_SUCCESS;
    }
    if (argc == 4 && strcmp(argv[1], "script") == 0) {
        run_script(L, argv[2], argv[3]);
        return EXIT_SUCCESS;
    }
    if (argc == 4 && strcmp(argv[1], "own-allocator") == 0) {
        run_script_on_own_allocator(argv[2], argv[3]);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; argc == 3 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0) continue;
        printf("%lld\n", workloads[i].run(L, (lua_Integer)(workloads[i].rounds * strtod(argv[2], NULL))));
        return EXIT_SUCCESS;
    }
    fputs(
        "usage: bench_host library | state-bytes | (budget | script | own-allocator) FILE ARGUMENT | WORKLOAD SCALE\n",
        stderr);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int status = run_command(L, argc, argv);
    lua_close(L);
    return status;
}
