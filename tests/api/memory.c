// A host's own allocator, running out of memory, and controlling the collector.
#include "support.h"

API_SUITE(memory);

static size_t counted_bytes(lua_State *L) {
    return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(L, LUA_GCCOUNTB);
}

// A collection at every allocation takes quadratic time, so long loops are shortened in that stress mode.
static int loop_count(int usual_count) {
    const char *modes = getenv("TYCHO_STRESS");
    return modes != NULL && strstr(modes, "collect") != NULL ? usual_count / 40 : usual_count;
}

Test(memory, the_allocator_reads_back) {
    void *user_data = NULL;
    cr_expect(lua_getallocf(lua_newthread(state), &user_data) == accounts_allocate);
    cr_expect_eq(user_data, &accounts);
    cr_expect(lua_getallocf(state, NULL) == accounts_allocate);
}

Test(memory, the_default_allocator_serves_modules_too) {
    lua_State *L = luaL_newstate();
    void *user_data;
    lua_Alloc allocate = lua_getallocf(L, &user_data);
    char *block = allocate(user_data, NULL, 0, 4);
    memcpy(block, "abc", 4);
    block = allocate(user_data, block, 4, 100000);
    EXPECT_TEXT(block, "abc");
    cr_expect_null(allocate(user_data, block, 100000, 0));
    lua_close(L);
}

static void *count_and_allocate(void *call_count, void *block, size_t old_size, size_t new_size) {
    ++*(size_t *)call_count;
    return accounts_allocate(&accounts, block, old_size, new_size);
}

Test(memory, a_replacement_allocator_takes_over) {
    static size_t call_count;
    lua_setallocf(state, count_and_allocate, &call_count);
    run(state, lua_pushfstring(state, "local t = {} for i = 1, %d do t[i] = {} end", loop_count(50000)));
    cr_expect_gt(call_count, 0);
}

Test(memory, creating_a_state_survives_a_refusal_at_any_point) {
    for (size_t ration = 0;; ration++) {
        Accounts own = {.is_rationed = true, .ration = ration};
        lua_State *L = lua_newstate(accounts_allocate, &own);
        if (L != NULL) lua_close(L);
        cr_assert_eq(own.live_blocks, 0, "after %zu allocations", ration);
        if (L != NULL) break;
    }
}

