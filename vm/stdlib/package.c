// The package library and `require`.
//
// Thread: the state's own. `require` and the searchers have the package table as their upvalue.
#include <stdlib.h>

#include "base/c_library.h"
#include "base/module.h"
#include "vm/object/state.h"
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"

#define PACKAGE_TABLE lua_upvalueindex(1)

// The registry's table of open shared libraries: their handles by path, and again in the order of opening.
#define LIBRARY_TABLE "_CLIBS"

typedef enum { LINK_SUCCEEDED, LINK_NO_LIBRARY, LINK_NO_FUNCTION } LinkResult;

// ---- Shared libraries ----

// The table is made before any library's objects, so it is finalized after them, when none of their code is needed.
static int close_libraries(lua_State *L) {
    for (lua_Integer position = (lua_Integer)lua_rawlen(L, 1); position > 0; position--) {
        if (lua_rawgeti(L, 1, position) == LUA_TLIGHTUSERDATA) module_close(lua_touserdata(L, -1));
        lua_pop(L, 1);
    }
    return 0;
}

static Module *open_library(lua_State *L, const char *path, bool shares_symbols, ModuleError *out_error) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LIBRARY_TABLE);
    int libraries = lua_gettop(L);
    lua_getfield(L, libraries, path);
    Module *handle = lua_touserdata(L, -1);
    if (!handle) {
        handle = module_open(path, shares_symbols, lua_typename(L, LUA_TNIL), out_error);
        if (handle) {
            lua_pushlightuserdata(L, handle);
            lua_rawseti(L, libraries, (lua_Integer)lua_rawlen(L, libraries) + 1);
            lua_pushlightuserdata(L, handle);
            lua_setfield(L, libraries, path);
        }
    }
    lua_settop(L, libraries - 1);
    return handle;
}

// Pushes the function, or the system's reason why not. The symbol "*" only links the library, and gives true.
static LinkResult link_function(lua_State *L, const char *path, const char *symbol) {
    bool only_links = symbol[0] == '*';
    ModuleError error;
    Module *handle = open_library(L, path, only_links, &error);
    if (handle && only_links) {
        result_boolean(L, true);
        return LINK_SUCCEEDED;
    }
    lua_CFunction function = handle ? (lua_CFunction)module_find_function(handle, symbol, &error) : NULL;
    if (!function) {
        lua_pushstring(L, error.text);
        return handle ? LINK_NO_FUNCTION : LINK_NO_LIBRARY;
    }
    lua_pushcfunction(L, function);
    return LINK_SUCCEEDED;
}

static LinkResult link_opener_named(lua_State *L, const char *path, const char *name, size_t length) {
    luaL_Buffer symbol;
    buffer_start(L, &symbol);
    luaL_addstring(&symbol, "luaopen_");
    for (size_t at = 0; at < length; at++) luaL_addchar(&symbol, name[at] == '.' ? '_' : name[at]);
    result_buffer(&symbol);
    return link_function(L, path, lua_tostring(L, -1));
}

// For "a.b-v2" this tries luaopen_a_b, and then luaopen_v2, since versions once came before the hyphen.
static LinkResult link_opener(lua_State *L, const char *path, const char *module) {
    size_t length = strcspn(module, LUA_IGMARK);
    LinkResult result = link_opener_named(L, path, module, length);
    if (result != LINK_NO_FUNCTION || module[length] == '\0') return result;
    return link_opener_named(L, path, module + length + 1, strlen(module + length + 1));
}

static int package_loadlib(lua_State *L) {
    const char *path = argument_text(L, 1).bytes;
    LinkResult result = link_function(L, path, argument_text(L, 2).bytes);
    if (result == LINK_SUCCEEDED) return 1;
    result_nil(L);
    lua_insert(L, -2);
    return 2 + result_string(L, result == LINK_NO_LIBRARY ? "open" : "init");
}

// ---- Searching ----

static bool can_read(const char *path) {
    FILE *file = fopen(path, "r" MODE_NOT_INHERITED);
    if (file) fclose(file);
    return file != NULL;
}

// Leaves on top the first readable file that `templates` gives for `stem`, and returns it. If there is none, leaves a
// list of those tried and returns NULL.
static const char *search_templates(lua_State *L, const char *stem, const char *templates) {
    const char *candidates = luaL_gsub(L, templates, LUA_PATH_MARK, stem);
    for (const char *rest = candidates; *rest;) {
        size_t length = strcspn(rest, LUA_PATH_SEP);
        const char *path = lua_pushlstring(L, rest, length);
        if (can_read(path)) return path;
        lua_pop(L, 1);
        rest += length + (rest[length] != '\0');
    }
    lua_pushfstring(L, "no file '%s'", luaL_gsub(L, candidates, LUA_PATH_SEP, "'\n\tno file '"));
    return NULL;
}

