// The base library: the functions that are globals. Those that only inspect values are in base_values.c.
//
// Thread: the state's own. Those that call Lua code on a script's behalf have continuations, so that code may yield.
// The interpreter has its own form of each builtin with a kind; the ones here are for callers that it does not see.
#include "vm/execute/error.h"
#include "vm/stdlib/base_values.h"
#include "vm/stdlib/standard_names.h"

// ---- Selecting and iterating ----

// Whether the selector asks for the count.
ALWAYS_INLINE bool is_count_selector(const Value *selector) {
    return value_is_string(selector) && selector->as.string->bytes[0] == '#';
}

static int base_select(lua_State *L) {
    lua_Integer count = argument_count(L) - 1;
    if (is_count_selector(argument_value(L, 1))) return result_integer(L, count);
    lua_Integer index = argument_integer(L, 1);
    argument_require(L, index != 0 && index >= -count, 1, "index out of range");
    return (int)(index < 0 ? -index : index > count ? 0 : count - index + 1);
}

static int base_next(lua_State *L) {
    const Table *table = argument_table(L, 1);
    int64_t position = argument_is_absent(L, 2) ? 0 : table_position_after(L->vm, table, &L->base[1]);
    if (position == NO_POSITION) error_raise(L, "invalid key to 'next'");
    if (table_next(L->vm, table, (uint32_t)position, L->top) == 0) return result_nil(L);
    L->top += 2;
    return 2;
}

// next(table), as a test for emptiness
static bool next_leaf(lua_State *L, Value *slot, uint32_t count) {
    if (count != 1 || slot[1].tag != TAG_TABLE) return false;
    if (table_next(L->vm, slot[1].as.table, 0, slot) == 0) value_set_nil(slot);
    return true;
}

int base_ipairs_step(lua_State *L) {
    lua_Integer index = integer_add(argument_integer(L, 2), 1);
    result_integer(L, index);
    return lua_geti(L, 1, index) == LUA_TNIL ? 1 : 2;
}

// A builtin is identified by its description, so `next` and what `pairs` returns must share this one.
static const LibraryFunction next_function[] = {
    {"next", {.function = base_next, .leaf = next_leaf, .leaf_is_partial = true, .kind = BUILTIN_NEXT}},
    {0},
};

static const Builtin ipairs_step = {.function = base_ipairs_step, .kind = BUILTIN_IPAIRS_STEP};

// A continuation that returns the top `count` values.
static int return_top(lua_State *L, int status, lua_KContext count) {
    (void)L;
    (void)status;
    return (int)count;
}

static int base_pairs(lua_State *L) {
    const Value *subject = argument_any(L, 1), *custom = value_find_metamethod(L->vm, subject, META_PAIRS);
    if (custom) {
        result_value(L, custom);
        result_value(L, subject);
        lua_callk(L, 1, 3, 3, return_top);
        return 3;
    }
    value_set_builtin(L->top++, &next_function[0].builtin);
    result_value(L, subject);
    return 2 + result_nil(L);
}

static int base_ipairs(lua_State *L) {
    const Value *subject = argument_any(L, 1);
    value_set_builtin(L->top++, &ipairs_step);
    result_value(L, subject);
    return 2 + result_integer(L, 0);
}

// ---- Errors ----

// Raises argument 1, with the position of the caller at `level` in front if it is a string.
static int raise_at_level(lua_State *L, int level) {
    if (level > 0 && lua_type(L, 1) == LUA_TSTRING) {
        luaL_where(L, level);
        lua_pushvalue(L, 1);
        lua_concat(L, 2);
    } else {
        lua_settop(L, 1);
    }
    return lua_error(L);
}

static int base_error(lua_State *L) {
    return raise_at_level(L, (int)argument_integer_or(L, 2, 1));
}

static int base_assert(lua_State *L) {
    if (argument_truth(L, 1)) return argument_count(L);
    luaL_checkany(L, 1);
    if (lua_isnone(L, 2)) library_fail(L, "assertion failed!");
    lua_remove(L, 1);
    return raise_at_level(L, 1);
}

static bool assert_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count == 0 || value_is_false(&slot[1])) return false;
    value_copy(slot, &slot[1]);
    return true;
}

