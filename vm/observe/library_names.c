// Names C functions after the libraries, globals and registered metatables that hold them.
//
// Thread: the VM thread, wherever a sample may be taken. A search only reads tables, and does bounded work.
// Invariants:
//   - A closure is known by its address only while it has FLAG_NAMED, which a later object there does not inherit.
//   - A function's name changes only for a better one. Names are never freed before the observation.
#include "lauxlib.h"

#include "base/address_map.h"
#include "base/grow.h"
#include "vm/object/builtin.h"
#include "vm/object/table.h"
#include "vm/observe/frames.h"
#include "vm/observe/native_names.h"
#include "vm/observe/observation_state.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 160,
    MAX_NAMES = 1 << 16, // and as many closures, for programs that keep making new ones
    MAX_LIBRARY_FIELDS = 16384,
    MAX_NESTED_FIELDS = 1024, // a larger table inside a library is taken for data
    NESTED_FIELD_BUDGET = 20000,
    MAX_NESTING = 2,
    MAX_LIST_ITEMS = 9,
    EAGER_SEARCH_COUNT = 24, // so many may find nothing before new functions have to wait their turn
};

// Where a function was found, best first. Lua modules often hold aliases of other modules' functions.
typedef enum { RANK_STANDARD, RANK_C_MODULE, RANK_GLOBAL, RANK_LUA_MODULE, RANK_METHOD, RANK_NESTED } Rank;

typedef struct Name {
    char *text;
    Rank rank;
} Name;

struct LibraryNames {
    Name *names;
    uint32_t count;
    uint32_t capacity;
    AddressMap by_hash;       // of a name, so that a module that is loaded again takes no more memory
    AddressMap by_function;   // for what is not a closure
    AddressMap by_closure;    // these three lead to an index of `names`
    AddressMap first_closure; // of each C function that has named closures: the low bits of its address
    AddressMap searched_for;  // C functions that have caused a search
    uint32_t fruitless_searches;
    uint64_t misses_until_search;
};

