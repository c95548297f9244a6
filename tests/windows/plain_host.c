// A host that knows only Lua. It runs the statement in its argument, and is as strict as one from Microsoft's compiler.
#include "lauxlib.h"
#include "lualib.h"

#include <stdlib.h>
#include <string.h>

// The VM has functions of these names, which must not clash with a host's.
int table_next(void) {
    return 0;
}

int module_open(void) {
    return 0;
}

static void end_process(const wchar_t *expression, const wchar_t *function, const wchar_t *file, unsigned line,
                        uintptr_t reserved) {
    (void)expression, (void)function, (void)file, (void)line, (void)reserved;
    fputs("the C runtime was given an invalid parameter\n", stderr);
    _Exit(3);
}

int main(int argument_count, char **arguments) {
    _set_invalid_parameter_handler(end_process);
    lua_State *L = luaL_newstate();
    if (argument_count != 2 || L == NULL || strstr(lua_ident, "Lua 5.4") == NULL) return 2;
    luaL_openlibs(L);
    int status = luaL_dostring(L, arguments[1]);
    if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return status;
}
