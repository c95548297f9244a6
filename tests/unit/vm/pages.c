// How pages use the space around their survivors, and what they give back.
#include "vm/heap/page.h"

#include "tests/unit/vm/support.h"

#include <stdlib.h>
#include <string.h>

// Watches malloc from below the pages, where lua_setallocf would turn them off.
typedef struct Meter {
    int64_t held_bytes; // more than when it was attached
    int64_t peak_bytes;
    uint64_t call_count;
    uint64_t random;
    uint32_t refusal_period; // it refuses about one request in this many, but never two in a row; 0 for none
    bool has_refused;
} Meter;

static void *allocate_metered(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
    Meter *meter = data;
    meter->call_count++;
    if (new_bytes > 0 && meter->refusal_period > 0) {
        meter->has_refused = !meter->has_refused && random_below(&meter->random, meter->refusal_period) == 0;
        if (meter->has_refused) return NULL;
    }
    meter->held_bytes += (int64_t)new_bytes - (int64_t)(memory != NULL ? old_bytes : 0);
    if (meter->held_bytes > meter->peak_bytes) meter->peak_bytes = meter->held_bytes;
    return heap_default_allocate(NULL, memory, old_bytes, new_bytes);
}

static int new_userdata(lua_State *L) {
    size_t size = (size_t)luaL_checkinteger(L, 1);
    void *bytes = memset(lua_newuserdatauv(L, size, (int)(size % 3)), 0xFF, size);
    if ((uintptr_t)bytes % 16 != 0) luaL_error(L, "%d bytes of userdata are not aligned", (int)size);
    return 1;
}

// Each of `kinds` makes an object of a size from a number, and tells whether one still holds that number.
static lua_State *open_metered_state(Meter *meter) {
    lua_State *L = open_state();
    L->vm->heap.allocate = allocate_metered;
    L->vm->heap.allocator_data = meter;
    lua_register(L, "new_userdata", new_userdata);
    run_chunk(
        L, "kinds = {"
           "  record = {make = function(n) return {id = n, twice = 2 * n} end,"
           "            holds = function(t, n) return t.id == n and t.twice == 2 * n end},"
           "  closure = {make = function(n) return function() return n end end,"
           "             holds = function(f, n) return f() == n end},"
           "  text = {make = function(n, size) return ('x'):rep(size) .. n end,"
           "          holds = function(s, n) return s:match('^x*(%d+)$') == tostring(n) end},"
           "  list = {make = function(n, size) return table.pack(table.unpack({n}, 1, size // 16 + 1)) end,"
           "          holds = function(t, n) return t[1] == n and next(t, next(t, (next(t)))) == nil end},"
           "  userdata = {make = function(n, size) return {n, new_userdata(size)} end,"
           "              holds = function(t, n) return t[1] == n and type(t[2]) == 'userdata' end}} "
           "function fill(kind, size, count, kept_period) local all, kept = {}, {} "
           "  for n = 1, count do all[n] = kinds[kind].make(n, size) end "
           "  for n = 1, count, kept_period do kept[n] = all[n] end return kept end "
           "function check(kind, kept) for n, object in pairs(kept) do assert(kinds[kind].holds(object, n)) end end");
    return L;
}

Test(pages, the_space_around_survivors_serves_other_sizes_and_kinds) {
    // The first of each pair fills about 8 MB, and the second about 3.
    static const char *const pairs[][2] = {
        {"'record', 0, 100000", "'text', 150, 17000"}, {"'text', 200, 34000", "'record', 0, 25000"},
        {"'record', 0, 100000", "'list', 400, 5000"},  {"'list', 800, 8000", "'closure', 0, 35000"},
        {"'text', 400, 17000", "'text', 2000, 1500"},  {"'text', 400, 17000", "'list', 2000, 1400"},
    };
    for (size_t index = 0; index < sizeof pairs / sizeof *pairs; index++) {
        Meter meter = {0};
        lua_State *L = open_metered_state(&meter);
        run_chunk(L, lua_pushfstring(L, "first = fill(%s, 20 + %d) collectgarbage()", pairs[index][0],
                                     strstr(pairs[index][0], "record") != NULL ? 80 : 0));
        int64_t before = meter.held_bytes;
        run_chunk(L, lua_pushfstring(L, "second = fill(%s, 1) collectgarbage()", pairs[index][1]));
        cr_expect_lt(meter.held_bytes - before, 1500000, "%s after %s", pairs[index][1], pairs[index][0]);
        run_chunk(L, "first, second = nil collectgarbage() collectgarbage()");
        cr_expect_lt(meter.held_bytes, 1000000, "%s after %s", pairs[index][1], pairs[index][0]);
        lua_close(L);
    }
}

// Phases of random kinds and sizes, in both modes, with the collector left at any point of its cycle.
static void mix_phases(lua_State *L, int seed) {
    lua_pushinteger(L, seed);
    lua_setglobal(L, "seed");
    run_chunk(L, "math.randomseed(seed) local names = {'record', 'closure', 'text', 'list', 'userdata'} "
                 "phases = phases or {} "
                 "for _ = 1, 25 do "
                 "  local kind, size = names[math.random(#names)], math.random(1 << math.random(4, 13)) "
                 "  local count = 1000000 // ((kind == 'record' or kind == 'closure') and 100 or size + 100) "
                 "  phases[math.random(12)] = {kind, fill(kind, size, count, math.random(2, 40))} "
                 "  collectgarbage(({'collect', 'step', 'incremental', 'generational'})[math.random(4)]) "
                 "end "
                 "for _, phase in pairs(phases) do check(phase[1], phase[2]) end");
}

