// See name_search.h.
#include "vm/names/name_search.h"

#include "base/hash.h"
#include "vm/names/class_names.h"
#include "vm/names/receiver.h"
#include "vm/object/userdata.h"

enum {
    MAX_LIBRARY_FIELDS = 16384,
    MAX_NESTED_FIELDS = 1024, // a larger table inside a library is taken for data
    NESTED_FIELD_BUDGET = 20000,
    NEAR_FIELD_BUDGET = 8000,
    MAX_NESTING = 2,
    MAX_LIST_ITEMS = 9,
    MAX_CLASS_TABLES = 64,      // with its bases, properties and so on
    MAX_NAMELESS_CLASSES = 256, // past that, they are more likely to be objects with a metatable each
};

typedef struct Search {
    NameSearch *request;
    const Vm *vm;
    const Table *loaded;
    const Table *globals;
    int64_t nested_budget;
    bool skips_lua_modules;
    char path[MAX_NAME_BYTES];

    // The class in progress.
    const Table *class_tables[MAX_CLASS_TABLES];
    uint32_t class_table_count;
    uint8_t class_length;
} Search;

static bool word_is_listed(const char *word, const char *list) {
    size_t length = strlen(word);
    for (const char *found = list; length > 0 && (found = strstr(found + 1, word)) != NULL;) {
        if (found[-1] == ' ' && found[length] == ' ') return true;
    }
    return false;
}

static bool is_standard_library(const char *name) {
    return word_is_listed(name, " coroutine debug io math os package string table utf8 ");
}

// Closures of one C function in two classes without names can be told apart only by their tables.
static uint64_t identify(Search *search, const Value *function, Rank rank, const Table *holder) {
    if (rank != RANK_METHOD && rank < RANK_METHOD_OF_GLOBAL) return 0;
    uintptr_t address = (uintptr_t)value_c_function(function);
    bool needs_holder = rank == RANK_BARE_METHOD && function->tag == TAG_C_CLOSURE &&
                        search->request->index->nameless_class_count < MAX_NAMELESS_CLASSES;
    return needs_holder ? hash_mix(address, HASH_MULTIPLIER) ^ (uintptr_t)holder : address;
}

static bool is_wanted(const Search *search, const Value *value) {
    const Value *wanted = search->request->wanted;
    return value_c_function(value) != NULL && (wanted == NULL || functions_are_alike(value, wanted));
}

// Offers the path as the function's name.
static void offer_name(Search *search, const Value *function, Rank rank, const Table *holder) {
    NameSearch *request = search->request;
    Name offered = {search->path, identify(search, function, rank, holder), rank, search->class_length};
    bool is_news = name_index_offer(request->index, function, offered);
    request->found_news = request->found_news || is_news;
    const uint32_t *position = request->report != NULL ? name_index_find_function(request->index, function) : NULL;
    const Name *name = position != NULL ? name_index_get(request->index, *position) : NULL;
    if (name == NULL) return;
    // A module that is also a global is met again, as a table inside the globals.
    bool is_own_place = (rank != RANK_NESTED || name->rank == rank) && strcmp(name->text, search->path) == 0;
    if (is_news || (request->reports_all && is_own_place)) request->report(request, function, name);
}

// Puts `word`, then `separator` unless that is zero, after the first `length` bytes of the path. Returns the new
// length, or 0 if it does not fit.
static size_t extend_path_with(Search *search, size_t length, Text word, char separator) {
    size_t word_length = strnlen(word.bytes, word.length);
    if (word_length == 0 || length + word_length + 2 > MAX_NAME_BYTES) return 0;
    memcpy(search->path + length, word.bytes, word_length);
    length += word_length;
    if (separator != '\0') search->path[length++] = separator;
    search->path[length] = '\0';
    return length;
}

static size_t extend_path(Search *search, size_t length, const char *word, char separator) {
    return extend_path_with(search, length, (Text){word, MAX_NAME_BYTES}, separator);
}

static size_t count_field_slots(const Vm *vm, const Table *table) {
    return table_is_hash(vm, table) ? (size_t)table->node_mask + 1 : table->shape->count;
}

typedef struct FieldWalk {
    const Vm *vm;
    const Table *table;
    uint32_t position;
    const char *key; // NULL if it is not a string
    Value value;
} FieldWalk;

