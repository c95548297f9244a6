// This goes through luv's Lua functions, so it works with whichever libuv that module has. See luv_wake.h.
#include "profiler/wake/luv_wake.h"

#include "base/system.h"
#include "lauxlib.h"

// In the registry: the handle, while it is open. Each copy of the module shares the loop, and so this.
#define HANDLE_KEY "tycho.wake"

// The upvalue of the wrappers.
#define LUV lua_upvalueindex(2)

// Calls a function of luv's with the top `count` values, which give way to its first result.
static void call_luv(lua_State *L, int luv, const char *name, int count) {
    lua_getfield(L, luv, name);
    lua_insert(L, -count - 1);
    lua_call(L, count, 1);
}

// ---- Hiding the handle ----

// Its first upvalue is the program's callback.
static int visit_unless_ours(lua_State *L) {
    if (lua_rawequal(L, 1, lua_upvalueindex(2))) return 0;
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

static int walk(lua_State *L) {
    if (lua_isfunction(L, 1)) {
        lua_pushvalue(L, 1);
        lua_getfield(L, LUA_REGISTRYINDEX, HANDLE_KEY);
        lua_pushcclosure(L, visit_unless_ours, 2);
        lua_replace(L, 1);
    }
    return observe_call_wrapped(L);
}

// Its upvalue is a set.
static int add_to_set(lua_State *L) {
    lua_settop(L, 1);
    lua_pushboolean(L, true);
    lua_rawset(L, lua_upvalueindex(1));
    return 0;
}

static bool has_other_work(lua_State *L) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, add_to_set, 1);
    call_luv(L, LUV, "walk", 1);
    if (lua_next(L, -2) != 0) return true;
    call_luv(L, LUV, "loop_alive", 0);
    return lua_toboolean(L, -1);
}

// Closing a handle takes a turn of the loop. If the program has nothing left in it, that turn runs none of its code;
// otherwise the loop is busy in any case.
static int loop_close(lua_State *L) {
    int count = lua_gettop(L);
    lua_getfield(L, LUA_REGISTRYINDEX, HANDLE_KEY);
    if (lua_toboolean(L, -1) && !has_other_work(L)) {
        lua_pushnil(L);
        lua_setfield(L, LUA_REGISTRYINDEX, HANDLE_KEY);
        lua_pushvalue(L, count + 1);
        call_luv(L, LUV, "close", 1);
        // The first run does nothing if the program has called uv.stop().
        for (int run = 0; run < 2; run++) {
            lua_pushliteral(L, "nowait");
            call_luv(L, LUV, "run", 1);
        }
    }
    lua_settop(L, count);
    return observe_call_wrapped(L);
}

static void wrap(lua_State *L, int luv, const char *name, lua_CFunction wrapper) {
    lua_pushvalue(L, luv);
    observe_wrap_function(L, luv, name, wrapper, 1);
}

// ---- Adding the handle ----

static int serve(lua_State *L) {
    observe_serve_interrupts(L);
    return 0;
}

// After loop_close, any of luv's functions would crash. Its public luv_ctx_t begins with the loop, which is then NULL.
// Another module of that name has no such context.
static bool has_open_loop(lua_State *L) {
    bool has_context = lua_getfield(L, LUA_REGISTRYINDEX, "luv_context") == LUA_TUSERDATA;
    bool is_open = has_context && lua_rawlen(L, -1) >= sizeof(void *) && *(void **)lua_touserdata(L, -1) != NULL;
    lua_pop(L, 1);
    return is_open;
}

// On Windows libuv can poll only sockets, so there a timer looks for work.
static void start_handle(lua_State *L, int luv, int descriptor) {
    enum { CHECK_MILLISECONDS = 50 };
    if (SYSTEM_IS_POSIX) lua_pushinteger(L, descriptor);
    call_luv(L, luv, SYSTEM_IS_POSIX ? "new_poll" : "new_timer", SYSTEM_IS_POSIX ? 1 : 0);
    int handle = lua_gettop(L);
    lua_pushvalue(L, handle);
    call_luv(L, luv, "unref", 1);
    lua_pushvalue(L, handle);
    lua_setfield(L, LUA_REGISTRYINDEX, HANDLE_KEY);
    lua_pushvalue(L, handle);
    if (SYSTEM_IS_POSIX) {
        lua_pushliteral(L, "r");
    } else {
        lua_pushinteger(L, CHECK_MILLISECONDS);
        lua_pushinteger(L, CHECK_MILLISECONDS);
    }
    lua_pushcfunction(L, serve);
    call_luv(L, luv, SYSTEM_IS_POSIX ? "poll_start" : "timer_start", SYSTEM_IS_POSIX ? 3 : 4);
}

static int install(lua_State *L) {
    enum { MODULE = 1 };
    int descriptor = has_open_loop(L) ? observe_open_wakeup(observe_open(L)) : -1;
    if (descriptor < 0) return 0;
    wrap(L, MODULE, "walk", walk);
    wrap(L, MODULE, "loop_close", loop_close);
    if (lua_getfield(L, LUA_REGISTRYINDEX, HANDLE_KEY) != LUA_TNIL) return 0;
    start_handle(L, MODULE, descriptor);
    return 0;
}

void luv_wake_watch(Observation *observation, ModuleWatch *watch) {
    watch->name = "luv";
    watch->on_loaded = install;
    observe_add_module_watch(observation, watch);
}