// The slot at `flag` holds true, and the results or the error are above it.
static int finish_protected_call(lua_State *L, int status, lua_KContext flag) {
    if (status != LUA_OK && status != LUA_YIELD) {
        lua_pushboolean(L, false);
        lua_replace(L, (int)flag);
    }
    return lua_gettop(L) - (int)flag + 1;
}

static int base_pcall(lua_State *L) {
    luaL_checkany(L, 1);
    int argument_count = lua_gettop(L) - 1;
    lua_pushboolean(L, true);
    lua_insert(L, 1);
    return finish_protected_call(L, lua_pcallk(L, argument_count, LUA_MULTRET, 0, 1, finish_protected_call), 1);
}

static int base_xpcall(lua_State *L) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    int argument_count = lua_gettop(L) - 2;
    // From (function, handler, ...) to (handler, true, function, ...).
    lua_pushvalue(L, 2);
    lua_insert(L, 1);
    lua_copy(L, 2, 3);
    lua_pushboolean(L, true);
    lua_replace(L, 2);
    return finish_protected_call(L, lua_pcallk(L, argument_count, LUA_MULTRET, 1, 2, finish_protected_call), 2);
}

// ---- Loading ----

enum { LOAD_SOURCE = 1, LOAD_ENVIRONMENT = 4, LOAD_PIECE = 5 };

// The function or the message is on top. `environment` is the stack index of a first upvalue to give it, or 0.
static int finish_load(lua_State *L, int status, int environment) {
    int loaded = lua_gettop(L);
    if (status != LUA_OK) {
        result_nil(L);
        lua_pushvalue(L, loaded);
        return 2;
    }
    if (environment) {
        lua_pushvalue(L, environment);
        lua_setupvalue(L, loaded, 1);
        lua_settop(L, loaded);
    }
    return 1;
}

static const char *read_from_function(lua_State *L, void *user_data, size_t *size) {
    (void)user_data;
    luaL_checkstack(L, 2, "too many nested functions");
    lua_pushvalue(L, LOAD_SOURCE);
    lua_call(L, 0, 1);
    lua_replace(L, LOAD_PIECE); // which keeps it alive while it is read
    const char *piece = lua_tolstring(L, LOAD_PIECE, size);
    if (!piece && !lua_isnil(L, LOAD_PIECE)) library_fail(L, "reader function must return a string");
    return piece;
}

static int base_load(lua_State *L) {
    int environment = lua_isnone(L, LOAD_ENVIRONMENT) ? 0 : LOAD_ENVIRONMENT;
    size_t length = 0;
    const char *source = lua_tolstring(L, LOAD_SOURCE, &length);
    const char *mode = luaL_optstring(L, 3, "bt");
    const char *name = luaL_optstring(L, 2, source ? source : "=(load)");
    if (source) return finish_load(L, luaL_loadbufferx(L, source, length, name, mode), environment);

    luaL_checktype(L, LOAD_SOURCE, LUA_TFUNCTION);
    lua_settop(L, LOAD_PIECE);
    return finish_load(L, lua_load(L, read_from_function, NULL, name, mode), environment);
}

static int base_loadfile(lua_State *L) {
    int environment = lua_isnone(L, 3) ? 0 : 3;
    const char *path = luaL_optstring(L, 1, NULL);
    const char *mode = luaL_optstring(L, 2, NULL);
    return finish_load(L, luaL_loadfilex(L, path, mode), environment);
}

// A continuation that returns everything above stack index `floor`.
static int return_above(lua_State *L, int status, lua_KContext floor) {
    (void)status;
    return lua_gettop(L) - (int)floor;
}

static int base_dofile(lua_State *L) {
    int floor = lua_gettop(L);
    if (luaL_loadfile(L, luaL_optstring(L, 1, NULL)) != LUA_OK) return lua_error(L);
    lua_callk(L, 0, LUA_MULTRET, floor, return_above);
    return return_above(L, LUA_OK, floor);
}

// ---- Output and the collector ----

