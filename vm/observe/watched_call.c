// Watches the call of a script, so that its locals can be counted as it ends. See watched_call.h.
//
// A tail call drops the locals early. They are then noted in a weak table, so the collector frees them as it would
// have.
//
// Thread: the VM thread.
#include "vm/observe/watched_call.h"

#include "vm/object/table.h"
#include "vm/observe/observation_state.h"

// Its address is the table's key in the registry.
static char locals_key;

static void pass_return(lua_State *L) {
    const Observation *observation = observation_of(L->vm);
    observation->on_return(observation->return_context, L);
}

// The table is keyed by stack slot, so the chunks of a chain of launchers share it.
static void note_locals(lua_State *L, uint32_t first, uint32_t count) {
    if (!last_act_is_likely(L)) return;
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &locals_key) != LUA_TTABLE) {
        lua_newtable(L);
        lua_createtable(L, 0, 1);
        lua_pushliteral(L, "v");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
    }
    for (uint32_t index = 0; index < count; index++) {
        const Value *local = &L->stack[first + index];
        // Even a weak table would keep a string alive.
        if (!value_is_object(local) || value_is_string(local)) continue;
        value_copy(L->top++, local);
        lua_rawseti(L, -2, (lua_Integer)first + index);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, &locals_key);
}

void observe_watch_next_call(lua_State *L, ReturnCallback callback, void *context) {
    Observation *observation = observation_of(L->vm);
    last_act_watch(L);
    observation->on_return = callback;
    observation->return_context = context;
    observation->vm->callbacks.on_watched_return = pass_return;
    observation->vm->callbacks.on_watched_tail_call = note_locals;
    observation->vm->callbacks.watch_next_call = true;
}

void observe_with_dropped_locals(lua_State *L, ReturnCallback callback, void *context) {
    Value key = {.as.pointer = &locals_key, .tag = TAG_LIGHT_USERDATA};
    const Value *found = table_find(L->vm, L->vm->registry.as.table, &key);
    Table *locals = found != NULL && found->tag == TAG_TABLE ? found->as.table : NULL;
    Table *weak_metatable = locals != NULL ? locals->metatable : NULL;
    if (locals != NULL) locals->metatable = NULL;
    callback(context, L);
    if (locals != NULL) locals->metatable = weak_metatable;
}