static FieldWalk walk_fields(const Search *search, const Table *table) {
    const Vm *vm = search->vm;
    bool is_walked = table != NULL && count_field_slots(vm, table) <= MAX_LIBRARY_FIELDS;
    return (FieldWalk){.vm = vm, .table = is_walked ? table : NULL, .position = is_walked ? table->array_capacity : 0};
}

static bool next_entry(FieldWalk *walk) {
    Value entry[2] = {0};
    if (walk->table == NULL || (walk->position = table_next(walk->vm, walk->table, walk->position, entry)) == 0)
        return false;
    walk->key = value_is_string(&entry[0]) ? entry[0].as.string->bytes : NULL;
    value_copy(&walk->value, &entry[1]);
    return true;
}

// Visits the entries whose keys are strings.
static bool next_field(FieldWalk *walk) {
    while (next_entry(walk)) {
        if (walk->key != NULL) return true;
    }
    return false;
}

static const Table *table_in(const Value *value) {
    return value != NULL && value->tag == TAG_TABLE ? value->as.table : NULL;
}

static void search_table(Search *search, const Table *table, size_t path_length, Rank rank) {
    for (FieldWalk walk = walk_fields(search, table); next_field(&walk);) {
        if (is_wanted(search, &walk.value) && extend_path(search, path_length, walk.key, '\0') != 0)
            offer_name(search, &walk.value, rank, table);
    }
}

// ---- Libraries ----

// Such as package.searchers. The path ends in a dot.
static void search_short_list(Search *search, const Table *table, size_t path_length) {
    for (uint32_t position = 0; position < table->array_capacity && position < MAX_LIST_ITEMS; position++) {
        if (!is_wanted(search, &table->array[position])) continue;
        const char subscript[] = {'[', (char)('1' + position), ']', '\0'};
        if (extend_path(search, path_length - 1, subscript, '\0') != 0)
            offer_name(search, &table->array[position], RANK_NESTED, table);
        search->path[path_length - 1] = '.';
    }
}

static void search_inside(Search *search, const Table *table, size_t path_length, int levels) {
    for (FieldWalk walk = walk_fields(search, table); search->nested_budget-- > 0 && next_field(&walk);) {
        const Table *inner = table_in(&walk.value);
        if (inner == NULL || inner == table || inner == search->globals || inner == search->loaded) continue;
        size_t slot_count = count_field_slots(walk.vm, inner);
        size_t length = extend_path(search, path_length, walk.key, '.');
        if (length == 0 || slot_count > MAX_NESTED_FIELDS) continue;
        search->nested_budget -= (int64_t)slot_count;
        search_table(search, inner, length, RANK_NESTED);
        search_short_list(search, inner, length);
        if (levels > 1) search_inside(search, inner, length, levels - 1);
    }
}

static void search_module(Search *search, const char *name, const Value *module) {
    if (is_wanted(search, module) && extend_path(search, 0, name, '\0') != 0)
        offer_name(search, module, RANK_LUA_MODULE, NULL);
    const Table *table = table_in(module);
    size_t c_count = 0, lua_count = 0;
    for (FieldWalk walk = walk_fields(search, table); next_field(&walk);) {
        c_count += value_c_function(&walk.value) != NULL;
        lua_count += walk.value.tag == TAG_LUA_CLOSURE;
    }
    if (c_count == 0) return;
    if (table == search->globals) {
        search_table(search, table, 0, RANK_GLOBAL);
        return;
    }
    Rank rank = is_standard_library(name) ? RANK_STANDARD : c_count >= lua_count ? RANK_C_MODULE : RANK_LUA_MODULE;
    if (rank == RANK_LUA_MODULE && search->skips_lua_modules) return;
    size_t length = extend_path(search, 0, name, '.');
    if (length != 0) search_table(search, table, length, rank);
}

// ---- Classes ----

typedef struct ClassName {
    Text text; // empty at RANK_BARE_METHOD
    Rank rank;
} ClassName;

static bool enter_class_table(Search *search, const Table *table) {
    if (table == NULL || table == search->globals || table == search->loaded) return false;
    for (uint32_t index = 0; index < search->class_table_count; index++) {
        if (search->class_tables[index] == table) return false;
    }
    if (search->class_table_count == MAX_CLASS_TABLES) return false;
    search->class_tables[search->class_table_count++] = table;
    return true;
}

// Bindings keep methods, properties and base classes under keys such as these, out of the program's way.
static bool is_private_key(const char *key) {
    return key == NULL || key[0] == '.' || strncmp(key, "__", 2) == 0 || strcmp(key, "methods") == 0;
}

