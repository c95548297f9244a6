// Readings of the heap in the smallest slices, between which a program moves its data about.
#include "profiler/heap/reading.h"

#include "tests/unit/profiler/heap/support.h"

#include <stdlib.h>
#include <string.h>

TestSuite(heap_reading, .init = open_state, .fini = close_state);

// What `precious` makes stays live, and what `junk` makes is garbage before the reading begins.
static const char prelude[] =
    "math.randomseed(1) random = math.random "
    "function precious() return {} end "
    "function junk() return {} end "
    "function fill(count, make) local list = {} for i = 1, count do list[i] = make(i) end return list end "
    "function ballast() return fill(3000, function() return { {} } end) end ";

static uint64_t count_live(const TychoHeapProfile *profile, const char *function) {
    uint64_t count = 0;
    const TychoAllocationSite *site;
    for (size_t index = 0; (site = Tycho_GetAllocationSite(profile, index)) != NULL; index++) {
        if (strcmp(site->stack->frame->name, function) == 0) count += site->counts.allocations - site->counts.frees;
    }
    return count;
}

// `code` sets the globals `change`, which is called after each slice, `expected`, and perhaps `tolerance`. Returns the
// number of slices.
static uint32_t read_once(const char *mode, const char *code) {
    close_state();
    open_state();
    HeapRecording *recording = NULL;
    run(prelude);
    run(mode);
    cr_assert_eq(
        heap_recorder_start(L, NULL, &(TychoHeapOptions){sizeof(TychoHeapOptions), .interval_bytes = 1}, &recording),
        TYCHO_OK);
    run("before = ballast()");
    run(code);
    run("after = ballast() junk()");
    HeapReading *reading = heap_reading_begin(L, recording);
    uint32_t slice_count = 1;
    SurveyStatus status;
    for (; (status = heap_reading_advance(reading, L, 0)) == SURVEY_UNFINISHED; slice_count++) {
        lua_getglobal(L, "change");
        cr_assert_eq(lua_pcall(L, 0, 0, 0), LUA_OK, "%s", lua_tostring(L, -1));
    }
    cr_assert_eq(status, SURVEY_FINISHED, "%s", mode);
    TychoHeapProfile *profile = heap_reading_make_profile(profiler_find(L), recording, reading, false);
    lua_getglobal(L, "expected");
    lua_getglobal(L, "tolerance");
    lua_Integer live = (lua_Integer)count_live(profile, "precious");
    cr_expect_leq(llabs(live - lua_tointeger(L, -2)), lua_tointeger(L, -1), "%s: %d are live", mode, (int)live);
    cr_expect_eq(count_live(profile, "junk"), 0, "%s", mode);
    Tycho_DeleteHeapProfile(profile);
    heap_reading_destroy(reading);
    return slice_count;
}

static uint32_t read_in_each_mode(const char *code) {
    read_once("collectgarbage 'generational'", code);
    read_once("collectgarbage('incremental', 100, 100)", code);
    return read_once("collectgarbage 'stop'", code);
}

Test(heap_reading, data_that_moves_between_all_kinds_of_owner_is_found) {
    read_in_each_mode(
        "local kinds = { "
        "  function() local t = {} return function(new) local old = t.field t.field = new return old end end, "
        "  function() local t = {} return function(new) local old = t[1] t = { new } return old end end, "
        "  function() local t = {} return function(new) local old = next(t) t = { [new] = true } return old end end, "
        "  function() local t = {} return function(new) local old = getmetatable(t) setmetatable(t, new) "
        "    return old end end, "
        "  function() local held return function(new) local old = held held = new return old end end, "
        "  function() local t = { {} } return function(new) local old = t[1] table.move({ new }, 1, 1, 1, t) "
        "    return old end end, "
        "  function() return coroutine.wrap(function(held) local old "
        "    while true do local new = coroutine.yield(old) old, held = held, new end end) end } "
        "expected = 700 "
        "local places = fill(expected, function(i) local swap = kinds[i % #kinds + 1]() swap(precious()) return swap end) "
        "function change() for _ = 1, 20 do local one, other = places[random(#places)], places[random(#places)] "
        "  if one ~= other then one(other(one({}))) end end end");
}

Test(heap_reading, a_new_owner_or_field_does_not_hide_old_data) {
    read_in_each_mode("expected = 2000 "
                      "local from, to, used = fill(expected, function() return { precious() } end), "
                      "  fill(expected, function() return { a = 1, b = nil } end), 0 "
                      "function change() for _ = 1, 10 do if used < expected then used = used + 1 "
                      "  local moved = table.remove(from[used]) "
                      "  to[used].b = used % 2 == 0 and moved or { next = function() return moved end } end end end");
}

