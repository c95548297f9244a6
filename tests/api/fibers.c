// Hosts that leave a call unfinished on one C stack while others run: fibers, threads that share a lock, and jumps out
// of Lua. A fiber here is a thread that runs only while it holds the turn, which the sanitizers can follow.
#include "support.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>

API_SUITE(fibers);

typedef struct {
    pthread_t thread;
    sem_t turn;
    lua_State *L;
    int reference;
    bool is_resumed; // by lua_resume, and not called by lua_pcall
    bool is_loading; // killing it now would leak the text so far
    bool is_killed;
    bool is_done;
    int status;
    jmp_buf on_kill;
} Fiber;

static sem_t scheduler_turn;
static Fiber *current;

static void take_turn(sem_t *turn) {
    while (sem_wait(turn) != 0) continue;
}

static void switch_away(void) {
    Fiber *fiber = current;
    sem_post(&scheduler_turn);
    take_turn(&fiber->turn);
    if (fiber->is_killed) longjmp(fiber->on_kill, 1);
}

static int resume_to_the_end(lua_State *L, lua_State *from) {
    int status, count = 0;
    while ((status = lua_resume(L, from, 0, &count)) == LUA_YIELD) {
        lua_pop(L, count);
        switch_away();
    }
    return status;
}

static void *run_fiber(void *argument) {
    Fiber *volatile fiber = argument;
    take_turn(&fiber->turn);
    if (setjmp(fiber->on_kill) == 0) {
        fiber->status = fiber->is_resumed ? resume_to_the_end(fiber->L, NULL) : lua_pcall(fiber->L, 0, 1, 0);
    }
    fiber->is_done = true;
    sem_post(&scheduler_turn);
    return NULL;
}

static void start_fiber_on(Fiber *fiber, lua_State *L, const char *source) {
    fiber->L = L;
    cr_assert_eq(luaL_loadbuffer(L, source, strlen(source), "=fiber"), LUA_OK, "%s", lua_tostring(L, -1));
    sem_init(&fiber->turn, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 * 1024);
    cr_assert_eq(pthread_create(&fiber->thread, &attributes, run_fiber, fiber), 0);
    pthread_attr_destroy(&attributes);
}

static void start_fiber(Fiber *fiber, const char *source, bool is_resumed) {
    lua_State *L = lua_newthread(state);
    *fiber = (Fiber){.reference = luaL_ref(state, LUA_REGISTRYINDEX), .is_resumed = is_resumed};
    start_fiber_on(fiber, L, source);
}

static void give_turn(Fiber *fiber) {
    current = fiber;
    sem_post(&fiber->turn);
    take_turn(&scheduler_turn);
    if (fiber->is_done) pthread_join(fiber->thread, NULL);
}

static void kill_fiber(Fiber *fiber) {
    fiber->is_killed = true;
    give_turn(fiber);
}

static void expect_done(const Fiber *fiber) {
    cr_assert_eq(fiber->status, LUA_OK, "%s", lua_tostring(fiber->L, -1));
    EXPECT_STACK(fiber->L, "'done'");
    luaL_unref(state, LUA_REGISTRYINDEX, fiber->reference);
}

// ---- What the scripts call. Each does something else first after it has been switched back to. ----

static int pause_and_return(lua_State *L) {
    switch_away();
    return lua_gettop(L);
}

static int pause_and_fail(lua_State *L) {
    switch_away();
    return lua_error(L);
}

static int finish_with_a_pause(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    return pause_and_return(L);
}

static int pause_and_yield(lua_State *L) {
    switch_away();
    return lua_yieldk(L, lua_gettop(L), 0, finish_with_a_pause);
}

static int pause_and_call(lua_State *L) {
    switch_away();
    lua_call(L, 0, 1);
    return 1;
}

static int pause_and_pcallk(lua_State *L) {
    switch_away();
    return finish_with_a_pause(L, lua_pcallk(L, 0, 1, 0, 0, finish_with_a_pause), 0);
}