typedef struct Search {
    Observation *observation;
    LibraryNames *index;
    const Table *loaded;
    const Table *globals;
    bool reports_all;
    bool found_news;
    int64_t nested_budget;
    char path[MAX_NAME_BYTES];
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

static bool is_standard_global(const char *name) {
    return word_is_listed(name, " assert collectgarbage dofile error getmetatable ipairs load loadfile next pairs pcall"
                                " print rawequal rawget rawlen rawset require select setmetatable tonumber tostring"
                                " type warn xpcall ");
}

static uint32_t *find_name_index(const LibraryNames *index, const Value *function) {
    if (function->tag != TAG_C_CLOSURE) {
        return address_map_find(&index->by_function, (uintptr_t)value_c_function(function));
    }
    if (!(function->as.object->flags & FLAG_NAMED)) return NULL;
    return address_map_find(&index->by_closure, (uintptr_t)function->as.object);
}

static bool store_name(LibraryNames *index, const char *text, Rank rank, uint32_t *out_position) {
    uintptr_t hash = rank + 1;
    for (const char *byte = text; *byte != '\0'; byte++) hash = hash * 1000003 + (uint8_t)*byte;
    hash |= 1;
    const uint32_t *known = address_map_find(&index->by_hash, hash);
    if (known != NULL && index->names[*known].rank == rank && strcmp(index->names[*known].text, text) == 0) {
        *out_position = *known;
        return true;
    }
    if (index->count == MAX_NAMES) return false;
    Name *names = grow_array(index->names, index->count, &index->capacity, sizeof(Name));
    if (names == NULL) return false;
    index->names = names;
    char *copy = strdup(text);
    if (copy == NULL) return false;
    index->names[index->count] = (Name){copy, rank};
    address_map_put(&index->by_hash, hash, index->count);
    *out_position = index->count++;
    return true;
}

// The order is total, so that the name does not depend on the order of a traversal.
static bool is_better(const char *text, Rank rank, const Name *present) {
    if (rank != present->rank) return rank < present->rank;
    size_t length = strlen(text), present_length = strlen(present->text);
    return length != present_length ? length < present_length : strcmp(text, present->text) < 0;
}

static void report(const Search *search, const Value *function, uint32_t position) {
    LibraryNames *index = search->index;
    CodeEvent event = {
        .kind = CODE_REPORT_BUILTIN,
        .address = (uintptr_t)value_c_function(function),
        .name = index->names[position].text,
    };
    if (function->tag == TAG_C_CLOSURE) {
        uint32_t mark = (uint32_t)(uintptr_t)function->as.object | 1;
        uint32_t *first = address_map_find(&index->first_closure, event.address);
        if (first == NULL) address_map_put(&index->first_closure, event.address, mark);
        event.is_shared = first != NULL && *first != mark;
        if (event.is_shared) *first = 0;
    }
    code_events_send(search->observation, &event);
}

static void offer_name(Search *search, const Value *function, Rank rank) {
    LibraryNames *index = search->index;
    const uint32_t *present = find_name_index(index, function);
    if (search->reports_all) {
        const Name *name = present != NULL ? &index->names[*present] : NULL;
        if (name != NULL && name->rank == rank && strcmp(name->text, search->path) == 0) {
            report(search, function, *present);
        }
        return;
    }
    if (present != NULL && !is_better(search->path, rank, &index->names[*present])) return;
    uint32_t position;
    if (!store_name(index, search->path, rank, &position)) return;
    if (function->tag == TAG_C_CLOSURE) {
        uintptr_t address = (uintptr_t)function->as.object;
        if (index->by_closure.count == MAX_NAMES && address_map_find(&index->by_closure, address) == NULL) return;
        if (!address_map_put(&index->by_closure, address, position)) return;
        function->as.object->flags |= FLAG_NAMED;
    } else if (!address_map_put(&index->by_function, (uintptr_t)value_c_function(function), position)) {
        return;
    }
    search->found_news = true;
    report(search, function, position);
}

// Puts `word`, then `separator` unless that is zero, after the first `length` bytes of the path. Returns the new
// length, or 0 if it does not fit.
static size_t extend_path(Search *search, size_t length, const char *word, char separator) {
    size_t word_length = strnlen(word, MAX_NAME_BYTES);
    if (word_length == 0 || length + word_length + 2 > MAX_NAME_BYTES) return 0;
    memcpy(search->path + length, word, word_length);
    length += word_length;
    if (separator != '\0') search->path[length++] = separator;
    search->path[length] = '\0';
    return length;
}

static size_t count_field_slots(const Vm *vm, const Table *table) {
    return table_is_hash(vm, table) ? (size_t)table->node_mask + 1 : table->shape->count;
}

typedef struct FieldWalk {
    const Vm *vm;
    const Table *table;
    uint32_t position;
    const char *key;
    Value value;
} FieldWalk;

static FieldWalk walk_fields(const Search *search, const Table *table) {
    const Vm *vm = search->observation->vm;
    bool is_walked = table != NULL && count_field_slots(vm, table) <= MAX_LIBRARY_FIELDS;
    return (FieldWalk){.vm = vm, .table = is_walked ? table : NULL, .position = is_walked ? table->array_capacity : 0};
}

// Visits the entries whose keys are strings.
static bool next_field(FieldWalk *walk) {
    Value entry[2] = {0};
    while (walk->table != NULL && (walk->position = table_next(walk->vm, walk->table, walk->position, entry)) != 0) {
        if (!value_is_string(&entry[0])) continue;
        walk->key = entry[0].as.string->bytes;
        value_copy(&walk->value, &entry[1]);
        return true;
    }
    return false;
}

static const Table *table_in(const Value *value) {
    return value != NULL && value->tag == TAG_TABLE ? value->as.table : NULL;
}

static void search_table(Search *search, const Table *table, size_t path_length, Rank rank) {
    for (FieldWalk walk = walk_fields(search, table); next_field(&walk);) {
        if (value_c_function(&walk.value) == NULL || extend_path(search, path_length, walk.key, '\0') == 0) continue;
        bool is_standard = rank == RANK_GLOBAL && is_standard_global(walk.key);
        offer_name(search, &walk.value, is_standard ? RANK_STANDARD : rank);
    }
}

// Such as package.searchers. The path ends in a dot.
static void search_short_list(Search *search, const Table *table, size_t path_length) {
    for (uint32_t position = 0; position < table->array_capacity && position < MAX_LIST_ITEMS; position++) {
        if (value_c_function(&table->array[position]) == NULL) continue;
        const char subscript[] = {'[', (char)('1' + position), ']', '\0'};
        if (extend_path(search, path_length - 1, subscript, '\0') != 0)
            offer_name(search, &table->array[position], RANK_NESTED);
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

// Returns whether the module is or holds a C function.
static bool search_module(Search *search, const char *name, const Value *module) {
    if (value_c_function(module) != NULL) {
        if (extend_path(search, 0, name, '\0') != 0) offer_name(search, module, RANK_LUA_MODULE);
        return true;
    }
    const Table *table = table_in(module);
    size_t c_count = 0, lua_count = 0;
    for (FieldWalk walk = walk_fields(search, table); next_field(&walk);) {
        c_count += value_c_function(&walk.value) != NULL;
        lua_count += walk.value.tag == TAG_LUA_CLOSURE;
    }
    if (c_count == 0) return false;
    if (table == search->globals) {
        search_table(search, table, 0, RANK_GLOBAL);
        return true;
    }
    Rank rank = is_standard_library(name) ? RANK_STANDARD : c_count >= lua_count ? RANK_C_MODULE : RANK_LUA_MODULE;
    size_t length = extend_path(search, 0, name, '.');
    if (length != 0) search_table(search, table, length, rank);
    return true;
}

// These are what luaL_newmetatable makes.
static void search_metatables(Search *search) {
    const Vm *vm = search->observation->vm;
    for (FieldWalk walk = walk_fields(search, table_in(&vm->registry)); next_field(&walk);) {
        const Table *metatable = table_in(&walk.value);
        if (metatable == NULL || metatable == search->loaded || strcmp(walk.key, LUA_PRELOAD_TABLE) == 0) continue;
        size_t length = extend_path(search, 0, walk.key, ':');
        if (length == 0) continue;
        search_table(search, metatable, length, RANK_METHOD);
        search_table(search, table_in(metatable_find(vm, metatable, META_INDEX)), length, RANK_METHOD);
    }
}

static Search begin_search(Observation *observation) {
    Search search = {observation, observation->library_names, .nested_budget = NESTED_FIELD_BUDGET};
    const Table *registry = table_in(&observation->vm->registry);
    if (registry == NULL) return search;
    search.globals = table_in(table_find_integer(observation->vm, registry, LUA_RIDX_GLOBALS));
    for (FieldWalk walk = walk_fields(&search, registry); next_field(&walk);) {
        if (strcmp(walk.key, LUA_LOADED_TABLE) == 0) search.loaded = table_in(&walk.value);
    }
    return search;
}

// Returns whether any function got a name.
static bool search_everything(Observation *observation, bool reports_all) {
    Search search = begin_search(observation);
    search.reports_all = reports_all;
    for (FieldWalk walk = walk_fields(&search, search.loaded); next_field(&walk);) {
        if (table_in(&walk.value) != search.globals) search_module(&search, walk.key, &walk.value);
    }
    search_table(&search, search.globals, 0, RANK_GLOBAL);
    search_metatables(&search);
    search_inside(&search, search.globals, 0, MAX_NESTING);
    search.nested_budget = NESTED_FIELD_BUDGET;
    for (FieldWalk walk = walk_fields(&search, search.loaded); next_field(&walk);) {
        const Table *module = table_in(&walk.value);
        size_t length = extend_path(&search, 0, walk.key, '.');
        if (module != search.globals && length != 0) search_inside(&search, module, length, 1);
    }
    return search.found_news;
}

static void on_module_loaded(lua_State *L, const char *name) {
    Search search = begin_search(observation_of(L->vm));
    if (search_module(&search, name, L->top - 1)) search_metatables(&search);
}

static LibraryNames *open_index(Observation *observation) {
    if (observation->library_names != NULL) return observation->library_names;
    observation->library_names = calloc(1, sizeof(LibraryNames));
    if (observation->library_names != NULL) observation->vm->callbacks.on_module_loaded = on_module_loaded;
    return observation->library_names;
}

void observe_search_libraries(Observation *observation) {
    if (open_index(observation) != NULL) search_everything(observation, false);
}

void library_names_report_all(Observation *observation) {
    if (open_index(observation) == NULL) return;
    CodeCallback listener = observation->on_code;
    observation->on_code = NULL;
    search_everything(observation, false);
    observation->on_code = listener;
    search_everything(observation, true);
}

// A C function that no table holds, such as an iterator, is met again and again. It causes one search when it is new,
// and after that the wait doubles with every search that finds nothing.
static bool search_is_due(LibraryNames *index, lua_CFunction function) {
    if (index->fruitless_searches < EAGER_SEARCH_COUNT &&
        address_map_find(&index->searched_for, (uintptr_t)function) == NULL) {
        return address_map_put(&index->searched_for, (uintptr_t)function, 0);
    }
    return index->misses_until_search-- == 0;
}

static const char *find_name(Observation *observation, const Value *function) {
    LibraryNames *index = open_index(observation);
    if (index == NULL || value_c_function(function) == NULL) return NULL;
    const uint32_t *position = find_name_index(index, function);
    if (position == NULL && search_is_due(index, value_c_function(function))) {
        index->fruitless_searches = search_everything(observation, false) ? 0 : index->fruitless_searches + 1;
        index->misses_until_search = (uint64_t)16 << (index->fruitless_searches < 16 ? index->fruitless_searches : 16);
        position = find_name_index(index, function);
    }
    assert(position == NULL || index->names != NULL);
    return position != NULL ? index->names[*position].text : NULL;
}

const char *observe_find_library_name(Observation *observation, const ObservedFrame *frame) {
    return find_name(observation, frame->position.base - 1);
}

const char *observe_find_function_name(Observation *observation, lua_CFunction function) {
    return find_name(observation, &(Value){.as.c_function = function, .tag = TAG_C_FUNCTION});
}

void library_names_release(Observation *observation) {
    LibraryNames *index = observation->library_names;
    if (index == NULL) return;
    for (uint32_t position = 0; position < index->count; position++) free(index->names[position].text);
    free(index->names);
    address_map_clear(&index->by_hash);
    address_map_clear(&index->by_function);
    address_map_clear(&index->by_closure);
    address_map_clear(&index->first_closure);
    address_map_clear(&index->searched_for);
    free(index);
}
