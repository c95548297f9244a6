// Incremental steps are bounded, whatever the heap holds. These tests count work, and read no clock.
#include "tests/unit/vm/support.h"
#include "vm/heap/allocate.h"
#include "vm/object/function.h"

#include <stdio.h>
#include <stdlib.h>

// Each heap below has a part that is several times this much work.
enum { MAX_WORK_PER_CALL = 30000, MAX_BYTES_PER_REQUEST = 128 * 1024 };

static size_t largest_request;

static void *watchful_allocator(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)data;
    (void)old_bytes;
    if (new_bytes > largest_request) largest_request = new_bytes;
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

// `source` builds a heap, and returns a function that allocates a little. That is called until three cycles have ended.
static lua_State *play(const char *source) {
    lua_State *L = lua_newstate(watchful_allocator, NULL);
    luaL_openlibs(L);
    run_chunk(L, source);
    lua_gc(L, LUA_GCCOLLECT);
    const Heap *heap = &L->vm->heap;
    uint64_t first_work = heap->work_done;
    uint64_t most_work = 0;
    largest_request = 0;
    for (int cycles = 0, call = 1; cycles < 3; call++) {
        uint64_t work = heap->work_done;
        bool was_idle = heap->phase == PHASE_IDLE;
        lua_pushvalue(L, 1);
        lua_pushinteger(L, call);
        lua_call(L, 1, 0);
        if (heap->work_done - work > most_work) most_work = heap->work_done - work;
        cycles += !was_idle && heap->phase == PHASE_IDLE;
    }
    cr_expect_gt(heap->work_done - first_work, 10 * MAX_WORK_PER_CALL);
    cr_expect_leq(most_work, MAX_WORK_PER_CALL, "one call did %lu work", (unsigned long)most_work);
    return L;
}

TestSuite(steps, .timeout = 120);

Test(steps, a_huge_array_that_is_written_to_and_grows) {
    lua_close(play("local t = {} for i = 1, 260000 do t[i] = {} end "
                   "return function(n) t[n * 7919 % #t + 1] = {n} if n % 50 == 0 then t[#t + 1] = {} end end"));
}

Test(steps, a_huge_array_that_is_shifted_and_gains_fields) {
    lua_close(play("local t = {} for i = 1, 200000 do t[i] = {} end "
                   "return function(n) local made = {n} t[n % 40 + 0.5] = n % 3 == 0 or nil "
                   "if n % 500 == 0 then table.insert(t, #t - 3000, made) table.remove(t, #t - 5000) end end"));
}

Test(steps, a_huge_array_that_is_written_to_in_bulk) {
    lua_close(play("local t, batch = {}, {} for i = 1, 260000 do t[i] = {} end for i = 1, 1000 do batch[i] = {} end "
                   "return function(n) batch[n % 1000 + 1] = {n} "
                   "if n % 200 == 0 then table.move(batch, 1, 1000, n % 250000 + 1, t) end end"));
}

Test(steps, a_huge_array_that_gets_the_same_metatable_again_and_again) {
    lua_close(play("local t, class = {}, {} for i = 1, 260000 do t[i] = {} end "
                   "return function(n) setmetatable(t, class) return {n} end"));
}

Test(steps, a_huge_array_that_keeps_getting_new_metatables) {
    lua_close(play("local t = {} for i = 1, 260000 do t[i] = {} end "
                   "return function(n) assert(n % 3 == 1 or getmetatable(t)[1] == n - 1) "
                   "setmetatable(t, n % 3 > 0 and {n} or nil) end"));
}

Test(steps, many_shapes_that_live_and_die) {
    lua_close(play("local function record(n) "
                   "  return load('return {a' .. n % 2000 .. ' = 1, b' .. n .. ' = 2, c = 3, d = ' .. n .. '}')() end "
                   "local t = {} for i = 1, 20000 do t[i] = record(i) end "
                   "return function(n) local i = n % 5000 + 1 t[i] = nil "
                   "local again = (i + 2500) % 5000 + 1 assert(record(again).d == again) end"));
}

Test(steps, a_huge_hash_whose_keys_come_and_go) {
    lua_close(play("local t = {} for i = 1, 100000 do t[i + 0.5] = {} end "
                   "return function(n) t[n + 0.5] = nil t[n + 100000.5] = {n, n, n, n} end"));
}

Test(steps, huge_weak_tables_with_few_dead_entries) {
    lua_close(play("local t, keys, values = {}, setmetatable({}, {__mode = 'k'}), setmetatable({}, {__mode = 'v'}) "
                   "for i = 1, 100000 do t[i] = {} keys[t[i]] = {} values[i] = t[i] end "
                   "return function(n) local made = {t} "
                   "if n % 500 == 0 then keys[made] = {} values[n % 1000 + 1] = made end end"));
}

Test(steps, many_coroutines_that_run_and_die) {
    lua_close(play("local function start() return coroutine.wrap(function() "
                   "  while true do local held = {} coroutine.yield() end end) end "
                   "local t = {} for i = 1, 20000 do t[i] = start() t[i]() end "
                   "return function(n) local i = n * 7919 % #t + 1 if n % 10 == 0 then t[i] = start() end t[i]() end"));
}

