// What a host's allocator can count on: its alignment is enough, and Lua holds little more than it has live.
#include "support.h"

#include <stdlib.h>

API_SUITE(allocators);

// Every block lies `offset` bytes past a multiple of 64.
static void *allocate_at_offset(void *offset, void *block, size_t old_size, size_t new_size) {
    size_t skipped = *(size_t *)offset;
    void *memory = NULL;
    if (new_size > 0 && posix_memalign(&memory, 64, skipped + new_size) != 0) return NULL;
    char *moved = memory != NULL ? (char *)memory + skipped : NULL;
    if (block == NULL) return moved;
    if (moved != NULL) memcpy(moved, block, old_size < new_size ? old_size : new_size);
    free((char *)block - skipped);
    return moved;
}

Test(allocators, alignment_to_8_bytes_is_enough) {
    size_t offset = 8;
    lua_State *L = lua_newstate(allocate_at_offset, &offset);
    luaL_openlibs(L);
    EXPECT_RESULTS(
        L,
        "local t = {} for i = 1, 300 do "
        "  t[i] = {i + 0.5, text = ('x'):rep(i * 9):gsub('x', 'y'), run = coroutine.wrap(load('return 1'))} end "
        "collectgarbage() io.tmpfile():close() return #t[300].text + t[300].run() + math.random(1)",
        "2702");
    lua_close(L);
}

Test(allocators, userdata_is_aligned_as_the_allocator_aligns) {
    for (size_t alignment = 8; alignment <= 32; alignment *= 2) {
        lua_State *L = lua_newstate(allocate_at_offset, &alignment);
        for (size_t size = 0; size < 3000; size += 1 + size / 8) {
            cr_assert_eq((uintptr_t)lua_newuserdatauv(L, size, 0) % alignment, 0, "%zu bytes", size);
            cr_assert_eq((uintptr_t)lua_newuserdatauv(L, size, 1) % 8, 0, "%zu bytes", size);
            lua_pop(L, 2);
        }
        lua_close(L);
    }
}

Test(allocators, a_dead_userdata_goes_back_to_the_allocator) {
    for (int round = 0; round < 3; round++) lua_gc(state, LUA_GCCOLLECT);
    lua_newuserdatauv(state, 24, 0);
    size_t before = accounts.live_blocks;
    lua_pop(state, 1);
    lua_gc(state, LUA_GCCOLLECT);
    cr_expect_eq(accounts.live_blocks, before - 1);
}

Test(allocators, a_few_survivors_hold_no_memory_but_their_own) {
    const char *modes = getenv("TYCHO_STRESS");
    if (modes != NULL && strstr(modes, "code") != NULL)
        cr_skip_test("that mode keeps bytecode in segments, to move it");
    static const char *const makers[] = {"{id = i}", "('x'):rep(100) .. i", "function() return i end",
                                         "{table.unpack(_G, 1, 20)}", "load('return ' .. i)"};
    for (size_t index = 0; index < sizeof makers / sizeof *makers; index++) {
        size_t before = accounts.live_bytes;
        run(state, lua_pushfstring(state,
                                   "local all = {} for i = 1, 2000 do all[i] = %s end "
                                   "local kept = {} for i = 1, #all, 50 do kept[#kept + 1] = all[i] end return kept",
                                   makers[index]));
        for (int round = 0; round < 4; round++) lua_gc(state, LUA_GCCOLLECT);
        cr_expect_lt(accounts.live_bytes, before + 50000, "%s", makers[index]);
    }
}

Test(allocators, an_array_grows_within_a_budget_that_garbage_has_filled) {
    const char *modes = getenv("TYCHO_STRESS");
    if (modes != NULL && strstr(modes, "collect") != NULL)
        cr_skip_test("that stress mode moves every array that grows");
    run(state, "list = {} for i = 1, 1 << 16 do list[i] = i end collectgarbage() collectgarbage('stop')");
    // There is room for the array to double, but not for both sizes at once.
    accounts.limit_bytes = accounts.live_bytes + 1200000;
    lua_newuserdatauv(state, 1000000, 0);
    lua_pop(state, 1);
    EXPECT_RESULTS(state, "list[#list + 1] = 0 return #list", "65537");
}

static int open_libraries_and_call_methods(lua_State *L) {
    luaL_openlibs(L);
    const char *source = "local class = {} class.__index = class function class:get() return #self.text end "
                         "local total = 0 for i = 1, 300 do "
                         "  total = total + setmetatable({text = ('x'):rep(i * 10)}, class):get() end return total";
    return luaL_dostring(L, source) ? lua_error(L) : 1;
}

Test(allocators, a_small_script_runs_within_a_small_budget) {
    for (size_t kibibytes = 56; kibibytes <= 72; kibibytes += 4) {
        Accounts own = {.limit_bytes = kibibytes * 1024};
        lua_State *L = lua_newstate(accounts_allocate, &own);
        lua_pushcfunction(L, open_libraries_and_call_methods);
        lua_pcall(L, 0, 1, 0);
        EXPECT_STACK(L, "451500");
        lua_close(L);
        cr_expect_eq(own.live_blocks, 0);
    }
}

// Each refusal costs a full collection.
Test(allocators, filling_a_budget_with_strings_takes_few_refusals) {
    run(state, "list = {} for i = 1, 4096 do list[i] = false end "
               "function fill() for i = 1, #list do list[i] = 'name' .. i end end");
    size_t most_refusals = 0;
    for (size_t room = 40000; room < 200000; room += 20000) {
        run(state, "for i = 1, #list do list[i] = false end for _ = 1, 8 do collectgarbage() end return fill");
        accounts.limit_bytes = accounts.live_bytes + room;
        accounts.refusal_count = 0;
        lua_pcall(state, 0, 0, 0);
        accounts.limit_bytes = 0;
        if (accounts.refusal_count > most_refusals) most_refusals = accounts.refusal_count;
    }
    cr_expect(most_refusals > 0 && most_refusals < 100, "%zu refusals", most_refusals);
}

// The strings take 3.2 MB, and whatever finds them again has to make do with the rest.
Test(allocators, short_strings_make_room_when_the_host_refuses_memory) {
    const char *modes = getenv("TYCHO_STRESS");
    if (modes != NULL && strstr(modes, "collect") != NULL) cr_skip_test("that stress mode takes quadratic time here");
    run(state, "list = {} for i = 1, 100000 do list[i] = false end "
               "function fill() for i = 1, #list do list[i] = 'k' .. i end end "
               "function count_same() "
               "  local count = 0 "
               "  for i = 1, #list do count = count + (list[i] == 'k' .. i and 1 or 0) end "
               "  return count "
               "end");
    for (int round = 0; round < 2; round++) {
        run(state, "for i = 1, #list do list[i] = false end for _ = 1, 8 do collectgarbage() end");
        accounts.limit_bytes = accounts.live_bytes + 6000000;
        EXPECT_RESULTS(state, "fill() return count_same()", "100000");
        accounts.limit_bytes = 0;
        EXPECT_RESULTS(state, "local more = {} for i = 1, 100000 do more[i] = 'm' .. i end return count_same()",
                       "100000");
    }
}