static int package_searchpath(lua_State *L) {
    // Of several bad arguments, lua5.4 names the last.
    const char *replacement = luaL_optstring(L, 4, LUA_DIRSEP), *separator = luaL_optstring(L, 3, ".");
    const char *templates = argument_text(L, 2).bytes, *name = argument_text(L, 1).bytes;
    if (search_templates(L, luaL_gsub(L, name, separator, replacement), templates)) return 1;
    result_nil(L);
    lua_insert(L, -2);
    return 2;
}

// Like search_templates, with those of package.path or package.cpath.
static const char *search_field(lua_State *L, const char *field, const char *module) {
    lua_getfield(L, PACKAGE_TABLE, field);
    const char *templates = lua_tostring(L, -1);
    if (!templates) library_fail(L, "'package.%s' must be a string", field);
    return search_templates(L, luaL_gsub(L, module, ".", LUA_DIRSEP), templates);
}

// The loader for a file that was found, or the reason why it is unusable, is on top.
static int offer_loader(lua_State *L, bool is_usable, const char *module, const char *path) {
    if (!is_usable)
        library_fail(L, "error loading module '%s' from file '%s':\n\t%s", module, path, lua_tostring(L, -1));
    return 1 + result_string(L, path);
}

static int search_preload(lua_State *L) {
    const char *module = argument_text(L, 1).bytes;
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    if (lua_getfield(L, -1, module) != LUA_TNIL) return 1 + result_string(L, ":preload:");
    lua_pushfstring(L, "no field package.preload['%s']", module);
    return 1;
}

static int search_script(lua_State *L) {
    const char *module = argument_text(L, 1).bytes, *path = search_field(L, "path", module);
    return path ? offer_loader(L, luaL_loadfile(L, path) == LUA_OK, module, path) : 1;
}

static int search_library(lua_State *L) {
    const char *module = argument_text(L, 1).bytes, *path = search_field(L, "cpath", module);
    return path ? offer_loader(L, link_opener(L, path, module) == LINK_SUCCEEDED, module, path) : 1;
}

// Looks for "a.b.c" in the library of "a".
static int search_parent_library(lua_State *L) {
    const char *module = argument_text(L, 1).bytes;
    size_t parent_length = strcspn(module, ".");
    if (module[parent_length] == '\0') return 0;
    const char *path = search_field(L, "cpath", lua_pushlstring(L, module, parent_length));
    if (!path) return 1;
    LinkResult result = link_opener(L, path, module);
    if (result != LINK_NO_FUNCTION) return offer_loader(L, result == LINK_SUCCEEDED, module, path);
    lua_pushfstring(L, "no module '%s' in file '%s'", module, path);
    return 1;
}

// ---- require ----

enum { MODULE_NAME = 1, LOADED, SEARCHERS, COMPLAINTS, LOADER, LOADER_DATA }; // its stack

// Fills the stack up to LOADER_DATA, or raises.
static void ask_searchers(lua_State *L, const char *module) {
    if (lua_getfield(L, PACKAGE_TABLE, "searchers") != LUA_TTABLE)
        library_fail(L, "'package.searchers' must be a table");
    lua_pushliteral(L, "");
    for (lua_Integer position = 1; lua_rawgeti(L, SEARCHERS, position) != LUA_TNIL; position++) {
        lua_pushstring(L, module);
        lua_call(L, 1, 2);
        if (lua_isfunction(L, LOADER)) return;
        if (lua_isstring(L, LOADER)) {
            lua_settop(L, LOADER);
            lua_pushliteral(L, "\n\t");
            lua_insert(L, LOADER);
            lua_concat(L, 3);
        }
        lua_settop(L, COMPLAINTS);
    }
    library_fail(L, "module '%s' not found:%s", module, lua_tostring(L, COMPLAINTS));
}

bool package_is_searcher(lua_CFunction function) {
    return function == search_preload || function == search_script || function == search_library ||
           function == search_parent_library;
}