// Runs its first argument on a new thread, by lua_resume if the second is true, and passes on the result or the error.
static int call_on_new_thread(lua_State *L) {
    bool resumes = lua_toboolean(L, 2);
    lua_State *thread = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, thread, 1);
    int status = resumes ? resume_to_the_end(thread, L) : lua_pcall(thread, 0, 1, 0);
    lua_xmove(thread, L, 1);
    return status == LUA_OK ? 1 : lua_error(L);
}

static const char *read_after_a_pause(lua_State *L, void *data, size_t *out_size) {
    (void)L;
    const char **rest = data;
    switch_away();
    *out_size = **rest != '\0';
    return (*rest)++;
}

static int load_slowly(lua_State *L) {
    const char *source = luaL_checkstring(L, 1);
    current->is_loading = true;
    lua_load(L, read_after_a_pause, (void *)&source, "=slow", "t");
    current->is_loading = false;
    return 1;
}

static void pause_in_hook(lua_State *L, lua_Debug *record) {
    (void)L, (void)record;
    switch_away();
}

static int preempt(lua_State *L) {
    lua_sethook(L, pause_in_hook, lua_toboolean(L, 1) ? LUA_MASKCOUNT | LUA_MASKRET : 0, 7);
    return 0;
}

static void open_host(void) {
    sem_init(&scheduler_turn, 0, 0);
    lua_register(state, "pause", pause_and_return);
    lua_register(state, "pause_and_fail", pause_and_fail);
    lua_register(state, "pause_and_yield", pause_and_yield);
    lua_register(state, "pause_and_call", pause_and_call);
    lua_register(state, "pause_and_pcallk", pause_and_pcallk);
    lua_register(state, "on_new_thread", call_on_new_thread);
    lua_register(state, "load_slowly", load_slowly);
    lua_register(state, "preempt", preempt);
}

// Wraps a value in a random nest of constructs, each of which pauses and must hand the value back.
static const char nest_of_pauses[] =
    "local ways = {}\n"
    "function nest(depth, value)\n"
    "  if depth == 0 then return pause(value) end\n"
    "  return ways[math.random(#ways)](function() return nest(depth - 1, value) end)\n"
    "end\n"
    "function add(way) ways[#ways + 1] = way end\n"
    "add(function(f) return pause_and_call(f) end)\n"
    "add(function(f) return pause_and_pcallk(f) end)\n"
    "add(function(f) return pause_and_pcallk(function() pause_and_fail(f()) end) end)\n"
    "add(function(f) return select(2, pcall(function() pause_and_fail(f()) end)) end)\n"
    "add(function(f) return select(2, xpcall(error, pause, f())) end)\n"
    "add(function(f) return coroutine.wrap(function() pause_and_yield(f()) end)() end)\n"
    "add(function(f) local co = coroutine.wrap(pause_and_yield) co() return co(f()) end)\n"
    "add(function(f)\n"
    "  local co = coroutine.wrap(function() return pause_and_pcallk(coroutine.yield) end) co() return co(f())\n"
    "end)\n"
    "add(function(f) return on_new_thread(f) end)\n"
    "add(function(f) return on_new_thread(function() pause_and_yield() return f() end, true) end)\n"
    "add(function(f) return select(2, pcall(on_new_thread, function() error(f()) end)) end)\n"
    "add(function(f) return setmetatable({}, {__index = f}).missing end)\n"
    "add(function(f) local got; ('x'):gsub('.', function() got = f() end) return got end)\n"
    "add(function(f)\n"
    "  return select(2, pcall(coroutine.wrap(function()\n"
    "    local _ <close> = setmetatable({}, {__close = function() pause_and_fail(f()) end}) error('replaced')\n"
    "  end)))\n"
    "end)\n"
    "add(function(f) assert(load_slowly('?'):find('unexpected symbol')) return load_slowly('return ...')(f()) end)\n"
    "add(function(f) preempt(true) local got = f() preempt(false) return got end)\n"
    "add(function(f) collectgarbage() return f() end)\n"
    "function check()\n"
    "  for depth = 0, 5 do local value = {} assert(nest(depth, value) == value) end\n"
    "  return 'done'\n"
    "end\n";

