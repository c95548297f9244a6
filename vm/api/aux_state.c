// luaL_newstate: a state that allocates from the C library and reports on stderr.
//
// Thread: any; each state is independent.
#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"
#include "vm/heap/allocate.h"

// All that the warning function remembers. It is kept in the low bits of the state's address, as the function's user
// data, since a block of its own would have to outlive the finalizers that warn while the state closes.
enum { WARNINGS_ON = 1, WARNING_UNFINISHED = 2, WARNING_FLAGS = 3 };

static int report_panic(lua_State *L) {
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "error object is not a string";
    lua_writestringerror("PANIC: unprotected error in call to Lua API (%s)\n", message);
    return 0;
}

static void report_warning(void *user_data, const char *piece, int to_be_continued) {
    uintptr_t flags = (uintptr_t)user_data & WARNING_FLAGS;
    char *state = (char *)user_data - flags;
    bool is_on = flags & WARNINGS_ON;
    bool is_first = !(flags & WARNING_UNFINISHED);

    if (is_first && !to_be_continued && piece[0] == '@') {
        if (strcmp(piece, "@on") == 0) is_on = true;
        if (strcmp(piece, "@off") == 0) is_on = false;
    } else if (is_on) {
        fprintf(stderr, "%s%s%s", is_first ? "Lua warning: " : "", piece, to_be_continued ? "" : "\n");
        fflush(stderr);
    }
    flags = (is_on ? WARNINGS_ON : 0) | (to_be_continued ? WARNING_UNFINISHED : 0);
    lua_setwarnf((lua_State *)state, report_warning, state + flags);
}

lua_State *luaL_newstate(void) {
    lua_State *L = lua_newstate(heap_default_allocate, NULL);
    if (!L) return NULL;
    lua_atpanic(L, report_panic);
    lua_setwarnf(L, report_warning, L);
    return L;
}
