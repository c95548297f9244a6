// The collector's two modes, the pages and the code space.
#include "vm/heap/collector.h"

#include "tests/unit/vm/support.h"
#include "vm/object/function.h"
#include "vm/object/table.h"
#include "vm/observe/process_heap.h"

#include <stdlib.h>

Test(size_classes, each_size_gets_the_smallest_class_that_holds_it) {
    for (size_t bytes = 1; bytes <= MAX_CELL_BYTES; bytes++) {
        uint32_t size_class = size_class_of(bytes);
        bool fits = size_class_bytes[size_class] >= bytes;
        bool is_smallest = size_class == 0 || size_class_bytes[size_class - 1] < bytes;
        bool keeps_alignment = bytes % 16 != 0 || size_class_bytes[size_class] % 16 == 0;
        if (!fits || !is_smallest || !keeps_alignment) cr_assert_fail("%zu bytes", bytes);
    }
}

Test(collector, an_incremental_cycle_takes_steps_in_proportion_to_the_heap) {
    lua_State *L = open_state();
    run_chunk(L, "local list for _ = 1, 400000 do list = {next = list} end return list");
    lua_gc(L, LUA_GCCOLLECT);
    int steps = 1;
    while (!lua_gc(L, LUA_GCSTEP, 0)) steps++;
    cr_expect_gt(steps, 20);
    lua_close(L);
}

Test(collector, a_minor_collection_frees_young_garbage_and_leaves_old) {
    lua_State *L = open_state();
    lua_gc(L, LUA_GCGEN, 0, 0);
    run_chunk(L, "local weak, old = setmetatable({}, {__mode = 'v'}), {} weak.old = old collectgarbage() "
                 "old = nil weak.young = {} collectgarbage('step') "
                 "local young, survivor = weak.young, weak.old ~= nil collectgarbage() "
                 "return young, survivor, weak.old");
    cr_expect(lua_isnil(L, 1));
    cr_expect(lua_toboolean(L, 2));
    cr_expect(lua_isnil(L, 3));
    lua_close(L);
}

Test(collector, old_garbage_is_finalized_by_a_program_that_makes_only_young_garbage) {
    lua_State *L = open_state();
    lua_gc(L, LUA_GCGEN, 0, 0);
    run_chunk(L, "local done, object = false object = setmetatable({}, {__gc = function() done = true end}) "
                 "collectgarbage() object = nil for _ = 1, 2e6 do local _ = {} end return done");
    cr_expect(lua_toboolean(L, 1));
    lua_close(L);
}

Test(collector, old_garbage_lets_the_heap_grow_to_about_twice_what_is_live) {
    lua_State *L = open_state();
    lua_gc(L, LUA_GCGEN, 0, 0);
    run_chunk(L, "ring = {} local most = 0 "
                 "for i = 1, 240000 do ring[i % 20000 + 1] = {i, i} most = math.max(most, collectgarbage('count')) end "
                 "collectgarbage() return most / collectgarbage('count')");
    cr_expect_lt(lua_tonumber(L, 1), 2.25);
    lua_close(L);
}

Test(collector, few_finalizable_objects_pile_up_in_a_small_heap) {
    for (int is_generational = 0; is_generational <= 1; is_generational++) {
        lua_State *L = open_state();
        if (is_generational) lua_gc(L, LUA_GCGEN, 0, 0);
        run_chunk(L, "local open, most = 0, 0 local class = {__gc = function() open = open - 1 end} "
                     "for _ = 1, 50000 do setmetatable({}, class) open = open + 1 most = math.max(most, open) end "
                     "return most");
        cr_expect_lt(lua_tointeger(L, 1), 1500);
        lua_close(L);
    }
}

static void *counting_allocator(void *total, void *memory, size_t old_bytes, size_t new_bytes) {
    *(size_t *)total += new_bytes - (memory != NULL ? old_bytes : 0);
    if (new_bytes > 0) return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

Test(collector, a_peak_is_given_back_to_the_host) {
    size_t total = 0;
    lua_State *L = lua_newstate(counting_allocator, &total);
    luaL_openlibs(L);
    cr_expect_lt(total, 128 * 1024);
    run_chunk(L, "local function dive(n) return n > 0 and dive(n - 1) + 1 or 0 end dive(100000) "
                 "local all = {} for i = 1, 200000 do all[i] = {name = 'n' .. i, {}} all[i][2] = i end return all");
    cr_assert_gt(total, 20 * 1024 * 1024);
    lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_lt(total, 1024 * 1024);
    lua_close(L);
    cr_expect_eq(total, 0);
}

Test(collector, the_command_frees_its_objects_for_an_allocator_that_a_module_has_set) {
    size_t total = 0;
    lua_State *L = open_state();
    process_heap_take_charge(L);
    lua_setallocf(L, counting_allocator, &total);
    run_chunk(L, "local all = {} for i = 1, 10000 do all[i] = {} end return all");
    cr_assert_gt((ptrdiff_t)total, 0);
    lua_close(L);
    cr_expect_lt((ptrdiff_t)total, 0); // since it is also given what the first allocator made
}

Test(stack, shrinking_keeps_what_checkstack_promised) {
    enum { PROMISED = 5000 };
    lua_State *L = open_state();
    for (int index = 0; index < PROMISED; index++) {
        luaL_checkstack(L, 1, NULL);
        lua_pushnil(L);
    }
    lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_geq(L->stack_limit - L->base, PROMISED);
    lua_close(L);
}

static int move_count;

static void count_move(Vm *vm, const Prototype *prototype, const Instruction *old_code) {
    (void)vm;
    move_count += prototype->code != old_code;
}

Test(code_space, compaction_moves_idle_functions_and_leaves_suspended_ones) {
    lua_State *L = open_state();
    L->vm->callbacks.on_code_move = count_move;
    run_chunk(L, "collectgarbage('stop') local kept, waiting = {}, {} "
                 "for i = 1, 4000 do local f = load('local n = (...)() return n + ' .. i) "
                 "  if i % 50 == 0 then kept[i] = f elseif i % 50 == 1 then "
                 "    waiting[i] = coroutine.wrap(f) waiting[i](coroutine.yield) end end "
                 "collectgarbage() local wrong = 0 "
                 "for i, f in pairs(kept) do if f(function() return 1 end) ~= i + 1 then wrong = wrong + 1 end end "
                 "for i, resume in pairs(waiting) do if resume(2) ~= i + 2 then wrong = wrong + 1 end end "
                 "return wrong");
    cr_expect_eq(lua_tointeger(L, 1), 0);
    cr_expect_geq(move_count, 70);
    cr_expect_leq(move_count, 80);
    lua_close(L);
}
