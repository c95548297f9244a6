// See class_names.h.
#include "vm/names/class_names.h"

#include "vm/object/userdata.h"

// A large table is data rather than a class, and is not searched to its end.
enum { MAX_CLASS_ENTRIES = 1024 };

// Where libraries keep the name, most trusted first. ".type" is SWIG's, and the empty key stands for a light userdata,
// which is LuaBridge's. A plain `name` may well be the default for a field of each instance, so it counts only when the
// methods give no name.
static const char *const name_keys[] = {
    "__name", "__type", ".type", "__classname", "__cname", "__class", "classname", "className", "_name", "", "name"};
enum {
    NAME_KEY_COUNT = sizeof name_keys / sizeof *name_keys,
    PLAIN_NAME_KEY = NAME_KEY_COUNT - 1,
    POINTER_KEY = NAME_KEY_COUNT - 2,
};

typedef struct NameCandidates {
    Text declared;
    size_t declared_rank; // in `name_keys`
    Text method_owner;
    uint64_t method_id;
} NameCandidates;

static void note_declared_name(NameCandidates *candidates, const Value *key, const String *name) {
    for (size_t rank = 0; rank < candidates->declared_rank && name->length > 0; rank++) {
        bool matches = rank == POINTER_KEY
                           ? value_type(key) == LUA_TLIGHTUSERDATA
                           : key->tag == TAG_SHORT_STRING && strcmp(key->as.string->bytes, name_keys[rank]) == 0;
        if (!matches) continue;
        candidates->declared = text_of(name);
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
    candidates->method_owner = (Text){name, length};
    candidates->method_id = method->id;
}

static NameCandidates read_candidates(const Vm *vm, const Table *class) {
    NameCandidates candidates = {.declared_rank = NAME_KEY_COUNT};
    Value entry[2];
    uint32_t position = class->array_capacity;
    for (int count = 0; count < MAX_CLASS_ENTRIES && (position = table_next(vm, class, position, entry)); count++) {
        if (value_is_string(&entry[1])) note_declared_name(&candidates, &entry[0], entry[1].as.string);
        if (entry[0].tag == TAG_SHORT_STRING && entry[1].tag == TAG_LUA_CLOSURE)
            note_method(&candidates, entry[1].as.lua_closure->prototype);
    }
    return candidates;
}

static Text guess_name(const Vm *vm, const Table *class) {
    NameCandidates candidates = read_candidates(vm, class);
    bool trusts_methods = candidates.declared_rank >= PLAIN_NAME_KEY && candidates.method_owner.bytes != NULL;
    return trusts_methods ? candidates.method_owner : candidates.declared;
}

static Text find_given_name(const NameIndex *index, const Object *object) {
    const uint32_t *position = name_index_find_object(index, object);
    const char *text = position != NULL ? name_index_get(index, *position)->text : NULL;
    return (Text){text, text != NULL ? strlen(text) : 0};
}

// sol2 gives a class several metatables, called "sol.World", "sol.World*", "sol.sol::d::u<World>" and so on.
static Text simplify_sol_name(Text name) {
    static const char prefix[] = "sol.", holder[] = "sol::d::u<";
    if (strncmp(name.bytes, prefix, strlen(prefix)) != 0 || name.length == strlen(prefix)) return name;
    Text rest = {name.bytes + strlen(prefix), name.length - strlen(prefix)};
    char last = rest.bytes[rest.length - 1];
    if (last == '>' && strncmp(rest.bytes, holder, strlen(holder)) == 0)
        return (Text){rest.bytes + strlen(holder), rest.length - strlen(holder) - 1};
    return (Text){rest.bytes, rest.length - (last == '*' && rest.length > 1)};
}

static Text find_official_name(const Vm *vm, const NameIndex *index, const Table *table) {
    Text given = find_given_name(index, &table->header);
    const Value *name = given.bytes == NULL ? metatable_find(vm, table, META_NAME) : NULL;
    return name != NULL && value_is_string(name) ? simplify_sol_name(text_of(name->as.string)) : given;
}

Text class_names_find_declared(const Vm *vm, const NameIndex *index, const Table *table) {
    Text name = find_official_name(vm, index, table);
    if (name.bytes != NULL) return name;
    NameCandidates candidates = read_candidates(vm, table);
    return candidates.declared_rank < PLAIN_NAME_KEY ? candidates.declared : name;
}

Text class_names_find(const Vm *vm, const NameIndex *index, const Table *metatable) {
    Text name = find_official_name(vm, index, metatable);
    if (name.bytes != NULL) return name;

    // Where the methods are in a table apart, that one is the class, and the metatable is likely to be called "mt".
    const Value *methods = metatable_find(vm, metatable, META_INDEX);
    if (methods != NULL && methods->tag == TAG_TABLE && methods->as.table != metatable)
        name = guess_name(vm, methods->as.table);
    return name.bytes != NULL ? name : guess_name(vm, metatable);
}

Text class_names_find_of_object(const Vm *vm, const NameIndex *index, const Value *object) {
    if (object->tag != TAG_USERDATA && object->tag != TAG_TABLE) return (Text){0};
    Text name = object->tag == TAG_USERDATA ? find_given_name(index, object->as.object) : (Text){0};
    const Table *metatable = value_metatable(vm, object);
    return name.bytes == NULL && metatable != NULL ? class_names_find(vm, index, metatable) : name;
}

Text class_names_drop_const(Text name) {
    static const char prefix[] = "const ";
    size_t length = strlen(prefix);
    bool has_prefix = name.length > length && memcmp(name.bytes, prefix, length) == 0;
    return has_prefix ? (Text){name.bytes + length, name.length - length} : name;
}
