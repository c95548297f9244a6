// When luv's last handle for a signal stops, libuv gives the signal its default action, whatever action it had found.
// The signal thread would notice only at its next check. See luv_signals.h.
#include "session/luv_signals.h"

#include "lauxlib.h"
#include "session/signal_thread.h"

#define SIGNAL_CLASS "uv_signal"

static int call_and_catch_again(lua_State *L) {
    bool is_signal = luaL_testudata(L, 1, SIGNAL_CLASS) != NULL;
    int count = observe_call_wrapped(L);
    if (is_signal) signal_thread_catch_again();
    return count;
}

// Profiles tell C functions apart by their addresses, so each has a wrapper of its own.
static int close_handle(lua_State *L) {
    return call_and_catch_again(L);
}

static int stop_signal(lua_State *L) {
    return call_and_catch_again(L);
}

// The callback of a one-shot handle runs with the default action, and often raises its signal again.
static int send_signal(lua_State *L) {
    signal_thread_catch_again();
    return observe_call_wrapped(L);
}

static int wrap_functions(lua_State *L) {
    enum { MODULE = 1, METATABLE, METHODS };
    // Another module of that name has no such class.
    if (luaL_getmetatable(L, SIGNAL_CLASS) != LUA_TTABLE || lua_getfield(L, METATABLE, "__index") != LUA_TTABLE)
        return 0;
    observe_wrap_function(L, MODULE, "close", close_handle, 0);
    observe_wrap_function(L, MODULE, "signal_stop", stop_signal, 0);
    observe_wrap_function(L, MODULE, "kill", send_signal, 0);
    observe_wrap_function(L, METHODS, "close", close_handle, 0);
    observe_wrap_function(L, METHODS, "stop", stop_signal, 0);
    return 0;
}

void luv_signals_watch(Observation *observation, ModuleWatch *watch) {
    *watch = (ModuleWatch){.name = "luv", .on_loaded = wrap_functions};
    observe_add_module_watch(observation, watch);
}