static void open_nests(void) {
    open_host();
    run(state, nest_of_pauses);
    run(state, "math.randomseed(7)");
    lua_settop(state, 0);
}

static uint32_t next_random(uint32_t *seed) {
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

// Runs `total` fibers, a few at a time and in a random order. It kills one now and then.
static int schedule(lua_State *L) {
    enum { AT_ONCE = 5 };
    lua_Integer total = luaL_checkinteger(L, 1), finished = 0;
    uint32_t seed = 1;
    Fiber fibers[AT_ONCE];
    for (int index = 0; index < AT_ONCE; index++) start_fiber(&fibers[index], "return check()", index % 2);
    while (finished < total) {
        Fiber *fiber = &fibers[next_random(&seed) % AT_ONCE];
        give_turn(fiber);
        if (next_random(&seed) % 8 == 0) cr_assert_eq(luaL_dostring(L, "assert(not pcall(error))"), LUA_OK);
        if (fiber->is_done) {
            expect_done(fiber);
            finished++;
        } else if (next_random(&seed) % 200 == 0 && !fiber->is_loading) {
            kill_fiber(fiber);
            luaL_unref(state, LUA_REGISTRYINDEX, fiber->reference);
        }
        if (fiber->is_done) start_fiber(fiber, "return check()", next_random(&seed) % 2);
    }
    for (int index = 0; index < AT_ONCE; index++) {
        while (!fibers[index].is_done) give_turn(&fibers[index]);
        expect_done(&fibers[index]);
    }
    return 0;
}

Test(fibers, calls_on_different_stacks_finish_in_any_order) {
    open_nests();
    lua_pushinteger(state, 100);
    schedule(state);
    EXPECT_RESULTS(state, "return pcall(error, 'still fine', 0)", "false 'still fine'");
}

Test(fibers, the_scheduler_may_itself_be_called_from_lua) {
    open_nests();
    lua_register(state, "schedule", schedule);
    EXPECT_RESULTS(state, "schedule(40) return pcall(function() schedule(40) error('after', 0) end)", "false 'after'");
}

Test(fibers, the_main_thread_may_wait_on_a_fiber_of_its_own) {
    open_nests();
    Fiber other, first = {.reference = LUA_NOREF};
    start_fiber(&other, "for _ = 1, 10 do check() end return 'done'", false);
    start_fiber_on(&first, state, "for _ = 1, 10 do check() end return 'done'");
    while (!first.is_done || !other.is_done) {
        if (!first.is_done) give_turn(&first);
        if (!other.is_done) give_turn(&other);
    }
    expect_done(&first);
    expect_done(&other);
}

Test(fibers, calls_that_wait_do_not_add_up_to_the_limit_on_depth) {
    enum { COUNT = 300 };
    static Fiber fibers[COUNT];
    open_host();
    for (int index = 0; index < COUNT; index++) start_fiber(&fibers[index], "return pause('done')", index % 2);
    for (int index = 0; index < COUNT; index++) give_turn(&fibers[index]);
    for (int index = 0; index < COUNT; index++) {
        if (!fibers[index].is_done) give_turn(&fibers[index]);
        expect_done(&fibers[index]);
    }
}

Test(fibers, a_thread_whose_fiber_was_killed_can_be_reset_and_used_again) {
    open_host();
    lua_State *thread = lua_newthread(state);
    for (int round = 0; round < 300; round++) {
        Fiber fiber = {.is_resumed = true};
        start_fiber_on(&fiber, thread, "pcall(coroutine.wrap(pause))");
        give_turn(&fiber);
        cr_assert_not(fiber.is_done, "%s", lua_tostring(thread, -1));
        kill_fiber(&fiber);
        cr_assert_eq(lua_resetthread(thread), LUA_OK);
    }
    luaL_loadstring(thread, "return coroutine.yield(1)");
    lua_setglobal(state, "reused");
    EXPECT_RESULTS(state, "return select(2, coroutine.resume(reused)), coroutine.resume(reused, 2)", "1 true 2");
}

static int spawn(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, thread, 1);
    int count = 0;
    int status = lua_toboolean(L, 2) ? lua_resume(thread, NULL, 0, &count) : lua_pcall(thread, 0, 1, 0);
    lua_xmove(thread, L, 1);
    return status == LUA_OK ? 1 : lua_error(L);
}

