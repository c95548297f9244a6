// The base library: the functions that are globals.
//
// Thread: the state's own. Those that call Lua code on a script's behalf have continuations, so that code may yield.
#include "vm/stdlib/library.h"

// ---- Values ----

static int base_type(lua_State *L) {
    luaL_checkany(L, 1);
    return result_string(L, luaL_typename(L, 1));
}

static int base_tostring(lua_State *L) {
    luaL_checkany(L, 1);
    luaL_tolstring(L, 1, NULL);
    return 1;
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

// 36 or more for what is not a digit in any base.
static lua_Integer digit_value(char byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    char lower = (char)(byte | ('a' - 'A'));
    return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : LUA_MAXINTEGER;
}

static bool parse_in_base(Text text, lua_Integer base, lua_Integer *out) {
    const char *at = text.bytes;
    while (is_space(*at)) at++;
    bool is_negative = *at == '-';
    if (*at == '-' || *at == '+') at++;
    if (digit_value(*at) >= base) return false;
    lua_Unsigned magnitude = 0;
    for (; digit_value(*at) < base; at++) magnitude = magnitude * (lua_Unsigned)base + (lua_Unsigned)digit_value(*at);
    while (is_space(*at)) at++;
    *out = (lua_Integer)(is_negative ? 0 - magnitude : magnitude);
    return at == text.bytes + text.length;
}

static int base_tonumber(lua_State *L) {
    if (!lua_isnoneornil(L, 2)) {
        lua_Integer base = argument_integer(L, 2), integer = 0;
        luaL_checktype(L, 1, LUA_TSTRING);
        argument_require(L, base >= 2 && base <= 36, 2, "base out of range");
        return parse_in_base(argument_text(L, 1), base, &integer) ? result_integer(L, integer) : result_nil(L);
    }
    luaL_checkany(L, 1);
    lua_settop(L, 1);
    if (lua_type(L, 1) == LUA_TNUMBER) return 1;
    if (lua_type(L, 1) != LUA_TSTRING) return result_nil(L);
    Text text = argument_text(L, 1);
    return lua_stringtonumber(L, text.bytes) == text.length + 1 ? 1 : result_nil(L);
}

static int base_select(lua_State *L) {
    lua_Integer count = lua_gettop(L) - 1;
    if (lua_type(L, 1) == LUA_TSTRING && lua_tostring(L, 1)[0] == '#') return result_integer(L, count);
    lua_Integer index = argument_integer(L, 1);
    argument_require(L, index != 0 && index >= -count, 1, "index out of range");
    return (int)(index < 0 ? -index : index > count ? 0 : count - index + 1);
}

// ---- Tables and metatables ----

static int base_getmetatable(lua_State *L) {
    luaL_checkany(L, 1);
    if (luaL_getmetafield(L, 1, "__metatable") != LUA_TNIL || lua_getmetatable(L, 1)) return 1;
    return result_nil(L);
}

static int base_setmetatable(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_argexpected(L, lua_istable(L, 2) || lua_isnil(L, 2), 2, "nil or table");
    if (luaL_getmetafield(L, 1, "__metatable") != LUA_TNIL) library_fail(L, "cannot change a protected metatable");
    lua_settop(L, 2);
    lua_setmetatable(L, 1);
    return 1;
}

// Makes sure that the first `count` arguments were given, and drops any others.
static void keep_arguments(lua_State *L, int count) {
    int given = lua_gettop(L);
    if (given < count) luaL_checkany(L, given + 1);
    lua_settop(L, count);
}

static int base_rawequal(lua_State *L) {
    keep_arguments(L, 2);
    return result_boolean(L, lua_rawequal(L, 1, 2));
}

static int base_rawlen(lua_State *L) {
    luaL_argexpected(L, lua_istable(L, 1) || lua_type(L, 1) == LUA_TSTRING, 1, "table or string");
    return result_integer(L, (lua_Integer)lua_rawlen(L, 1));
}

static int base_rawget(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    keep_arguments(L, 2);
    lua_rawget(L, 1);
    return 1;
}

static int base_rawset(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    keep_arguments(L, 3);
    lua_rawset(L, 1);
    return 1;
}

static int base_next(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    return lua_next(L, 1) ? 2 : result_nil(L);
}

// A continuation that returns the top `count` values.
static int return_top(lua_State *L, int status, lua_KContext count) {
    (void)L;
    (void)status;
    return (int)count;
}

static int base_pairs(lua_State *L) {
    luaL_checkany(L, 1);
    bool is_custom = luaL_getmetafield(L, 1, "__pairs") != LUA_TNIL;
    if (!is_custom) lua_pushcfunction(L, base_next);
    lua_pushvalue(L, 1);
    if (is_custom) {
        lua_callk(L, 1, 3, 3, return_top);
    } else {
        result_nil(L);
    }
    return 3;
}

static int base_ipairs_step(lua_State *L) {
    lua_Integer index = luaL_intop(+, argument_integer(L, 2), 1);
    result_integer(L, index);
    return lua_geti(L, 1, index) == LUA_TNIL ? 1 : 2;
}

static int base_ipairs(lua_State *L) {
    luaL_checkany(L, 1);
    lua_pushcfunction(L, base_ipairs_step);
    lua_pushvalue(L, 1);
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
    if (lua_toboolean(L, 1)) return lua_gettop(L);
    luaL_checkany(L, 1);
    if (lua_isnone(L, 2)) library_fail(L, "assertion failed!");
    lua_remove(L, 1);
    return raise_at_level(L, 1);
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
        size_t length = 0;
        const char *bytes = luaL_tolstring(L, argument, &length);
        if (argument > 1) putc('\t', stdout);
        fwrite(bytes, 1, length, stdout);
        lua_settop(L, count);
    }
    // Flushing keeps the line in order with stderr and with what child processes write.
    putc('\n', stdout);
    fflush(stdout);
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

static const luaL_Reg functions[] = {
    {"assert", base_assert},
    {"collectgarbage", base_collectgarbage},
    {"dofile", base_dofile},
    {"error", base_error},
    {"getmetatable", base_getmetatable},
    {"ipairs", base_ipairs},
    {"load", base_load},
    {"loadfile", base_loadfile},
    {"next", base_next},
    {"pairs", base_pairs},
    {"pcall", base_pcall},
    {"print", base_print},
    {"rawequal", base_rawequal},
    {"rawget", base_rawget},
    {"rawlen", base_rawlen},
    {"rawset", base_rawset},
    {"select", base_select},
    {"setmetatable", base_setmetatable},
    {"tonumber", base_tonumber},
    {"tostring", base_tostring},
    {"type", base_type},
    {"warn", base_warn},
    {"xpcall", base_xpcall},
    {NULL, NULL},
};

int luaopen_base(lua_State *L) {
    lua_pushglobaltable(L);
    luaL_setfuncs(L, functions, 0);
    lua_pushliteral(L, LUA_VERSION);
    lua_setfield(L, -2, "_VERSION");
    lua_pushglobaltable(L);
    lua_setfield(L, -2, LUA_GNAME);
    return 1;
}
