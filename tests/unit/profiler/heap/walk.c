// The heap walk against the collector: both must find the same objects live.
#include "tests/unit/profiler/heap/support.h"
#include "vm/observe/heap_walk.h"

TestSuite(heap_walk, .init = open_state, .fini = close_state);

// Each kind of reference holds something that nothing else does.
static const char every_kind_of_reference[] =
    "local function unique(n) return ('x'):rep(100 + n) end\n"
    "kept = {array = {{}, {}, unique(1)}, hash = {[1.5] = {}, [true] = {}, [{}] = {}, [unique(2)] = 1}}\n"
    "for i = 1, 100 do kept.array[i + 3] = {} kept.hash['key' .. i] = i end\n"
    "kept.grown = {} for _, key in ipairs{'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i'} do kept.grown[key] = {} end\n"
    "kept.object = setmetatable({}, {__index = {}})\n"
    "debug.setmetatable(0, {{}})\n"
    "do local hidden = {} function kept.closure() return hidden, 'a constant', function() return {q = 1} end end end\n"
    "kept.iterator = unique(3):gmatch('x') kept.iterator()\n"
    "kept.file = io.tmpfile()\n"
    "kept.coroutine = coroutine.wrap(function(first, ...)\n"
    "  local open = {}\n"
    "  local proxy = setmetatable({}, {__index = function() local inner = {} coroutine.yield() return open, inner end})\n"
    "  return {}, pcall(string.gsub, 'a', 'a', 'b'), pcall(dofile, ''), pcall(function() return proxy.field end)\n"
    "end)\n"
    "kept.coroutine({}, {}, unique(4))\n"
    "kept.failed = coroutine.create(function() local left = {} error({left}) end) coroutine.resume(kept.failed)\n"
    "kept.unstarted = coroutine.create(load 'return 1')\n"
    "kept.stripped = load(string.dump(kept.closure, true))\n"
    "kept.chain = setmetatable({}, {__mode = 'k'})\n"
    "local key = kept for _ = 1, 50 do local value = {} kept.chain[key] = value key = value end\n"
    "kept.weak = setmetatable({unique(5)}, {__mode = 'v'})\n";

static const char garbage[] = "for i = 2, 2000 do\n"
                              "  local cycle = {} cycle[1] = cycle kept.weak[2] = cycle\n"
                              "  if i < 20 then kept.chain[cycle] = {cycle} end\n"
                              "  setmetatable({{}}, getmetatable(kept.object))\n"
                              "end\n";

static void add_bytes(const HeapCell *cell, size_t bytes, void *total) {
    (void)cell;
    *(size_t *)total += bytes;
}

static void add_object(const HeapCell *cell, size_t bytes, void *total) {
    add_bytes(cell, bytes, total);
    heap_walk_blocks(L, cell, add_bytes, total);
}

static size_t measure_live_bytes(void) {
    size_t total = 0;
    cr_assert(heap_walk_begin(L));
    heap_walk_objects(L, add_object, &total);
    heap_walk_blocks(L, NULL, add_bytes, &total);
    heap_walk_end(L);
    return total;
}

static void collect_fully(void) {
    for (int round = 0; round < 4; round++) lua_gc(L, LUA_GCCOLLECT);
}

Test(heap_walk, live_objects_add_up_to_the_collectors_count) {
    run(every_kind_of_reference);
    lua_newuserdatauv(L, 5000, 2);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 2);
    collect_fully();
    cr_expect_eq(measure_live_bytes(), count_heap_bytes());
}

Test(heap_walk, finds_the_same_at_every_step_of_a_collection) {
    run(every_kind_of_reference);
    collect_fully();
    lua_gc(L, LUA_GCSTOP);
    lua_gc(L, LUA_GCINC, 0, 0, 4);
    run(garbage);
    size_t live_bytes = measure_live_bytes();
    cr_assert_gt(count_heap_bytes(), live_bytes + 200000);
    int step_count = 0;
    for (; !lua_gc(L, LUA_GCSTEP, 0); step_count++) cr_assert_eq(measure_live_bytes(), live_bytes);
    cr_expect_gt(step_count, 2);
}

Test(heap_walk, follows_a_long_list_and_a_long_chain_of_weak_keys) {
    lua_gc(L, LUA_GCSTOP);
    size_t before = measure_live_bytes();
    run("chain = setmetatable({}, {__mode = 'k'})\n"
        "local key = chain for _ = 1, 100000 do local value = {} chain[key] = value key = value end\n"
        "for _ = 1, 100000 do key.next = {} key = key.next end\n"
        "key.last = ('x'):rep(1 << 26)");
    cr_expect_gt(measure_live_bytes(), before + (1 << 26));
}
