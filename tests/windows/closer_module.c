// A module that closes its state as the process ends, as a plug-in's static destructor would. By then Windows has
// killed the other threads, Tycho's too.
#include "lua.h"

#include <windows.h>

static lua_State *state;

__declspec(dllexport) int luaopen_closer(lua_State *L) {
    // Or lua_close would unload this from its own DllMain.
    HMODULE own;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_PIN, "closer.dll", &own);
    state = L;
    return 0;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *unused) {
    (void)module, (void)unused;
    if (reason != DLL_PROCESS_DETACH || state == NULL) return TRUE;
    lua_close(state);
    return CloseHandle(CreateFileA("closed", GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL));
}