Test(steps, a_growing_string_set) {
    lua_close(play("local t = {} for i = 1, 200000 do t[i] = 'kept ' .. i end "
                   "return function(n) return t, 'dropped ' .. n end"));
    cr_expect_leq(largest_request, MAX_BYTES_PER_REQUEST);
}

Test(steps, many_finalizers) {
    lua_State *L = play("local t = {} for i = 1, 100000 do t[i] = {} end called, most = 0, 0 "
                        "local class = {__gc = function() called = called + 1 end} "
                        "return function() local before = called setmetatable({t}, class) "
                        "most = math.max(most, called - before) end");
    run_chunk(L, "return called, most");
    cr_expect_gt(lua_tointeger(L, -2), 100000);
    cr_expect_lt(lua_tointeger(L, -1), 1000);
    cr_expect_leq(largest_request, MAX_BYTES_PER_REQUEST);
    lua_close(L);
}

Test(steps, one_finalizer_that_holds_much) {
    lua_close(
        play("local held = setmetatable({}, {__gc = function() end}) for i = 1, 30000 do held[i] = {{}, {}, {}} end "
             "return function(n) held = nil return {n, n, n, n, n, n, n, n} end"));
}

// Calls the function that `source` returns, and gives the heap's peak as a multiple of its size at the start.
static double measure_peak_ratio(const char *source, int call_count) {
    lua_State *L = open_state();
    run_chunk(L, source);
    lua_gc(L, LUA_GCCOLLECT);
    uint64_t live_bytes = heap_used_bytes(&L->vm->heap);
    uint64_t peak_bytes = 0;
    for (int call = 1; call <= call_count; call++) {
        lua_pushvalue(L, 1);
        lua_pushinteger(L, call);
        lua_call(L, 1, 0);
        if (heap_used_bytes(&L->vm->heap) > peak_bytes) peak_bytes = heap_used_bytes(&L->vm->heap);
    }
    lua_close(L);
    return (double)peak_bytes / (double)live_bytes;
}

// The garbage is in a size class that the sweep comes to late, so allocation can sweep for itself until it is used up.
Test(steps, a_sweep_goes_on_while_allocation_sweeps_ahead_of_it) {
    double ratio = measure_peak_ratio("local t = {} for i = 1, 50000 do t[i] = {} end "
                                      "return function(n) return t, {n, n, n, n} end",
                                      1000000);
    cr_expect_lt(ratio, 2.3);
}

Test(steps, finalizers_that_allocate_do_not_inflate_the_heap) {
    static const int sizes[] = {300, 3000, 20000};
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++) {
        char source[256];
        snprintf(source, sizeof source,
                 "local t = {} for i = 1, 20000 do t[i] = {} end local text = ('x'):rep(%d) "
                 "local class = {__gc = function() return text .. '!' end} "
                 "return function() return t, setmetatable({}, class) end",
                 sizes[index]);
        cr_expect_lt(measure_peak_ratio(source, 20000 + 30000000 / sizes[index]), 6, "%d bytes", sizes[index]);
    }
}

// Their garbage starts new cycles while most of them are still queued.
Test(steps, many_finalizers_that_allocate) {
    lua_close(play("local t = {} for i = 1, 100000 do t[i] = {} end "
                   "local class = {__gc = function(self) return {self[1][1], 2, 3, 4} end} "
                   "return function() setmetatable({t}, class) end"));
}

static int moves;

static void count_move(Vm *vm, const Prototype *prototype, const Instruction *old_code) {
    (void)vm;
    moves += prototype->code != old_code;
}

// Between steps, coroutines enter functions that had no frame when the compaction began.
Test(steps, compaction_moves_a_little_at_a_time_and_spares_new_frames) {
    lua_State *L = open_state();
    run_chunk(L, "collectgarbage('stop') local kept, threads = {}, {} "
                 "for i = 1, 30000 do local f = load('return coroutine.yield() + ' .. i) "
                 "  if i % 5 == 0 then kept[i // 5] = f end end "
                 "for t = 1, 300 do threads[t] = coroutine.wrap(function() "
                 "  while true do local i = math.random(#kept) assert(kept[i]() == 5 * i + 1) end end) end "
                 "math.randomseed(1) collectgarbage('incremental', 200, 100, 9) "
                 "return function() for _ = 1, 10 do threads[math.random(#threads)](1) end end");
    L->vm->callbacks.on_code_move = count_move;
    int most_moves = 0;
    for (bool has_ended = false; !has_ended;) {
        int moves_before = moves;
        has_ended = lua_gc(L, LUA_GCSTEP, 0);
        if (moves - moves_before > most_moves) most_moves = moves - moves_before;
        lua_pushvalue(L, 1);
        cr_assert_eq(lua_pcall(L, 0, 0, 0), LUA_OK, "%s", lua_tostring(L, -1));
    }
    cr_expect_gt(moves, 4000);
    cr_expect_lt(most_moves, 500);
    lua_close(L);
}
