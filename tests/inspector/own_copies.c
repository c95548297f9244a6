// A module that carries its own libuv and cJSON, of a version that nothing else could work with. Preloaded, it stands
// for a host that exports them.
#include "lua.h"

#include <stdlib.h>

unsigned uv_version(void) {
    return 7;
}

const char *cJSON_Version(void) {
    return "own";
}

// The servers call some of these, and the libraries call others themselves.
#define NEVER_CALLED(name) \
    void name(void) {      \
        abort();           \
    }
NEVER_CALLED(uv_loop_init)
NEVER_CALLED(uv_is_active)
NEVER_CALLED(uv_async_init)
NEVER_CALLED(uv_mutex_init)
NEVER_CALLED(cJSON_ParseWithLengthOpts)
NEVER_CALLED(cJSON_Delete)

// The dynamic linker binds these calls to the first definition that it finds.
int luaopen_own_copies(lua_State *L) {
    lua_pushfstring(L, "%d %s", (int)uv_version(), cJSON_Version());
    return 1;
}
