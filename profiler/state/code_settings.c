// The functions of tycho.h that configure a state's frame table and code map, and give names.
//
// Thread: the VM thread.
#include "profiler/state/profiler.h"
#include "vm/observe/jit/jit_control.h"

TychoStatus Tycho_SetSourceCallback(lua_State *L, TychoSourceCallback callback, void *data) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    frame_table_set_source_callback(profiler->frames, callback, data);
    return TYCHO_OK;
}

static TychoStatus give_name(lua_State *L, int index, const char *name, bool is_right_type) {
    if (!is_right_type || name == NULL || name[0] == '\0') return TYCHO_ERROR_INVALID_ARGUMENT;
    return observe_give_name(L, index, name) ? TYCHO_OK : TYCHO_ERROR_OUT_OF_MEMORY;
}

TychoStatus Tycho_NameFunction(lua_State *L, int index, const char *name) {
    return give_name(L, index, name, lua_tocfunction(L, index) != NULL);
}

TychoStatus Tycho_NameUserdata(lua_State *L, int index, const char *name) {
    return give_name(L, index, name, lua_type(L, index) == LUA_TUSERDATA || lua_istable(L, index));
}

TychoStatus Tycho_SetCodeLogging(lua_State *L, TychoCodeLogging logging) {
    if (logging != TYCHO_LOGGING_LAZY && logging != TYCHO_LOGGING_EAGER) return TYCHO_ERROR_INVALID_ARGUMENT;
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    code_map_set_eager(profiler->code_map, logging == TYCHO_LOGGING_EAGER);
    return TYCHO_OK;
}

TychoStatus Tycho_SubscribeToCodeEvents(lua_State *L, TychoCodeCallback callback, void *data) {
    Profiler *profiler = profiler_open(L);
    if (profiler == NULL) return TYCHO_ERROR_OUT_OF_MEMORY;
    code_map_subscribe(profiler->code_map, callback, data);
    return TYCHO_OK;
}

TychoStatus Tycho_SetJitThreshold(lua_State *L, uint32_t threshold) {
    return observe_set_jit_threshold(L, threshold) || threshold == 0 ? TYCHO_OK : TYCHO_ERROR_NOT_SUPPORTED;
}
