// What the API puts on the stack of a thread that is not running survives a cycle that has already scanned that thread.
#include "support.h"

API_SUITE(idle_threads);

static const char long_text[] = "a text that is too long to be shared with any other string";

// Each of these leaves an object on top of `idle`, which is then the only way to it.

static void by_xmove(lua_State *idle) {
    lua_newtable(state);
    lua_xmove(state, idle, 1);
}
static void by_pushstring(lua_State *idle) {
    lua_pushlstring(idle, long_text, sizeof long_text - 1);
}
static void by_pushfstring(lua_State *idle) {
    lua_pushfstring(idle, "%s", long_text);
}
static void by_newtable(lua_State *idle) {
    lua_newtable(idle);
}
static void by_newuserdata(lua_State *idle) {
    lua_newuserdatauv(idle, 8, 0);
}
static void by_newthread(lua_State *idle) {
    lua_newthread(idle);
}
static void by_load(lua_State *idle) {
    luaL_loadstring(idle, "return");
}
static void by_pushcclosure(lua_State *idle) {
    lua_pushinteger(idle, 1);
    lua_pushcclosure(idle, lua_error, 1);
}
static void by_tostring(lua_State *idle) {
    lua_pushinteger(idle, (lua_Integer)(uintptr_t)idle);
    lua_tostring(idle, -1);
}
static void by_concat(lua_State *idle) {
    lua_pushinteger(idle, (lua_Integer)(uintptr_t)idle);
    lua_pushinteger(idle, 1);
    lua_concat(idle, 2);
}

// These read from the weak table at the bottom of every stack, since a store in any other would mark the object.

static void by_rawgeti(lua_State *idle) {
    lua_newtable(state);
    lua_rawseti(state, 1, 1);
    lua_rawgeti(idle, 1, 1);
}
static void by_gettable(lua_State *idle) {
    lua_newtable(state);
    lua_rawseti(state, 1, 1);
    lua_pushinteger(idle, 1);
    lua_gettable(idle, 1);
}
static void by_next(lua_State *idle) {
    lua_newtable(state);
    lua_rawseti(state, 1, 1);
    lua_pushnil(idle);
    lua_next(idle, 1);
}

static void (*const ways[])(lua_State *idle) = {
    by_xmove,        by_pushstring, by_pushfstring, by_newtable, by_newuserdata, by_newthread, by_load,
    by_pushcclosure, by_tostring,   by_concat,      by_rawgeti,  by_gettable,    by_next};

// A freed object's address is soon given to another of its kind, so two threads would end up with the same one.
Test(idle_threads, keep_what_is_pushed_on_them) {
    enum { THREAD_COUNT = 600 };
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        lua_State *threads[THREAD_COUNT];
        lua_gc(state, LUA_GCSTOP);
        run(state, "return setmetatable({{}}, {__mode = 'v'}), {}, {}");
        for (int index = 0; index < THREAD_COUNT; index++) {
            threads[index] = lua_newthread(state);
            lua_rawseti(state, 2, index + 1);
            lua_pushvalue(state, 1);
            lua_xmove(state, threads[index], 1);
        }
        lua_gc(state, LUA_GCINC, 100, 100, 9);
        for (int index = 0; index < THREAD_COUNT; index++) {
            lua_gc(state, LUA_GCSTEP, 0);
            ways[way](threads[index]);
        }
        for (int index = 0; index < THREAD_COUNT; index++) {
            const void *address = lua_topointer(threads[index], -1);
            cr_assert_eq(lua_rawgetp(state, 3, address), LUA_TNIL, "way %zu lost an object", way);
            lua_pushboolean(state, true);
            lua_rawsetp(state, 3, address);
            lua_pop(state, 1);
        }
        lua_settop(state, 0);
    }
}
