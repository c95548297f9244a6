// A plug-in that has Tycho linked in, and opens a server for as long as it is called.
#include "lauxlib.h"
#include "tycho.h"

bool serve_briefly(void) {
    lua_State *L = luaL_newstate();
    TychoStatus status =
        Tycho_StartInspector(L, &(TychoInspectorOptions){.size = sizeof(TychoInspectorOptions), .address = "0"});
    lua_close(L);
    return status == TYCHO_OK;
}