static int base_print(lua_State *L) {
    int count = lua_gettop(L);
    for (int argument = 1; argument <= count; argument++) {
        const Value *value = argument_value(L, argument);
        if (!value_is_string(value) || value_find_metamethod(L->vm, value, META_TO_STRING)) {
            luaL_tolstring(L, argument, NULL);
            value = L->top - 1;
        }
        if (argument > 1) {
            putc('\t', stdout);
            VM_NOTIFY(L->vm, on_print, L, "\t", 1, false);
        }
        fwrite(value->as.string->bytes, 1, value->as.string->length, stdout);
        VM_NOTIFY(L->vm, on_print, L, value->as.string->bytes, value->as.string->length, false);
        L->top = L->base + count;
    }
    // Flushing keeps the line in order with stderr and with what child processes write.
    putc('\n', stdout);
    fflush(stdout);
    VM_NOTIFY(L->vm, on_print, L, "", 0, true);
    return 0;
}

static int base_warn(lua_State *L) {
    int count = lua_gettop(L);
    // All are checked first, so that an error cannot leave a warning half written.
    for (int argument = 1; argument == 1 || argument <= count; argument++) argument_text(L, argument);
    for (int argument = 1; argument <= count; argument++) lua_warning(L, lua_tostring(L, argument), argument < count);
    return 0;
}

static int base_collectgarbage(lua_State *L) {
    static const char *const names[] = {"collect",  "count",      "step",         "isrunning",   "stop", "restart",
                                        "setpause", "setstepmul", "generational", "incremental", NULL};
    static const struct {
        int request, parameter_count;
    } options[] = {{LUA_GCCOLLECT, 0}, {LUA_GCCOUNT, 0},   {LUA_GCSTEP, 1},     {LUA_GCISRUNNING, 0},
                   {LUA_GCSTOP, 0},    {LUA_GCRESTART, 0}, {LUA_GCSETPAUSE, 1}, {LUA_GCSETSTEPMUL, 1},
                   {LUA_GCGEN, 2},     {LUA_GCINC, 3}};
    int option = luaL_checkoption(L, 1, "collect", names);
    int parameters[3] = {0};
    for (int index = 0; index < options[option].parameter_count; index++) {
        parameters[index] = (int)argument_integer_or(L, 2 + index, 0);
    }
    int answer = lua_gc(L, options[option].request, parameters[0], parameters[1], parameters[2]);
    if (answer == -1) return result_nil(L); // called from a finalizer

    switch (options[option].request) {
    case LUA_GCCOUNT: return result_float(L, answer + lua_gc(L, LUA_GCCOUNTB) / 1024.0);
    case LUA_GCSTEP:
    case LUA_GCISRUNNING: return result_boolean(L, answer);
    case LUA_GCGEN:
    case LUA_GCINC: return result_string(L, answer == LUA_GCGEN ? "generational" : "incremental");
    default: return result_integer(L, answer);
    }
}

static const LibraryFunction functions[] = {
    {"assert", {.function = base_assert, .leaf = assert_leaf, .leaf_is_partial = true, .kind = BUILTIN_ASSERT}},
    {"collectgarbage", {.function = base_collectgarbage}},
    {"dofile", {.function = base_dofile}},
    {"error", {.function = base_error}},
    {"ipairs", {.function = base_ipairs, .kind = BUILTIN_IPAIRS, .iterator = &ipairs_step}},
    {"load", {.function = base_load}},
    {"loadfile", {.function = base_loadfile}},
    {"pairs", {.function = base_pairs, .kind = BUILTIN_PAIRS, .iterator = &next_function[0].builtin}},
    {"pcall", {.function = base_pcall, .kind = BUILTIN_PCALL}},
    {"print", {.function = base_print}},
    {"select", {.function = base_select, .kind = BUILTIN_SELECT}},
    {"warn", {.function = base_warn}},
    {"xpcall", {.function = base_xpcall, .kind = BUILTIN_XPCALL}},
    {0},
};

const StandardNames base_names = {"", .builtins = functions};
const StandardNames base_next_names = {"", .builtins = next_function};

int luaopen_base(lua_State *L) {
    lua_pushglobaltable(L);
    library_register(L, functions);
    library_register(L, next_function);
    builtin_register(L->vm, &ipairs_step);
    library_register(L, base_value_functions);
    lua_pushliteral(L, LUA_VERSION);
    lua_setfield(L, -2, "_VERSION");
    lua_pushglobaltable(L);
    lua_setfield(L, -2, LUA_GNAME);
    return 1;
}