Test(fibers, nested_calls_on_new_threads_do_add_up_to_it) {
    WRONG_IN_5_4_4("it overflows the C stack");
    lua_register(state, "spawn", spawn);
    run(state, "function runaway(how) local function f() return spawn(f, how) end return pcall(f) end");
    EXPECT_RESULTS(state, "return runaway(true)", "false 'C stack overflow'");
    EXPECT_RESULTS(state, "return runaway(false)", "false 'C stack overflow'");
}

// Calls its first argument on the main thread if the second is true, or else on a new one.
static int call_under_a_large_frame(lua_State *L) {
    volatile char *buffer = __builtin_alloca(12 * 1024);
    lua_State *thread = lua_toboolean(L, 2) ? state : lua_newthread(L);
    lua_pushvalue(L, 1);
    lua_xmove(L, thread, 1);
    buffer[0] = (char)lua_pcall(thread, 0, 1, 0);
    lua_xmove(thread, L, 1);
    return buffer[0] == LUA_OK ? 1 : lua_error(L);
}

Test(fibers, nested_calls_add_up_to_it_however_large_their_frames) {
    lua_register(state, "call", call_under_a_large_frame);
    EXPECT_RESULTS(state,
                   "local level = 0 "
                   "local function f() level = level + 1 assert(level < 450) return call(f, level % 2 == 0) end "
                   "return pcall(f)",
                   "false 'C stack overflow'");
}

Test(fibers, a_call_that_waits_at_the_limit_on_depth_leaves_the_others_their_room) {
    open_host();
    run(state,
        "function nest(n) "
        "return n == 0 and 'done' or tostring(setmetatable({}, {__tostring = function() return nest(n - 1) end})) "
        "end");
    Fiber deep, other;
    start_fiber(&deep, "xpcall(nest, pause, 1000) return 'done'", false);
    start_fiber(&other, "return nest(20)", true);
    give_turn(&deep);
    cr_assert_not(deep.is_done);
    give_turn(&other);
    expect_done(&other);
    EXPECT_RESULTS(state, "return nest(20)", "'done'");
    give_turn(&deep);
    expect_done(&deep);
}

static jmp_buf way_out;

static int jump_out(lua_State *L) {
    (void)L;
    longjmp(way_out, 1);
}

Test(fibers, threads_that_the_host_has_jumped_out_of_are_collected) {
    lua_register(state, "jump_out", jump_out);
    run(state, "threads = setmetatable({}, {__mode = 'k'})");
    for (volatile int round = 0; round < 300; round++) {
        lua_State *thread = lua_newthread(state);
        luaL_loadstring(thread, "threads[coroutine.running()] = true jump_out()");
        if (setjmp(way_out) == 0) {
            lua_pcall(thread, 0, 0, 0);
            cr_assert_fail("%s", lua_tostring(thread, -1));
        }
        lua_pop(state, 1);
    }
    EXPECT_RESULTS(state, "collectgarbage() return next(threads)", "nil");
}

Test(fibers, the_main_thread_can_be_reset_after_the_host_has_jumped_out_of_it) {
    WRONG_IN_5_4_4("a reset keeps the depth of C calls");
    lua_register(state, "jump_out", jump_out);
    for (volatile int round = 0; round < 600; round++) {
        luaL_loadstring(state, round < 300 ? "jump_out()" : "coroutine.wrap(jump_out)()");
        if (setjmp(way_out) == 0) {
            lua_pcall(state, 0, 0, 0);
            cr_assert_fail("%s", lua_tostring(state, -1));
        }
        cr_assert_eq(lua_resetthread(state), LUA_OK);
    }
    EXPECT_RESULTS(state, "return coroutine.isyieldable(), pcall(error, 'fine', 0)", "false false 'fine'");
}
