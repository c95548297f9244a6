// A hot loop goes on rightly after whatever the API lets a C function do to it.
#include "tests/unit/vm/support.h"
#include "vm/jit/jit.h"

// Each of these takes a number and a function that returns its argument, and returns the number.

static int finish(lua_State *L, int status, lua_KContext context) {
    (void)status, (void)context;
    lua_settop(L, 1);
    return 1;
}

static int yield_and_continue(lua_State *L) {
    return lua_yieldk(L, 0, 0, finish);
}

static int call_and_continue(lua_State *L) {
    lua_pushvalue(L, 1);
    lua_callk(L, 1, 1, 0, finish);
    return 1;
}

static int catch_and_continue(lua_State *L) {
    lua_pushboolean(L, false);
    return finish(L, lua_pcallk(L, 1, 0, 0, 0, finish), 0);
}

static int close_on_return(lua_State *L) {
    lua_createtable(L, 0, 0);
    lua_createtable(L, 0, 1);
    lua_getglobal(L, "change");
    lua_setfield(L, -2, "__close");
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    lua_pushvalue(L, 1);
    return 1;
}

static int close_by_popping(lua_State *L) {
    close_on_return(L);
    return finish(L, LUA_OK, 0);
}

static int grow_stack(lua_State *L) {
    luaL_checkstack(L, 20000, NULL);
    lua_settop(L, 20000);
    lua_pushvalue(L, 1);
    return 1;
}

static int collect(lua_State *L) {
    lua_gc(L, LUA_GCCOLLECT); // which shrinks the stack
    return finish(L, LUA_OK, 0);
}

static int resume_other_thread(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 1);
    lua_xmove(L, thread, 2);
    for (int count = 1; lua_resume(thread, L, count, &count) == LUA_YIELD;) continue;
    lua_xmove(thread, L, 1);
    return 1;
}

static int replace_upvalue(lua_State *L) {
    lua_getglobal(L, "change");
    lua_pushvalue(L, 1);
    lua_setupvalue(L, -2, 1);
    return finish(L, LUA_OK, 0);
}

static int replace_local(lua_State *L) {
    lua_Debug caller;
    lua_getstack(L, 1, &caller);
    lua_pushnumber(L, lua_tonumber(L, 1) + 0.5);
    lua_setlocal(L, &caller, 1);
    return finish(L, LUA_OK, 0);
}

static void change_once(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    lua_getglobal(L, "change");
    lua_call(L, 0, 0);
}

static int hook_return(lua_State *L) {
    lua_sethook(L, change_once, LUA_MASKRET, 0);
    return finish(L, LUA_OK, 0);
}

static int hook_next_instruction(lua_State *L) {
    lua_sethook(L, change_once, LUA_MASKCOUNT, 1);
    return finish(L, LUA_OK, 0);
}

static int return_first(lua_State *L) {
    return finish(L, LUA_OK, 0);
}

// So that the code has one way to call it, whatever it does this time.
static int act(lua_State *L) {
    lua_CFunction action = lua_tocfunction(L, 3);
    lua_settop(L, 2);
    return action(L);
}

// It is called from the loop, from an inlined function, by tail calls, and under an iterator. `change` makes false all
// that the loop may have learned.
static const char program[] =
    "local act, quiet, action = ...\n"
    "local function run(sum, call)\n"
    "    local step, point, items = 1, { x = 1 }, { 1 }\n"
    "    function change()\n"
    "        step = step % 2 == 0 and 3 or step + 0.5\n"
    "        point['k' .. step], point.x, items[1] = 1, nil, step\n"
    "        setmetatable(point, { __index = { x = step } })\n"
    "    end\n"
    "    local function pass(n)\n"
    "        change()\n"
    "        if coroutine.isyieldable() then coroutine.yield() end\n"
    "        return n + 0\n"
    "    end\n"
    "    for i = 1, 120 do\n"
    "        local now = i > 60 and i % 10 == 0 and action or quiet\n"
    "        sum = sum + step + point.x + items[1]\n"
    "        sum = sum + (call and call(i, pass, now) or act(i, pass, now)) + step + point.x + items[1]\n"
    "    end\n"
    "    return sum\n"
    "end\n"
    "local sums = {}\n"
    "for i, call in ipairs { false, function(n, f, now) return act(n, f, now) + n end,\n"
    "        function(n, f, now) return act(n, f, now) end, function(...) return act(...) end,\n"
    "        function(n, f, now) for m in function() return act(n, f, now) end do return m end end } do\n"
    "    local resume = coroutine.wrap(run)\n"
    "    repeat sums[i] = resume(0, call) until sums[i]\n"
    "end\n"
    "return table.concat(sums, ' ')";

static const char *run_with(lua_State *L, lua_CFunction action, int upvalue_count) {
    cr_assert_eq(luaL_loadstring(L, program), LUA_OK);
    lua_settop(L, lua_gettop(L) + upvalue_count);
    lua_pushcclosure(L, act, upvalue_count);
    lua_pushcfunction(L, return_first);
    lua_pushcfunction(L, action);
    cr_assert_eq(lua_pcall(L, 3, 1, 0), LUA_OK, "%s", lua_tostring(L, -1));
    return lua_tostring(L, -1);
}

Test(jit_c_functions, hot_callers_give_what_the_interpreter_does) {
    static const lua_CFunction actions[] = {yield_and_continue,
                                            call_and_continue,
                                            catch_and_continue,
                                            close_on_return,
                                            close_by_popping,
                                            grow_stack,
                                            collect,
                                            resume_other_thread,
                                            replace_upvalue,
                                            replace_local,
                                            hook_return,
                                            hook_next_instruction};
    lua_State *interpreted = open_state(), *compiled = open_state();
    jit_set_threshold(interpreted->vm, 0);
    if (!jit_set_threshold(compiled->vm, 1)) cr_skip_test("this build has no native-code tier");
    for (size_t index = 0; index < sizeof actions / sizeof *actions; index++) {
        for (int upvalue_count = 0; upvalue_count <= 1; upvalue_count++) {
            const char *expected = run_with(interpreted, actions[index], upvalue_count);
            cr_assert_str_eq(run_with(compiled, actions[index], upvalue_count), expected, "action %zu", index);
            lua_pop(interpreted, 1);
            lua_pop(compiled, 1);
        }
    }
    lua_close(interpreted);
    lua_close(compiled);
}
