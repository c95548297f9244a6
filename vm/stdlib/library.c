// Puts a library's functions in its table.
//
// Thread: the state's own.
#include "vm/stdlib/library.h"

void library_register(lua_State *L, const LibraryFunction *functions) {
    for (const LibraryFunction *entry = functions; entry->name; entry++) {
        if (entry->builtin.leaf || entry->builtin.kind != BUILTIN_PLAIN) builtin_register(L->vm, &entry->builtin);
        lua_pushcfunction(L, entry->builtin.function);
        lua_setfield(L, -2, entry->name);
    }
}

void library_create(lua_State *L, const LibraryFunction *functions, int extra_count) {
    int count = 0;
    while (functions[count].name) count++;
    lua_createtable(L, 0, count + extra_count);
    library_register(L, functions);
}
