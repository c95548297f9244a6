// The Lua module `tycho.inspector`, which offers the servers' functions in tycho.h. inspector.d.lua documents it.
//
// Thread: the VM thread.
#include "inspector/inspector.h"
#include "inspector/net/listener.h"

#include "lauxlib.h"

#include <errno.h>
#include <string.h>

static const char *read_text(lua_State *L, const char *key) {
    size_t length = 0;
    const char *text = lua_tolstring(L, -1, &length);
    if (text == NULL || strlen(text) != length) luaL_error(L, "option '%s' must be a string with no zero byte", key);
    // A number has just been turned into a string, which only the stack holds.
    lua_pushvalue(L, -1);
    lua_insert(L, 2);
    return text;
}

static bool read_boolean(lua_State *L, const char *key) {
    if (!lua_isboolean(L, -1)) luaL_error(L, "option '%s' must be a boolean", key);
    return lua_toboolean(L, -1);
}

static TychoInspectorOptions read_options(lua_State *L, bool is_for_pprof) {
    TychoInspectorOptions options = {.size = sizeof options};
    if (lua_isnoneornil(L, 1)) return options;
    luaL_checktype(L, 1, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, 1) != 0; lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "?";
        if (strcmp(key, "address") == 0) {
            options.address = read_text(L, key);
            const char *fault = inspector_read_address(options.address, is_for_pprof, &(Address){0});
            if (fault != NULL) luaL_error(L, "bad address '%s': %s", options.address, fault);
        } else if (strcmp(key, "allowed_hosts") == 0) {
            options.allowed_hosts = read_text(L, key);
        } else if (strcmp(key, "title") == 0) {
            options.title = read_text(L, key);
        } else if (strcmp(key, "wait") == 0 && !is_for_pprof) {
            options.waits = read_boolean(L, key);
        } else if (strcmp(key, "native_cpu") == 0) {
            options.native_cpu = read_boolean(L, key);
        } else if (strcmp(key, "native_heap") == 0) {
            options.native_heap = read_boolean(L, key);
        } else {
            luaL_error(L, "unknown option '%s'", key);
        }
    }
    return options;
}

static int push_url(lua_State *L, TychoStatus status, const char *url) {
    if (status == TYCHO_OK) {
        lua_pushstring(L, url);
        return 1;
    }
    const char *reason =
        status == TYCHO_ERROR_CANNOT_LISTEN ? listener_describe_error(errno) : Tycho_StatusMessage(status);
    luaL_pushfail(L);
    lua_pushstring(L, reason);
    return 2;
}

static int module_start(lua_State *L) {
    TychoInspectorOptions options = read_options(L, false);
    TychoStatus status = Tycho_StartInspector(L, &options);
    return push_url(L, status, Tycho_GetInspectorUrl(L));
}

static int module_start_pprof(lua_State *L) {
    TychoInspectorOptions options = read_options(L, true);
    TychoStatus status = Tycho_StartPprofServer(L, &options);
    return push_url(L, status, Tycho_GetPprofUrl(L));
}

static int module_stop(lua_State *L) {
    Tycho_StopInspector(L);
    return 0;
}

static int module_url(lua_State *L) {
    return push_url(L, TYCHO_OK, Tycho_GetInspectorUrl(L));
}

static int module_pprof_url(lua_State *L) {
    return push_url(L, TYCHO_OK, Tycho_GetPprofUrl(L));
}

static int module_descriptor(lua_State *L) {
    int descriptor = Tycho_GetInspectorDescriptor(L);
    if (descriptor >= 0) {
        lua_pushinteger(L, descriptor);
    } else {
        luaL_pushfail(L);
    }
    return 1;
}

static int module_serve(lua_State *L) {
    Tycho_ServeInspector(L);
    return 0;
}

static int module_pause(lua_State *L) {
    Tycho_Pause(L);
    return 0;
}

int luaopen_tycho_inspector(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start", module_start},
        {"start_pprof", module_start_pprof},
        {"stop", module_stop},
        {"url", module_url},
        {"pprof_url", module_pprof_url},
        {"descriptor", module_descriptor},
        {"serve", module_serve},
        {"pause", module_pause},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
