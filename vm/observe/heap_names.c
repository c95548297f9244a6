// Says what an object is and what the program would call it. See heap_walk.h.
#include "vm/observe/heap_walk.h"

#include "vm/names/class_names.h"
#include "vm/object/table.h"
#include "vm/object/userdata.h"
#include "vm/observe/observation_state.h"

CellKind heap_cell_kind(const HeapCell *cell) {
    switch (cell->tag) {
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING: return CELL_STRING;
    case TAG_TABLE: return CELL_TABLE;
    case TAG_LUA_CLOSURE: return CELL_LUA_FUNCTION;
    case TAG_C_CLOSURE: return CELL_C_FUNCTION;
    case TAG_USERDATA: return CELL_USERDATA;
    case TAG_THREAD: return CELL_THREAD;
    case TAG_PROTOTYPE: return CELL_CODE;
    case TAG_UPVALUE: return CELL_UPVALUE;
    default: return CELL_LAYOUT;
    }
}

bool heap_cell_is_known(const HeapCell *cell) {
    return (cell->flags & FLAG_KNOWN) != 0;
}

void heap_cell_set_known(const HeapCell *cell) {
    ((Object *)cell)->flags |= FLAG_KNOWN;
}

CellText heap_string_text(const HeapCell *string) {
    return (CellText){((const String *)string)->bytes, ((const String *)string)->length};
}

const Prototype *heap_cell_prototype(const HeapCell *function) {
    return function->tag == TAG_PROTOTYPE ? (const Prototype *)function : ((const LuaClosure *)function)->prototype;
}

const HeapCell *heap_cell_metatable(const HeapCell *cell) {
    return (const HeapCell *)(cell->tag == TAG_TABLE ? ((const Table *)cell)->metatable
                                                     : ((const Userdata *)cell)->metatable);
}

static const NameIndex *find_index(const lua_State *L) {
    return observation_of(L->vm) != NULL ? observation_of(L->vm)->names.index : NULL;
}

CellText heap_class_name(lua_State *L, const HeapCell *metatable) {
    Text name = class_names_find(L->vm, find_index(L), (const Table *)metatable);
    return (CellText){name.bytes, name.length};
}

bool heap_table_keys(lua_State *L, const HeapCell *table, TableKeys *out) {
    const Table *fields = (const Table *)table;
    out->count = 0;
    out->is_in_order = !table_is_hash(L->vm, fields);
    if (table_node_count(L->vm, fields) > MAX_TABLE_KEYS) return false;
    Value entry[2];
    for (uint32_t position = fields->array_capacity; (position = table_next(L->vm, fields, position, entry)) != 0;) {
        if (entry[0].tag != TAG_SHORT_STRING) return false;
        out->keys[out->count++] = entry[0].as.object;
    }
    return out->count > 0;
}

lua_State *heap_yielded_coroutine(const HeapCell *thread) {
    lua_State *coroutine = &((Thread *)thread)->state;
    return lua_status(coroutine) == LUA_YIELD ? coroutine : NULL;
}

const char *heap_given_name(lua_State *L, const HeapCell *cell) {
    const uint32_t *position =
        cell->tag != TAG_TABLE ? name_index_find_object(find_index(L), (const Object *)cell) : NULL;
    const Name *name = position != NULL ? name_index_get(find_index(L), *position) : NULL;
    return name != NULL && name->rank == RANK_GIVEN ? name->text : NULL;
}
