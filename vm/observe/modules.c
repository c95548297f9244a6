// See modules.h.
#include "vm/observe/modules.h"

#include "lauxlib.h"
#include "vm/observe/observation_state.h"

#include <string.h>

static int look_for_module(lua_State *L) {
    ModuleWatch *watch = lua_touserdata(L, 1);
    if (lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE) return 0;
    lua_pushstring(L, watch->name);
    if (lua_rawget(L, -2) != LUA_TTABLE) return 0;
    watch->has_fired = true;
    lua_replace(L, 1);
    lua_settop(L, 1);
    return watch->on_loaded(L);
}

static void on_interrupt(Interrupt *interrupt, lua_State *L) {
    if (((ModuleWatch *)interrupt)->has_fired || !lua_checkstack(L, 2)) return;
    lua_pushcfunction(L, look_for_module);
    lua_pushlightuserdata(L, interrupt);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) lua_pop(L, 1);
}

// The state may not be used here, so the module is looked at from the next safe point.
static void on_require(lua_State *L, const char *name, bool is_new) {
    for (ModuleWatch *watch = observation_of(L->vm)->module_watches; watch != NULL; watch = watch->next) {
        if ((watch->has_fired && !is_new) || strcmp(watch->name, name) != 0) continue;
        watch->has_fired = false;
        observe_request_interrupt(&watch->interrupt);
    }
}

void observe_add_module_watch(Observation *observation, ModuleWatch *watch) {
    if (watch->is_added) return;
    watch->is_added = true;
    watch->next = observation->module_watches;
    observation->module_watches = watch;
    observation->vm->callbacks.on_require = on_require;
    watch->interrupt.run = on_interrupt;
    observe_add_interrupt(observation, &watch->interrupt);
    observe_request_interrupt(&watch->interrupt);
}

void observe_remove_module_watch(Observation *observation, ModuleWatch *watch) {
    if (!watch->is_added) return;
    watch->is_added = false;
    ModuleWatch **link = &observation->module_watches;
    while (*link != watch) link = &(*link)->next;
    *link = watch->next;
    observe_remove_interrupt(&watch->interrupt);
}

void observe_wrap_function(lua_State *L, int table, const char *name, lua_CFunction wrapper, int count) {
    int rest = lua_gettop(L) - count;
    lua_pushstring(L, name);
    lua_rawget(L, table);
    if (lua_iscfunction(L, -1) && lua_getupvalue(L, -1, 1) == NULL) {
        lua_insert(L, rest + 1);
        lua_pushcclosure(L, wrapper, count + 1);
        lua_setfield(L, table, name);
    }
    lua_settop(L, rest);
}
