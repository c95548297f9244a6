// Says what an object is and what the program would call it. See heap_walk.h.
#include "vm/observe/heap_walk.h"

#include "vm/object/function.h"
#include "vm/object/table.h"

#include <string.h>

// A large table is data rather than a class, and is not searched to its end.
enum { MAX_CLASS_ENTRIES = 256 };

// Where class libraries keep the name, most trusted first. A plain `name` may well be the default for a field of each
// instance, so it counts only when the methods give no name.
static const char *const name_keys[] = {"__name",    "__type",    "__classname", "__cname", "__class",
                                        "classname", "className", "_name",       "name"};
enum { NAME_KEY_COUNT = sizeof name_keys / sizeof *name_keys, PLAIN_NAME_KEY = NAME_KEY_COUNT - 1 };

typedef struct NameCandidates {
    CellText declared;
    size_t declared_rank; // in `name_keys`
    CellText method_owner;
    uint64_t method_id;
} NameCandidates;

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

static void note_declared_name(NameCandidates *candidates, const String *key, const String *name) {
    for (size_t rank = 0; rank < candidates->declared_rank && name->length > 0; rank++) {
        if (strcmp(key->bytes, name_keys[rank]) != 0) continue;
        candidates->declared = (CellText){name->bytes, name->length};
        candidates->declared_rank = rank;
    }
}

// "Account:deposit" belongs to "Account". Some libraries copy a base's methods, so the latest definition decides.
static void note_method(NameCandidates *candidates, const Prototype *method) {
    if (method->name == NULL || method->id < candidates->method_id) return;
    const char *name = method->name->bytes;
    size_t length = method->name->length;
    if (strchr(name, '(') != NULL) return; // a callback
    while (length > 0 && name[length] != '.' && name[length] != ':') length--;
    if (length == 0) return;
    candidates->method_owner = (CellText){name, length};
    candidates->method_id = method->id;
}

static CellText read_class_name(const Vm *vm, const Table *class) {
    NameCandidates candidates = {.declared_rank = NAME_KEY_COUNT};
    Value entry[2];
    uint32_t position = class->array_capacity;
    for (int count = 0; count < MAX_CLASS_ENTRIES && (position = table_next(vm, class, position, entry)); count++) {
        if (entry[0].tag != TAG_SHORT_STRING) continue;
        if (value_is_string(&entry[1])) note_declared_name(&candidates, entry[0].as.string, entry[1].as.string);
        if (entry[1].tag == TAG_LUA_CLOSURE) note_method(&candidates, entry[1].as.lua_closure->prototype);
    }
    bool trusts_methods = candidates.declared_rank >= PLAIN_NAME_KEY && candidates.method_owner.bytes != NULL;
    return trusts_methods ? candidates.method_owner : candidates.declared;
}

CellText heap_class_name(lua_State *L, const HeapCell *metatable) {
    const Table *table = (const Table *)metatable;
    const Value *name = metatable_find(L->vm, table, META_NAME);
    if (name != NULL && value_is_string(name)) return heap_string_text(name->as.object);

    // Where the methods are in a table apart, that one is the class, and the metatable is likely to be called "mt".
    const Value *index = metatable_find(L->vm, table, META_INDEX);
    if (index != NULL && index->tag == TAG_TABLE && index->as.table != table) {
        CellText class_name = read_class_name(L->vm, index->as.table);
        if (class_name.bytes != NULL) return class_name;
    }
    return read_class_name(L->vm, table);
}
