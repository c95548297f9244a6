// Puts a library's functions in its table.
//
// Thread: the state's own.
#include "vm/stdlib/library.h"

#include "vm/object/table.h"
#include "vm/object/thread.h"

#include <string.h>

void library_register(lua_State *L, const LibraryFunction *functions) {
    for (const LibraryFunction *entry = functions; entry->name; entry++) {
        if (entry->builtin.leaf || entry->builtin.kind != BUILTIN_PLAIN) {
            builtin_register(L->vm, &entry->builtin);
            value_set_builtin(L->top++, &entry->builtin);
        } else {
            lua_pushcfunction(L, entry->builtin.function);
        }
        Table *table = L->top[-2].as.table;
        if (table->metatable != NULL) {
            lua_setfield(L, -2, entry->name);
            continue;
        }
        // Every new state does this for each function, and lua_setfield's shortcuts would all miss.
        String *name = string_create(L, entry->name, strlen(entry->name));
        stack_push_object(L, &name->header);
        barrier_thread(L);
        table_set_string(L, table, name, L->top - 2, KEY_FROM_CODE);
        L->top -= 2;
    }
}

void library_create(lua_State *L, const LibraryFunction *functions, int extra_count) {
    int count = 0;
    while (functions[count].name) count++;
    lua_createtable(L, 0, count + extra_count);
    library_register(L, functions);
}