int package_require(lua_State *L) {
    const char *module = argument_text(L, MODULE_NAME).bytes;
    lua_settop(L, MODULE_NAME);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, LOADED, module);
    if (lua_toboolean(L, -1)) {
        VM_NOTIFY(L->vm, on_require, L, module, false);
        return 1;
    }

    lua_settop(L, LOADED);
    ask_searchers(L, module);
    lua_pushvalue(L, LOADER);
    lua_pushvalue(L, MODULE_NAME);
    lua_pushvalue(L, LOADER_DATA);
    lua_call(L, 2, 1);
    if (!lua_isnil(L, -1)) lua_setfield(L, LOADED, module);
    // A module that returns nothing may have stored itself.
    if (lua_getfield(L, LOADED, module) == LUA_TNIL) {
        result_boolean(L, true);
        lua_setfield(L, LOADED, module);
        result_boolean(L, true);
    }
    VM_NOTIFY(L->vm, on_module_loaded, L, module);
    VM_NOTIFY(L->vm, on_require, L, module, true);
    lua_pushvalue(L, LOADER_DATA);
    return 2;
}

// ---- The library ----

static const char *read_variable(lua_State *L, const char *versioned_name, const char *plain_name) {
    lua_getfield(L, LUA_REGISTRYINDEX, "LUA_NOENV"); // set by the -E flag
    bool is_ignored = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (is_ignored) return NULL;
    const char *value = getenv(versioned_name);
    return value ? value : getenv(plain_name);
}

// The first ";;" in `chosen` stands for the default path.
static void push_templates(lua_State *L, const char *chosen, const char *fallback) {
    const char *gap = chosen ? strstr(chosen, LUA_PATH_SEP LUA_PATH_SEP) : NULL;
    if (!gap) {
        lua_pushstring(L, chosen ? chosen : fallback);
        return;
    }
    lua_pushlstring(L, chosen, gap == chosen ? 0 : (size_t)(gap - chosen) + 1);
    lua_pushstring(L, fallback);
    lua_pushstring(L, gap[2] ? gap + 1 : "");
    lua_concat(L, 3);
}

static void push_search_path(lua_State *L, const char *chosen, const char *fallback) {
    push_templates(L, chosen, fallback);
    char folder[PROGRAM_FOLDER_CAPACITY];
    if (!module_find_program_folder(folder)) return;
    luaL_gsub(L, lua_tostring(L, -1), LUA_EXEC_DIR, folder);
    lua_remove(L, -2);
}

static const luaL_Reg functions[] = {
    {"loadlib", package_loadlib},
    {"searchpath", package_searchpath},
    {"config", NULL},
    {"cpath", NULL},
    {"loaded", NULL},
    {"path", NULL},
    {"preload", NULL},
    {"searchers", NULL},
    {NULL, NULL},
};

const StandardNames package_names = {"package.", .functions = functions};

int luaopen_package(lua_State *L) {
    static const lua_CFunction searchers[] = {search_preload, search_script, search_library, search_parent_library};
    static const luaL_Reg library_metamethods[] = {{"__gc", close_libraries}, {NULL, NULL}};
    enum { SEARCHER_COUNT = sizeof searchers / sizeof searchers[0] };

    luaL_getsubtable(L, LUA_REGISTRYINDEX, LIBRARY_TABLE);
    luaL_newlib(L, library_metamethods);
    lua_setmetatable(L, -2);
    lua_pop(L, 1);

    library_create_plain(L, functions);
    int package = lua_gettop(L);
    lua_pushliteral(L, LUA_DIRSEP "\n" LUA_PATH_SEP "\n" LUA_PATH_MARK "\n" LUA_EXEC_DIR "\n" LUA_IGMARK "\n");
    lua_setfield(L, package, "config");
    push_search_path(L, read_variable(L, "LUA_PATH" LUA_VERSUFFIX, "LUA_PATH"), LUA_PATH_DEFAULT);
    lua_setfield(L, package, "path");
    push_search_path(L, read_variable(L, "LUA_CPATH" LUA_VERSUFFIX, "LUA_CPATH"), LUA_CPATH_DEFAULT);
    lua_setfield(L, package, "cpath");
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_setfield(L, package, "loaded");
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_setfield(L, package, "preload");

    lua_createtable(L, SEARCHER_COUNT, 0);
    for (int index = 0; index < SEARCHER_COUNT; index++) {
        lua_pushvalue(L, package);
        lua_pushcclosure(L, searchers[index], 1);
        lua_rawseti(L, -2, index + 1);
    }
    lua_setfield(L, package, "searchers");

    lua_pushvalue(L, package);
    lua_pushcclosure(L, package_require, 1);
    lua_setglobal(L, "require");
    return 1;
}