static void search_class_table(Search *search, const Table *table, ClassName class, int levels);

// A table that has a name of its own is a base class. Any other belongs to the class that leads to it.
static void search_related_table(Search *search, const Table *table, ClassName class, int levels) {
    if (!enter_class_table(search, table)) return;
    Text name = class_names_find_declared(search->vm, search->request->index, table);
    search_class_table(search, table, name.length > 0 ? (ClassName){name, RANK_METHOD} : class, levels);
}

static void search_class_table(Search *search, const Table *table, ClassName class, int levels) {
    size_t length = class.text.length > 0 ? extend_path_with(search, 0, class_names_drop_const(class.text), ':') : 0;
    if (length == 0 && class.rank != RANK_BARE_METHOD) return;
    search->class_length = (uint8_t)(length > 0 ? length - 1 : 0);
    search_table(search, table, length, class.rank);
    search->class_length = 0;
    search->nested_budget -= 1 + (int64_t)count_field_slots(search->vm, table);
    if (levels == 0) return;

    const Value *index = metatable_find(search->vm, table, META_INDEX);
    search_related_table(search, table_in(index), class, levels - 1);
    if (search->nested_budget <= 0) return;
    for (uint32_t slot = 0; index != NULL && index->tag == TAG_C_CLOSURE && slot < index->as.object->extra; slot++) {
        search_related_table(search, table_in(&index->as.c_closure->upvalues[slot]), class, levels - 1);
    }
    for (uint32_t slot = 0; slot < table->array_capacity && slot < MAX_LIST_ITEMS; slot++) {
        search_related_table(search, table_in(&table->array[slot]), class, levels - 1);
    }
    for (FieldWalk walk = walk_fields(search, table); search->nested_budget > 0 && next_entry(&walk);) {
        if (table_in(&walk.value) != NULL && is_private_key(walk.key))
            search_related_table(search, walk.value.as.table, class, levels - 1);
    }
    search_related_table(search, table->metatable, class, levels - 1);
}

static void search_class(Search *search, const Table *metatable, ClassName class, int levels) {
    search->class_table_count = 0;
    if (enter_class_table(search, metatable)) search_class_table(search, metatable, class, levels);
}

static void search_class_or(Search *search, const Table *metatable, ClassName otherwise, int levels) {
    if (metatable == NULL || search->nested_budget <= 0) return;
    Text name = class_names_find(search->vm, search->request->index, metatable);
    search_class(search, metatable, name.length > 0 ? (ClassName){name, RANK_METHOD} : otherwise, levels);
}

static const Table *metatable_of_object(const Search *search, const Value *value) {
    return value->tag == TAG_USERDATA || value->tag == TAG_TABLE ? value_metatable(search->vm, value) : NULL;
}

// luaL_newmetatable keeps a class under its name. Other keys say nothing, and most such values are no classes.
static void search_registered_table(Search *search, const char *key, const Table *table) {
    if (table == NULL || (key != NULL && strcmp(key, LUA_PRELOAD_TABLE) == 0)) return;
    bool has_name = table->header.flags & FLAG_NAMED || metatable_find(search->vm, table, META_NAME) != NULL;
    Text name = {key, key != NULL ? MAX_NAME_BYTES : 0};
    if (key == NULL &&
        (search->nested_budget <= 0 || (!has_name && metatable_find(search->vm, table, META_INDEX) == NULL)))
        return;
    if (key == NULL || has_name) name = class_names_find(search->vm, search->request->index, table);
    if (name.length > 0)
        search_class(search, table, (ClassName){{name.bytes, strnlen(name.bytes, name.length)}, RANK_METHOD}, 1);
}

static void search_registry(Search *search, const Table *registry) {
    for (FieldWalk walk = walk_fields(search, registry); next_entry(&walk);) {
        search_registered_table(search, walk.key, table_in(&walk.value));
    }
    for (uint32_t slot = 0; slot < registry->array_capacity && slot < MAX_LIBRARY_FIELDS; slot++) {
        search_registered_table(search, NULL, table_in(&registry->array[slot]));
    }
}

// Only userdata: the metatable of a global table is seldom a class, and a module's is named better by its path.
static void search_global_objects(Search *search) {
    for (FieldWalk walk = walk_fields(search, search->globals); next_field(&walk);) {
        if (walk.value.tag != TAG_USERDATA) continue;
        ClassName otherwise = {{walk.key, strnlen(walk.key, MAX_NAME_BYTES)}, RANK_METHOD_OF_GLOBAL};
        search_class_or(search, walk.value.as.userdata->metatable, otherwise, 1);
    }
}