static int open_libraries_and_work(lua_State *L) {
    luaL_openlibs(L);
    const char *source =
        "local t = {} for i = 1, 300 do t[i] = {id = i, ['k' .. i] = ('x'):rep(i)} end "
        "local function deep(n) return n > 0 and deep(n - 1) + 1 or 0 end "
        "local f = coroutine.wrap(function(...) local c <close> = nil coroutine.yield(deep(300), ...) end) "
        "table.sort(t, function(a, b) return a.id > b.id end) "
        "return f(1) + t[1].id + #('ab'):rep(9000):gsub('a', '%0%0') + assert(load(string.dump(function() return 1 end)))()";
    if (luaL_loadstring(L, source) != LUA_OK) return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

Test(memory, a_program_survives_a_refusal_at_any_point) {
    for (size_t ration = 0;; ration += 1 + ration / 50) {
        Accounts own = {0};
        lua_State *L = lua_newstate(accounts_allocate, &own);
        own.is_rationed = true;
        own.ration = ration;
        lua_pushcfunction(L, open_libraries_and_work);
        int status = lua_pcall(L, 0, 1, 0);
        own.is_rationed = false;
        if (status != LUA_OK) {
            cr_assert_not_null(strstr(lua_tostring(L, -1), "not enough memory"), "%s", lua_tostring(L, -1));
            EXPECT_RESULTS(L, "local t = {'still', 'works'} return t[1] .. t[2]", "'stillworks'");
        } else {
            EXPECT_STACK(L, "27601");
        }
        lua_close(L);
        cr_assert(own.live_blocks == 0 && own.wrong_size_count == 0, "after %zu allocations", ration);
        if (status == LUA_OK) break;
    }
}

Test(memory, a_memory_error_has_its_own_status_and_skips_the_handler) {
    lua_State *L = state;
    run(L, "return function() return 'handled' end, function() local list while true do list = {list} end end");
    accounts.limit_bytes = accounts.live_bytes + 2000000;
    cr_expect_eq(lua_pcall(L, 0, 0, 1), LUA_ERRMEM);
    EXPECT_STACK(L, "function 'not enough memory'");
    EXPECT_RESULTS(L, "return #('x'):rep(500000)", "500000");
}

static int rethrow(lua_State *L) {
    lua_pcall(L, lua_gettop(L) - 1, 0, 0);
    return lua_error(L);
}

Test(memory, a_rethrown_memory_error_stays_one) {
    lua_State *L = state;
    lua_pushcfunction(L, rethrow);
    run(L, "return string.rep, 'x', 1e8");
    accounts.limit_bytes = accounts.live_bytes + 2000000;
    cr_expect_eq(lua_pcall(L, 3, 0, 0), LUA_ERRMEM);
}

Test(memory, a_coroutine_reports_a_memory_error) {
    lua_State *thread = lua_newthread(state);
    luaL_loadstring(thread, "local t = {} for i = 1, 1e9 do t[i] = i end");
    accounts.limit_bytes = accounts.live_bytes + 2000000;
    int count;
    cr_expect_eq(lua_resume(thread, state, 0, &count), LUA_ERRMEM);
    EXPECT_TEXT(lua_tostring(thread, -1), "not enough memory");
}

Test(memory, a_refusal_triggers_a_collection_even_when_stopped) {
    for (int mode = 0; mode < 2; mode++) {
        lua_gc(state, mode ? LUA_GCGEN : LUA_GCINC, 0, 0, 0);
        lua_gc(state, LUA_GCSTOP);
        accounts.refusal_count = 0;
        accounts.limit_bytes = accounts.live_bytes + 1000000;
        run(state, "for i = 1, 100000 do local _ = {i, tostring(i)} end");
        cr_expect_gt(accounts.refusal_count, 0);
    }
}

Test(memory, a_table_that_fails_to_grow_keeps_its_contents) {
    accounts.limit_bytes = accounts.live_bytes + 1500000;
    run(state, "t, n = {}, 0 assert(not pcall(function() while true do t[n + 1] = n t[-n - 1] = n n = n + 1 end end))");
    accounts.limit_bytes = 0;
    EXPECT_RESULTS(state, "for i = 1, n do assert(t[i] == i - 1 and t[-i] == i - 1) end return n > 1000", "true");
}

Test(memory, the_count_follows_allocation_and_collection) {
    lua_State *L = state;
    cr_expect_eq(lua_gc(L, LUA_GCCOLLECT), 0);
    size_t before = counted_bytes(L);
    cr_expect_leq(before, accounts.live_bytes);
    lua_newuserdatauv(L, 1000000, 0);
    cr_expect(counted_bytes(L) >= before + 990000 && counted_bytes(L) < before + 1100000);
    lua_pop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    cr_expect_lt(counted_bytes(L), before + 1024);
}

Test(memory, a_full_collection_gives_memory_back_to_the_host) {
    // Fewer tables are made larger, so that the peak stays far above the empty pages that the VM keeps.
    const char *format = "t = {} for i = 1, %d do t[i] = {i, table.unpack(_G, 2, %d)} end";
    run(state, lua_pushfstring(state, format, loop_count(300000), 300000 / loop_count(300000)));
    size_t peak = accounts.live_bytes;
    run(state, "t = nil collectgarbage() collectgarbage()");
    cr_expect_lt(accounts.live_bytes, peak / 4);
}

Test(memory, the_collector_stops_restarts_and_steps) {
    lua_State *L = state;
    cr_expect_eq(lua_gc(L, LUA_GCISRUNNING), 1);
    lua_gc(L, LUA_GCSTOP);
    cr_expect_eq(lua_gc(L, LUA_GCISRUNNING), 0);
    run(L, "setmetatable({}, {__gc = function() collected = true end}) for _ = 1, 100000 do local _ = {} end");
    EXPECT_RESULTS(L, "return collected", "nil");
    for (int cycle = 0; cycle < 2; cycle++) {
        for (int step_count = 0; !lua_gc(L, LUA_GCSTEP, 0); step_count++) cr_assert_lt(step_count, 1000000);
    }
    EXPECT_RESULTS(L, "return collected", "true");
    cr_expect_eq(lua_gc(L, LUA_GCISRUNNING), 0);
    lua_gc(L, LUA_GCRESTART);
    cr_expect_eq(lua_gc(L, LUA_GCISRUNNING), 1);
}

Test(memory, modes_and_parameters_return_their_previous_values) {
    lua_State *L = state;
    cr_expect_eq(lua_gc(L, LUA_GCGEN, 0, 0), LUA_GCINC);
    cr_expect_eq(lua_gc(L, LUA_GCGEN, 25, 100), LUA_GCGEN);
    cr_expect_eq(lua_gc(L, LUA_GCINC, 0, 0, 0), LUA_GCGEN);
    cr_expect_eq(lua_gc(L, LUA_GCSETPAUSE, 160), 200);
    cr_expect_eq(lua_gc(L, LUA_GCSETSTEPMUL, 400), 100);
    cr_expect_eq(lua_gc(L, LUA_GCINC, 120, 0, 10), LUA_GCINC);
    cr_expect_eq(lua_gc(L, LUA_GCSETPAUSE, 200), 120);
    cr_expect_eq(lua_gc(L, LUA_GCSETSTEPMUL, 100), 400);
    cr_expect_eq(lua_gc(L, 99), -1);
}

static int status_inside_finalizer;

static int try_to_collect(lua_State *L) {
    status_inside_finalizer = lua_gc(L, LUA_GCCOLLECT);
    return 0;
}

Test(memory, a_finalizer_cannot_start_a_collection) {
    lua_register(state, "try", try_to_collect);
    run(state, "setmetatable({}, {__gc = try})");
    lua_gc(state, LUA_GCCOLLECT);
    cr_expect_eq(status_inside_finalizer, -1);
}

Test(memory, a_host_that_only_uses_the_api_still_collects) {
    lua_State *L = state;
    for (int kind = 0; kind < 8; kind++) {
        for (int round = loop_count(200000); round > 0; round--) {
            char text[32];
            switch (kind) {
            case 0: lua_createtable(L, 4, 0); break;
            case 1: lua_pushfstring(L, "a formatted string %d", round); break;
            case 2: lua_pushlstring(L, text, (size_t)snprintf(text, sizeof text, "a pushed string %d", round)); break;
            case 3: lua_pushnumber(L, round + 0.5), lua_tostring(L, -1); break;
            case 4: lua_pushinteger(L, round), lua_pushinteger(L, round), lua_concat(L, 2); break;
            case 5: lua_pushnil(L), lua_pushcclosure(L, rethrow, 1); break;
            case 6: lua_pushlstring(L, (const char *)&round, 3); break;
            default: lua_newthread(L);
            }
            lua_pop(L, 1);
        }
        cr_expect_lt(counted_bytes(L), 1000000, "kind %d", kind);
    }
}