Test(heap_reading, a_large_array_may_shift_grow_and_be_sorted) {
    const char *changes[] = {"table.insert(list, 1, table.remove(list))", "table.insert(list, table.remove(list, 1))",
                             "if turn < 80 then table.move(list, 1, #list, 101) end",
                             "if turn < 80 and turn % 8 == 0 then local rank = {} "
                             "  for _, item in ipairs(list) do rank[item] = random() end "
                             "  table.sort(list, function(a, b) return rank[a] < rank[b] end) end"};
    for (size_t index = 0; index < sizeof changes / sizeof *changes; index++) {
        char code[512];
        snprintf(code, sizeof code,
                 "expected = 5000 local list, turn = fill(expected, precious), 0 "
                 "function change() turn = turn + 1 %s end",
                 changes[index]);
        read_in_each_mode(code);
    }
}

Test(heap_reading, a_large_hash_may_collide_and_be_rebuilt) {
    read_in_each_mode("expected = 6000 local hash, turn = {}, 0 "
                      "for i = 1, expected do hash[i * 0.37] = precious() end "
                      "function change() for _ = 1, 25 do turn = turn + 1 hash[-turn * 0.11] = true end end");
}

Test(heap_reading, weak_tables_hold_only_what_the_collector_would) {
    read_in_each_mode("local values, keys = setmetatable({}, { __mode = 'v' }), setmetatable({}, { __mode = 'k' }) "
                      "expected = 3000 head = {} local key = head "
                      "for i = 1, expected do local value = precious() keys[key] = value key = value "
                      "  values[i], values['key' .. i], keys[{}] = junk(), junk(), junk() end "
                      "setmetatable({ junk() }, { __gc = function() end }) "
                      "function change() return values, keys end");
}

Test(heap_reading, the_collector_may_free_what_is_waiting_to_be_read) {
    read_in_each_mode("expected = 500 kept = fill(expected, precious) "
                      "local turn, doomed = 0, fill(20, ballast) "
                      "function change() turn = turn + 1 doomed[turn // 4] = nil "
                      "  doomed.fresh = fill(20, function() return { {} } end) "
                      "  if turn % 16 == 0 then collectgarbage() else collectgarbage 'step' end end");
}

Test(heap_reading, what_is_stored_only_for_a_moment_does_not_add_up) {
    read_in_each_mode("expected = 1 local turn = 0 local slots = { precious() } "
                      "function change() for _ = 1, 10 do slots[1] = precious() end end");
}

Test(heap_reading, a_queue_counts_as_long_as_it_is) {
    for (int turns = 30; turns <= 120; turns += 30) {
        for (int age = 14000; age < 22000; age += 2000) {
            char code[512];
            snprintf(code, sizeof code,
                     "expected, tolerance = 4700, 470 local queue, head = fill(expected, precious), 1 "
                     "local function turn(count) for _ = 1, count do "
                     "  queue[head] = nil queue[head + expected] = precious() head = head + 1 end end "
                     "turn(%d) function change() turn(%d) end",
                     age, turns);
            read_once("collectgarbage 'incremental'", code);
        }
    }
}

Test(heap_reading, so_does_a_ring_in_an_array) {
    read_in_each_mode("expected, tolerance = 8000, 800 local ring, head = fill(16384, function() return false end), 0 "
                      "for i = 1, expected do ring[i] = precious() end "
                      "function change() for _ = 1, 80 do ring[head % #ring + 1] = false "
                      "  ring[(head + expected) % #ring + 1] = precious() head = head + 1 end end");
}

// A slice with a deadline that has passed does about a thousand slots.
Test(heap_reading, large_objects_are_read_in_pieces) {
    const char *makers[] = {
        "kept = fill(300000, function() return true end)",
        "kept = {} for i = 1, 150000 do kept[i + 0.5] = true end",
        ("local function descend(depth) local a, b, c, d = 1, 2, 3, 4 if depth > 0 then descend(depth - 1) end "
         "  coroutine.yield() end kept = coroutine.wrap(descend) kept(50000)"),
        "kept = load(('x = \"a\" '):rep(100000))",
    };
    uint32_t without = read_once("", "function change() end expected = 0");
    for (size_t index = 0; index < sizeof makers / sizeof *makers; index++) {
        char code[512];
        snprintf(code, sizeof code, "function change() end expected = 0 %s", makers[index]);
        cr_expect_gt(read_once("", code), without + 150, "%s", makers[index]);
    }
}
