// Puts a library's functions in its table.
//
// Thread: the state's own.
#include "vm/stdlib/library.h"

#include "vm/object/table.h"
#include "vm/object/thread.h"

#include <string.h>

static void push_function(lua_State *L, const Builtin *builtin) {
    if (builtin->leaf || builtin->kind != BUILTIN_PLAIN) {
        builtin_register(L->vm, builtin);
        value_set_builtin(L->top++, builtin);
    } else {
        lua_pushcfunction(L, builtin->function);
    }
}

void library_register(lua_State *L, const LibraryFunction *functions) {
    for (const LibraryFunction *entry = functions; entry->name; entry++) {
        push_function(L, &entry->builtin);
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

static void push_private_table(lua_State *L, int capacity) {
    lua_createtable(L, 0, capacity);
    Table *table = L->top[-1].as.table;
    assert(capacity <= table->field_capacity);
    table->shape = shape_create_private(L, (uint32_t)capacity);
    barrier_layout(L->vm, table);
}

// Pops a value into a new field of the table below it, which push_private_table made.
static void add_private_field(lua_State *L, const char *name) {
    String *key = string_create(L, name, strlen(name));
    Table *table = L->top[-2].as.table;
    shape_extend_private(L->vm, table->shape, key);
    field_initialize(&table->fields[table->shape->count - 1], --L->top);
    barrier_any(L->vm, &table->header);
}

void library_create(lua_State *L, const LibraryFunction *functions, int extra_count) {
    int count = 0;
    while (functions[count].name) count++;
    if (count + extra_count > MAX_SHAPE_FIELDS) {
        lua_createtable(L, 0, count + extra_count);
        library_register(L, functions);
        return;
    }
    push_private_table(L, count + extra_count);
    for (const LibraryFunction *entry = functions; entry->name; entry++) {
        push_function(L, &entry->builtin);
        add_private_field(L, entry->name);
    }
}

void library_create_plain(lua_State *L, const luaL_Reg *functions) {
    int count = 0;
    while (functions[count].name) count++;
    push_private_table(L, count);
    for (const luaL_Reg *entry = functions; entry->name; entry++) {
        if (entry->func != NULL) {
            lua_pushcfunction(L, entry->func);
        } else {
            lua_pushboolean(L, false);
        }
        add_private_field(L, entry->name);
    }
}