Test(pages, objects_of_mixed_sizes_keep_their_contents_and_their_count) {
    for (int seed = 1; seed <= 4; seed++) {
        Meter meter = {.random = (uint64_t)seed};
        lua_State *L = open_metered_state(&meter);
        run_chunk(L, "collectgarbage()");
        int start_kibibytes = lua_gc(L, LUA_GCCOUNT);
        if (seed % 2 == 0) meter.refusal_period = 200;
        mix_phases(L, seed);
        cr_expect_not_null(L->vm->heap.pages->shared.all, "seed %d", seed);
        run_chunk(L, "phases = nil for _ = 1, 4 do collectgarbage() end");
        cr_expect_lt(abs(lua_gc(L, LUA_GCCOUNT) - start_kibibytes), 16, "seed %d", seed);
        lua_close(L);
        cr_expect_lt(meter.held_bytes, 0, "seed %d", seed);
    }
}

Test(pages, a_new_allocator_gets_no_pages_and_frees_the_old_ones) {
    Meter meter = {0};
    lua_State *L = open_metered_state(&meter);
    mix_phases(L, 1);
    lua_setallocf(L, allocate_metered, &meter);
    mix_phases(L, 2);
    run_chunk(L, "phases = nil kept = fill('record', 0, 100000, 100) collectgarbage() collectgarbage()");
    cr_expect_lt(meter.held_bytes, 1000000);
    lua_close(L);
    cr_expect_lt(meter.held_bytes, 0);
}

static lua_State *open_state_on(Meter *meter) {
    lua_State *L = lua_newstate(allocate_metered, meter);
    luaL_openlibs(L);
    return L;
}

Test(pages, short_lived_objects_and_blocks_seldom_call_a_hosts_allocator) {
    for (int mode = LUA_GCGEN; mode <= LUA_GCINC; mode++) {
        Meter meter = {0};
        lua_State *L = open_state_on(&meter);
        lua_gc(L, mode, 0, 0, 0);
        run_chunk(L, "for n = 1, 50000 do local list, set = {}, {} "
                     "for i = 1, 20 do list[i] = n end set[list], set[set], set[n + 0.5] = 1, 2, 'name ' .. n end");
        cr_expect_lt(meter.call_count, 20000, "%lu calls in mode %d", (unsigned long)meter.call_count, mode);
        lua_close(L);
        cr_expect_eq(meter.held_bytes, 0);
    }
}

// The lists of a host's cells must shrink with them.
Test(pages, a_host_gets_back_all_but_the_survivors) {
    for (int mode = LUA_GCGEN; mode <= LUA_GCINC; mode++) {
        Meter meter = {0};
        lua_State *L = open_state_on(&meter);
        lua_gc(L, mode, 0, 0, 0);
        run_chunk(L, "kept = {} local all = {} for n = 1, 200000 do all[n] = {n} end "
                     "for n = 1, 2000 do kept[n] = all[100 * n] end all = nil collectgarbage() "
                     "for n = 1, 2000 do assert(kept[n][1] == 100 * n) end");
        cr_expect_lt(meter.held_bytes, (int64_t)heap_used_bytes(&L->vm->heap) * 5 / 4);
        lua_close(L);
    }
}

Test(pages, a_hosts_spare_cells_make_way_for_other_sizes) {
    Meter meter = {0};
    lua_State *L = open_state_on(&meter);
    run_chunk(L, "live = ('x'):rep(10000000) local all = {} for n = 1, 100000 do all[n] = {n} end "
                 "collectgarbage() all = nil for _ = 1, 2 do repeat until collectgarbage('step') end");
    cr_assert_gt(L->vm->heap.spare_cell_bytes, 5000000);
    meter.peak_bytes = 0;
    run_chunk(L, "large = {} for n = 1, 500 do large[n] = live:sub(1, 20000) end");
    cr_expect_lt(meter.peak_bytes, 24000000);
    lua_close(L);
}

Test(pages, a_state_that_does_little_stays_small) {
    static const char script[] = "t = {} for i = 1, 10 do t[i] = tostring(i):rep(2) end";
    Meter meter = {0};
    lua_State *L = open_state_on(&meter);
    run_chunk(L, script);
    cr_expect_lt(meter.held_bytes, 42 * 1024);
    lua_close(L);

    // With pages, what it held shows as it is freed.
    L = open_state();
    run_chunk(L, script);
    L->vm->heap.allocate = allocate_metered;
    L->vm->heap.allocator_data = &meter;
    lua_close(L);
    cr_expect_lt(-meter.held_bytes, 60 * 1024);
}

Test(pages, empty_pages_make_way_for_large_objects) {
    Meter meter = {0};
    lua_State *L = open_metered_state(&meter);
    run_chunk(L, "live = ('x'):rep(10000000) do local _ = fill('record', 0, 100000, 1) end collectgarbage()");
    meter.peak_bytes = 0;
    run_chunk(L, "large = fill('text', 20000, 400, 1)");
    cr_expect_lt(meter.peak_bytes, 22000000);
    lua_close(L);
}