// ---- Searches ----

static Search begin_search(NameSearch *request) {
    Search search = {.request = request, .vm = request->vm, .nested_budget = NESTED_FIELD_BUDGET};
    const Table *registry = table_in(&request->vm->registry);
    if (registry == NULL) return search;
    search.globals = table_in(table_find_integer(request->vm, registry, LUA_RIDX_GLOBALS));
    for (FieldWalk walk = walk_fields(&search, registry); search.loaded == NULL && next_field(&walk);) {
        if (strcmp(walk.key, LUA_LOADED_TABLE) == 0) search.loaded = table_in(&walk.value);
    }
    return search;
}

void name_search_everywhere(NameSearch *request) {
    Search search = begin_search(request);
    const Table *registry = table_in(&request->vm->registry);
    if (registry == NULL) return;
    for (FieldWalk walk = walk_fields(&search, search.loaded); next_field(&walk);) {
        if (table_in(&walk.value) != search.globals) search_module(&search, walk.key, &walk.value);
    }
    search_table(&search, search.globals, 0, RANK_GLOBAL);
    search_registry(&search, registry);
    search.nested_budget = NESTED_FIELD_BUDGET;
    search_global_objects(&search);
    search.nested_budget = NESTED_FIELD_BUDGET;
    search_inside(&search, search.globals, 0, MAX_NESTING);
    search.nested_budget = NESTED_FIELD_BUDGET;
    for (FieldWalk walk = walk_fields(&search, search.loaded); next_field(&walk);) {
        const Table *module = table_in(&walk.value);
        size_t length = extend_path(&search, 0, walk.key, '.');
        if (module != search.globals && length != 0) search_inside(&search, module, length, 1);
    }
}

void name_search_module(NameSearch *request, const char *name, const Value *module) {
    // Their functions are known by address.
    if (!request->reports_all && (is_standard_library(name) || strcmp(name, LUA_GNAME) == 0)) return;
    Search search = begin_search(request);
    // What they hold may have a better name in a module that has not been searched.
    search.skips_lua_modules = !request->reports_all;
    search_module(&search, name, module);
    if (request->reports_all && request->vm->registry.tag == TAG_TABLE)
        search_registry(&search, request->vm->registry.as.table);
}

// Returns whether the function has a name now.
static bool search_candidate(Search *search, const Table *metatable, const Value *function) {
    NameSearch *request = search->request;
    search_class_or(search, metatable, (ClassName){.rank = RANK_BARE_METHOD}, MAX_CLASS_TABLES);
    const uint32_t *position = name_index_find_function(request->index, function);
    if (position != NULL && function->tag == TAG_C_CLOSURE &&
        name_index_get(request->index, *position)->rank == RANK_BARE_METHOD)
        request->index->nameless_class_count++;
    return position != NULL;
}

// A function may have taken its object off its stack by now, but the caller is likely to have it still.
void name_search_near(NameSearch *request, Frame frame) {
    Search search = begin_search(request);
    search.nested_budget = NEAR_FIELD_BUDGET;
    const Value *function = frame_function(&frame);
    const Value *receiver = receiver_find(search.vm, frame);
    if (receiver != NULL && search_candidate(&search, metatable_of_object(&search, receiver), function)) return;
    if (frame.base < frame.limit && search_candidate(&search, metatable_of_object(&search, frame.base), function))
        return;
    for (uint32_t slot = 0; function->tag == TAG_C_CLOSURE && slot < function->as.object->extra; slot++) {
        const Table *table = table_in(&function->as.c_closure->upvalues[slot]);
        bool is_metatable = table != NULL && metatable_find(search.vm, table, META_INDEX) != NULL;
        if (is_metatable && search_candidate(&search, table, function)) return;
    }
    if (!frame_step_out(&frame) || !frame_is_lua(&frame)) return;
    for (const Value *slot = frame.limit; slot > frame.base;) {
        if (search_candidate(&search, metatable_of_object(&search, --slot), function)) return;
    }
    const LuaClosure *caller = frame_function(&frame)->as.lua_closure;
    for (uint32_t slot = 0; slot < caller->header.extra; slot++) {
        if (search_candidate(&search, metatable_of_object(&search, caller->upvalues[slot]->location), function)) return;
    }
}
