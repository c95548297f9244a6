// Calls Lua code that the user gave: with a traceback on failure, and stoppable by Ctrl-C.
//
// Thread: the main thread, and a handler of Ctrl-C that only calls lua_sethook.
// Invariant: the handler is installed only while `running_state` is inside lua_pcall.
#include "cli/command/evaluate.h"

#include <stdio.h>
#include <string.h>

#include "lauxlib.h"

#include "base/ctrl_c.h"
#include "cli/command/profiling.h"

static lua_State *volatile running_state;

static void raise_interrupted(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    luaL_error(L, "interrupted!");
}

// A C function may never let the hook run, so the next Ctrl-C ends the process.
static void on_ctrl_c(void) {
    lua_sethook(running_state, raise_interrupted, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
}

static void catch_interrupts(lua_State *L) {
    running_state = L;
    ctrl_c_catch_once(on_ctrl_c);
}

static void release_interrupts(lua_State *L) {
    ctrl_c_release();
    // A signal that came as the call ended must not interrupt unrelated code later.
    if (lua_gethook(L) == raise_interrupted) lua_sethook(L, NULL, 0, 0);
}

// The message handler. An error object with __tostring gets no traceback, as the manual says.
static int describe_failure(lua_State *L) {
    enum { ERROR_OBJECT = 1, RAISING_LEVEL = 1 };
    profiling_note_failure(L);
    if (lua_isstring(L, ERROR_OBJECT)) {
        lua_pushvalue(L, ERROR_OBJECT);
    } else if (luaL_callmeta(L, ERROR_OBJECT, "__tostring") && lua_type(L, -1) == LUA_TSTRING) {
        return 1;
    } else {
        lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, ERROR_OBJECT));
    }
    luaL_traceback(L, L, lua_tostring(L, -1), RAISING_LEVEL);
    return 1;
}

bool evaluate_call(lua_State *L, int argument_count, int result_count) {
    int handler_index = lua_absindex(L, -argument_count - 1);
    lua_pushcfunction(L, describe_failure);
    lua_insert(L, handler_index);
    bool is_interruptible = !profiling_uses_ctrl_c();
    if (is_interruptible) catch_interrupts(L);
    bool succeeded = lua_pcall(L, argument_count, result_count, handler_index) == LUA_OK;
    if (is_interruptible) release_interrupts(L);
    lua_remove(L, handler_index);
    return succeeded;
}

// Scripts get lua5.4's message for a source that starts with UTF-16's byte order mark. The user is told more.
static bool is_about_utf16(const char *message) {
    return strstr(message, ":1: unexpected symbol near '<\\255>'") ||
           strstr(message, ":1: unexpected symbol near '<\\254>'");
}

void evaluate_print_error(lua_State *L, const char *command_name) {
    const char *message = lua_isstring(L, -1) ? lua_tostring(L, -1) : "(error message not a string)";
    fprintf(stderr, "%s%s%s\n", command_name ? command_name : "", command_name ? ": " : "", message);
    if (command_name && is_about_utf16(message))
        fprintf(stderr, "%s: the source is encoded as UTF-16; save it as UTF-8\n", command_name);
    fflush(stderr);
    lua_pop(L, 1);
}
