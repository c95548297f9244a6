// The functions of tycho.h for external sizes. The VM keeps those, so none of these starts a profiler.
//
// Thread: the VM thread.
#include "tycho.h"

#include "vm/observe/allocations.h"

static bool is_valid(uint64_t bytes, TychoExternalKind kind) {
    return bytes <= TYCHO_MAX_EXTERNAL_BYTES && (kind == TYCHO_EXTERNAL_OTHER || kind == TYCHO_EXTERNAL_MALLOC);
}

static TychoStatus status_of(Declaration declaration) {
    if (declaration == DECLARED) return TYCHO_OK;
    return declaration == DECLARED_TOO_MUCH ? TYCHO_ERROR_INVALID_ARGUMENT : TYCHO_ERROR_OUT_OF_MEMORY;
}

TychoStatus Tycho_SetExternalSize(lua_State *L, int index, uint64_t bytes, TychoExternalKind kind) {
    int type = lua_type(L, index);
    if ((type != LUA_TUSERDATA && type != LUA_TTABLE) || !is_valid(bytes, kind)) return TYCHO_ERROR_INVALID_ARGUMENT;
    return status_of(observe_set_external_size(L, index, bytes, kind == TYCHO_EXTERNAL_MALLOC));
}

TychoStatus Tycho_SetClassExternalSize(lua_State *L, int index, uint64_t bytes, TychoExternalKind kind) {
    if (!lua_istable(L, index) || !is_valid(bytes, kind)) return TYCHO_ERROR_INVALID_ARGUMENT;
    return status_of(observe_set_class_external_size(L, index, bytes, kind == TYCHO_EXTERNAL_MALLOC));
}

uint64_t Tycho_GetExternalSize(lua_State *L, int index) {
    return observe_external_size(L, index);
}

uint64_t Tycho_CountExternalBytes(lua_State *L) {
    return observe_external_total(L);
}
