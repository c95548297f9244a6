// What a host can see of the native-code tier: its memory, its switch, and how it gives way.
#include "vm/jit/jit.h"

#include "tests/unit/vm/support.h"
#include "vm/jit/space.h"
#include "vm/observe/jit/jit_control.h"
#include "vm/observe/observation_state.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Inlined and real calls, a metamethod, a constructor, a protected call and a generic loop. It comes to 39,350.
static const char program[] = "local Point = {} Point.__index = Point\n"
                              "function Point.new(x) return setmetatable({ x = x }, Point) end\n"
                              "function Point.__add(a, b) return Point.new(a.x + b.x) end\n"
                              "function Point:twice() return self.x * 2 end\n"
                              "local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end\n"
                              "local sum = 0\n"
                              "for i = 1, 100 do\n"
                              "    sum = sum + (Point.new(i) + Point.new(2 * i)):twice() + select(2, pcall(depth, i))\n"
                              "    for _, item in ipairs { 10, 10.0, 20 } do sum = sum + item end\n"
                              "end\n"
                              "return sum";

static bool computes_rightly(lua_State *L) {
    bool is_right = luaL_dostring(L, program) == LUA_OK && lua_tonumber(L, -1) == 39350;
    lua_settop(L, 0);
    return is_right;
}

static int count_mappings(const char *permissions) {
    FILE *maps = fopen("/proc/self/maps", "r");
    cr_assert_not_null(maps);
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) count += strstr(line, permissions) != NULL;
    fclose(maps);
    return count;
}

static lua_State *open_compiling_state(void) {
    lua_State *L = open_state();
    if (!jit_set_threshold(L->vm, 1)) cr_skip_test("this build has no native-code tier");
    return L;
}

Test(jit, code_is_never_writable_and_goes_with_its_state) {
    lua_State *L = open_compiling_state();
    cr_assert_eq(count_mappings(" r-xs "), 0);
    cr_assert(computes_rightly(L));
    cr_assert_eq(count_mappings(" r-xs "), 1);
    cr_assert_eq(count_mappings(" rwx"), 0);
    lua_close(L);
    cr_assert_eq(count_mappings(" r-xs "), 0);
}

Test(jit, a_state_that_is_cold_or_has_it_off_maps_nothing) {
    lua_State *cold = open_compiling_state(), *off = open_state();
    jit_set_threshold(cold->vm, 1000000);
    cr_assert_not(jit_set_threshold(off->vm, 0));
    cr_assert(computes_rightly(cold));
    run_chunk(off, "for _ = 1, 100000 do end");
    cr_assert_eq(count_mappings(" r-xs "), 0);
    lua_close(cold);
    lua_close(off);
}

static int set_threshold(lua_State *L) {
    jit_set_threshold(L->vm, (uint32_t)lua_tointeger(L, 1));
    return 0;
}

Test(jit, it_can_be_switched_from_under_its_own_frames) {
    lua_State *L = open_compiling_state();
    lua_register(L, "set_threshold", set_threshold);
    run_chunk(L, "local function dive(n, i) if n == 0 then set_threshold(i // 3 % 2) return i end "
                 "return 1 + dive(n - 1, i) end local sum = 0 for i = 1, 100 do sum = sum + dive(5, i) end return sum");
    cr_assert_eq(lua_tointeger(L, -1), 5550);
    lua_close(L);
}

Test(jit, the_program_runs_on_when_each_allocation_of_the_compiler_fails) {
    uint32_t failing = 1;
    for (bool has_failed = true; has_failed; failing++) {
        lua_State *L = open_compiling_state();
        L->vm->jit_failing_allocation = failing;
        cr_assert(computes_rightly(L), "with allocation %u refused", failing);
        has_failed = L->vm->jit_failing_allocation == 0;
        lua_close(L);
    }
    cr_assert_gt(failing, 100);
}

Test(jit, the_code_of_freed_functions_does_not_pile_up) {
    lua_State *L = open_compiling_state();
    run_chunk(L, "for i = 1, 3000 do load('local t = {} for j = 1, 9 do t[j] = j * ' .. i .. ' end')() "
                 "if i % 50 == 0 then collectgarbage() end end");
    cr_assert_lt(L->vm->jit->hot_end, 256 << 10);
    lua_close(L);
}

Test(jit, recordings_in_quick_succession_share_their_code) {
    lua_State *L = open_compiling_state();
    Observation *observation = observe_open(L);
    for (int turn = 0; turn < 100; turn++) {
        observe_want_line_samples(observation, turn % 2 == 0);
        cr_assert(computes_rightly(L));
    }
    cr_assert(L->vm->jit_epoch >= 2 && L->vm->jit_epoch < 50, "%u discards", L->vm->jit_epoch);
    lua_close(L);
}

Test(jit, polls_that_were_kept_for_the_next_recording_go_if_none_comes) {
    lua_State *L = open_compiling_state();
    Observation *observation = observe_open(L);
    observation->line_samples = (LineSamples){.short_gap_end = INT64_MAX};
    L->vm->wants_line_polls = true;
    cr_assert(observe_drop_unused_polls(observation));
    observation->line_samples.short_gap_end = 0;
    cr_assert_not(observe_drop_unused_polls(observation));
    cr_assert(computes_rightly(L));
    cr_assert_eq(L->vm->jit->mode, 0);
    lua_close(L);
}

#ifndef HAS_ADDRESS_SANITIZER
Test(jit, it_stays_off_where_addresses_are_scarce) {
    lua_State *L = open_compiling_state();
    cr_assert_eq(setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20}), 0);
    cr_assert(computes_rightly(L));
    cr_assert_not(jit_set_threshold(L->vm, 1));
    lua_close(L);
}
#endif

// Each process compiles something else where the other has its own new code, and then both run theirs again.
Test(jit, a_fork_leaves_each_process_its_own_code) {
    lua_State *L = open_compiling_state();
    run_chunk(L,
              "function add(n) local sum = 0 for i = 1, n do sum = sum + i end return sum end "
              "function multiply(n) local product = 1.0 for i = 1, n do product = product * i end return product end");
    int to_child[2];
    cr_assert_eq(pipe(to_child), 0);
    pid_t child = fork();
    if (child == 0) {
        char go;
        _exit(read(to_child[0], &go, 1) != 1 || luaL_dostring(L, "assert(multiply(10) == 3628800)") ||
              !computes_rightly(L));
    }
    run_chunk(L, "assert(add(10) == 55)");
    int status = -1;
    cr_assert(write(to_child[1], "", 1) == 1 && waitpid(child, &status, 0) == child);
    cr_assert_eq(status, 0);
    run_chunk(L, "assert(add(100) == 5050)");
    lua_close(L);
}
