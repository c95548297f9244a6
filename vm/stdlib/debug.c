// The debug library.
//
// Thread: the state's own.
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"

// The registry's table from threads to their Lua hooks. Tools know it by this name.
#define HOOK_TABLE "_HOOKKEY"

// Letter N of a hook's mask stands for bit N.
static const char mask_letters[] = "crl";

// Many functions here take a thread before their other arguments, or else mean the running one.
typedef struct {
    lua_State *thread;
    int first; // the first of the other arguments
} Target;

static Target read_target(lua_State *L) {
    lua_State *thread = lua_tothread(L, 1);
    return thread ? (Target){thread, 2} : (Target){L, 1};
}

static void reserve_slots(lua_State *L, Target target, int count) {
    if (!lua_checkstack(target.thread, count)) library_fail(L, "stack overflow");
}

static void push_thread(lua_State *L, Target target) {
    if (target.thread == L) {
        lua_pushthread(L);
    } else {
        lua_pushvalue(L, 1);
    }
}

static int argument_int(lua_State *L, int argument) {
    return (int)argument_integer(L, argument);
}

// ---- Frames ----

static void store_integer(lua_State *L, const char *key, lua_Integer integer) {
    lua_pushinteger(L, integer);
    lua_setfield(L, -2, key);
}

static void store_boolean(lua_State *L, const char *key, bool truth) {
    lua_pushboolean(L, truth);
    lua_setfield(L, -2, key);
}

static void store_string(lua_State *L, const char *key, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

// Adds what one option found to the table on top. `function` and `lines` index the values that lua_getinfo pushed.
static void store_option(lua_State *L, char option, const lua_Debug *info, int function, int lines) {
    switch (option) {
    case 'S':
        lua_pushlstring(L, info->source, info->srclen);
        lua_setfield(L, -2, "source");
        store_string(L, "short_src", info->short_src);
        store_string(L, "what", info->what);
        store_integer(L, "linedefined", info->linedefined);
        store_integer(L, "lastlinedefined", info->lastlinedefined);
        break;
    case 'n':
        store_string(L, "name", info->name);
        store_string(L, "namewhat", info->namewhat);
        break;
    case 'u':
        store_integer(L, "nups", info->nups);
        store_integer(L, "nparams", info->nparams);
        store_boolean(L, "isvararg", info->isvararg);
        break;
    case 'r':
        store_integer(L, "ftransfer", info->ftransfer);
        store_integer(L, "ntransfer", info->ntransfer);
        break;
    case 'l': store_integer(L, "currentline", info->currentline); break;
    case 't': store_boolean(L, "istailcall", info->istailcall); break;
    default:
        lua_pushvalue(L, option == 'f' ? function : lines);
        lua_setfield(L, -2, option == 'f' ? "func" : "activelines");
        break;
    }
}

static int debug_getinfo(lua_State *L) {
    Target target = read_target(L);
    const char *options = luaL_optstring(L, target.first + 1, "Slnutrf");
    argument_require(L, options[0] != '>', target.first + 1, "invalid option '>'");

    lua_Debug info;
    const char *request = options;
    lua_State *holder = target.thread;
    if (lua_isfunction(L, target.first)) {
        request = lua_pushfstring(L, ">%s", options);
        holder = L;
        lua_pushvalue(L, target.first);
    } else if (!lua_getstack(holder, argument_int(L, target.first), &info)) {
        return result_nil(L);
    }
    argument_require(L, options[strspn(options, "SlnutrfL")] == '\0', target.first + 1, "invalid option");
    reserve_slots(L, target, 2);
    lua_getinfo(holder, request, &info);
    bool has_lines = strchr(options, 'L') != NULL;
    lua_xmove(holder, L, has_lines + (strchr(options, 'f') != NULL));

    int last = lua_gettop(L);
    lua_newtable(L);
    for (; *options; options++) store_option(L, *options, &info, last - has_lines, last);
    return 1;
}

static void find_frame(lua_State *L, Target target, int level, lua_Debug *frame) {
    argument_require(L, lua_getstack(target.thread, level, frame), target.first, "level out of range");
}

static int debug_getlocal(lua_State *L) {
    Target target = read_target(L);
    int position = argument_int(L, target.first + 1);
    if (lua_isfunction(L, target.first)) {
        lua_pushvalue(L, target.first);
        return result_string(L, lua_getlocal(L, NULL, position));
    }
    lua_Debug frame;
    find_frame(L, target, argument_int(L, target.first), &frame);
    reserve_slots(L, target, 1);
    const char *name = lua_getlocal(target.thread, &frame, position);
    if (!name) return result_nil(L);
    lua_xmove(target.thread, L, 1);
    lua_pushstring(L, name);
    lua_insert(L, -2);
    return 2;
}

static int debug_setlocal(lua_State *L) {
    Target target = read_target(L);
    int level = argument_int(L, target.first), position = argument_int(L, target.first + 1), value = target.first + 2;
    lua_Debug frame;
    find_frame(L, target, level, &frame);
    luaL_checkany(L, value);
    reserve_slots(L, target, 1);
    lua_settop(L, value);
    lua_xmove(L, target.thread, 1);
    const char *name = lua_setlocal(target.thread, &frame, position);
    if (!name) lua_pop(target.thread, 1);
    return result_string(L, name);
}

static int debug_traceback(lua_State *L) {
    Target target = read_target(L);
    const char *message = lua_tostring(L, target.first);
    if (message || lua_isnoneornil(L, target.first)) {
        int level = (int)argument_integer_or(L, target.first + 1, target.thread == L ? 1 : 0);
        luaL_traceback(L, target.thread, message, level);
    } else {
        lua_settop(L, target.first); // an error object passes through untouched
    }
    return 1;
}

// ---- Upvalues ----

static int argument_upvalue_position(lua_State *L, int function) {
    int position = argument_int(L, function + 1);
    luaL_checktype(L, function, LUA_TFUNCTION);
    return position;
}

static int debug_getupvalue(lua_State *L) {
    const char *name = lua_getupvalue(L, 1, argument_upvalue_position(L, 1));
    if (!name) return 0;
    lua_pushstring(L, name);
    lua_insert(L, -2);
    return 2;
}

static int debug_setupvalue(lua_State *L) {
    luaL_checkany(L, 3);
    const char *name = lua_setupvalue(L, 1, argument_upvalue_position(L, 1));
    return name ? result_string(L, name) : 0;
}

static int debug_upvalueid(lua_State *L) {
    void *identity = lua_upvalueid(L, 1, argument_upvalue_position(L, 1));
    if (!identity) return result_nil(L);
    lua_pushlightuserdata(L, identity);
    return 1;
}

static int argument_existing_upvalue(lua_State *L, int function) {
    int position = argument_upvalue_position(L, function);
    argument_require(L, lua_upvalueid(L, function, position) != NULL, function + 1, "invalid upvalue index");
    return position;
}

static int debug_upvaluejoin(lua_State *L) {
    int target_position = argument_existing_upvalue(L, 1), source_position = argument_existing_upvalue(L, 3);
    argument_require(L, !lua_iscfunction(L, 1), 1, "Lua function expected");
    argument_require(L, !lua_iscfunction(L, 3), 3, "Lua function expected");
    lua_upvaluejoin(L, 1, target_position, 3, source_position);
    return 0;
}

// ---- Hooks ----

// Pushes the table of hooks, and returns whether there is one yet.
static bool push_hook_table(lua_State *L) {
    return lua_getfield(L, LUA_REGISTRYINDEX, HOOK_TABLE) == LUA_TTABLE;
}

static void call_lua_hook(lua_State *L, lua_Debug *record) {
    static const char *const event_names[] = {[LUA_HOOKCALL] = "call",
                                              [LUA_HOOKRET] = "return",
                                              [LUA_HOOKLINE] = "line",
                                              [LUA_HOOKCOUNT] = "count",
                                              [LUA_HOOKTAILCALL] = "tail call"};
    if (!push_hook_table(L)) return;
    lua_pushthread(L);
    if (lua_rawget(L, -2) != LUA_TFUNCTION) return; // a new coroutine inherits this C hook, but not the Lua one
    lua_pushstring(L, event_names[record->event]);
    if (record->currentline < 0) {
        result_nil(L);
    } else {
        result_integer(L, record->currentline);
    }
    lua_call(L, 2, 0);
}

static int debug_sethook(lua_State *L) {
    Target target = read_target(L);
    bool has_hook = !lua_isnoneornil(L, target.first);
    int mask = 0, count = 0;
    if (has_hook) {
        const char *letters = argument_text(L, target.first + 1).bytes;
        luaL_checktype(L, target.first, LUA_TFUNCTION);
        count = (int)argument_integer_or(L, target.first + 2, 0);
        for (int bit = 0; mask_letters[bit]; bit++) mask |= strchr(letters, mask_letters[bit]) ? 1 << bit : 0;
        if (count > 0) mask |= LUA_MASKCOUNT;
    }
    lua_settop(L, target.first);
    if (!push_hook_table(L)) {
        lua_newtable(L);
        lua_createtable(L, 0, 1);
        store_string(L, "__mode", "k");
        lua_setmetatable(L, -2);
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, HOOK_TABLE);
    }
    push_thread(L, target);
    lua_pushvalue(L, target.first);
    lua_rawset(L, -3);
    lua_sethook(target.thread, has_hook ? call_lua_hook : NULL, mask, count);
    return 0;
}

static int debug_gethook(lua_State *L) {
    Target target = read_target(L);
    lua_Hook hook = lua_gethook(target.thread);
    if (!hook) return result_nil(L);
    if (hook != call_lua_hook) {
        lua_pushliteral(L, "external hook");
    } else if (push_hook_table(L)) {
        push_thread(L, target);
        lua_rawget(L, -2);
    }
    char letters[sizeof mask_letters];
    size_t length = 0;
    for (int bit = 0; mask_letters[bit]; bit++) {
        if (lua_gethookmask(target.thread) >> bit & 1) letters[length++] = mask_letters[bit];
    }
    result_bytes(L, letters, length);
    result_integer(L, lua_gethookcount(target.thread));
    return 3;
}

// ---- The rest ----

static int debug_getregistry(lua_State *L) {
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    return 1;
}

static int debug_getmetatable(lua_State *L) {
    luaL_checkany(L, 1);
    return lua_getmetatable(L, 1) ? 1 : result_nil(L);
}

static int debug_setmetatable(lua_State *L) {
    luaL_argexpected(L, lua_istable(L, 2) || lua_isnil(L, 2), 2, "nil or table");
    lua_settop(L, 2);
    lua_setmetatable(L, 1);
    return 1;
}

static int debug_getuservalue(lua_State *L) {
    int position = (int)argument_integer_or(L, 2, 1);
    if (lua_type(L, 1) != LUA_TUSERDATA) return result_nil(L);
    return lua_getiuservalue(L, 1, position) == LUA_TNONE ? 1 : 1 + result_boolean(L, true);
}

static int debug_setuservalue(lua_State *L) {
    int position = (int)argument_integer_or(L, 3, 1);
    luaL_checktype(L, 1, LUA_TUSERDATA);
    luaL_checkany(L, 2);
    lua_settop(L, 2);
    return lua_setiuservalue(L, 1, position) ? 1 : result_nil(L);
}

static int debug_setcstacklimit(lua_State *L) {
    return result_integer(L, lua_setcstacklimit(L, (unsigned)argument_integer(L, 1)));
}

// Pushes the next line of standard input, with its line break. Returns false at the end of the input.
static bool push_command(lua_State *L) {
    luaL_Buffer line;
    buffer_start(L, &line);
    int byte = 0;
    while (byte != '\n' && (byte = getchar()) != EOF) luaL_addchar(&line, (char)byte);
    result_buffer(&line);
    return lua_rawlen(L, -1) > 0;
}

static int debug_debug(lua_State *L) {
    for (;;) {
        lua_settop(L, 0);
        lua_writestringerror("%s", "lua_debug> ");
        if (!push_command(L)) return 0;
        Text command = argument_text(L, 1);
        if (strcmp(command.bytes, "cont\n") == 0) return 0;
        int status = luaL_loadbuffer(L, command.bytes, command.length, "=(debug command)");
        if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
        if (status != LUA_OK) lua_writestringerror("%s\n", luaL_tolstring(L, -1, NULL));
    }
}

static const luaL_Reg functions[] = {
    {"debug", debug_debug},           {"gethook", debug_gethook},           {"getinfo", debug_getinfo},
    {"getlocal", debug_getlocal},     {"getmetatable", debug_getmetatable}, {"getregistry", debug_getregistry},
    {"getupvalue", debug_getupvalue}, {"getuservalue", debug_getuservalue}, {"setcstacklimit", debug_setcstacklimit},
    {"sethook", debug_sethook},       {"setlocal", debug_setlocal},         {"setmetatable", debug_setmetatable},
    {"setupvalue", debug_setupvalue}, {"setuservalue", debug_setuservalue}, {"traceback", debug_traceback},
    {"upvalueid", debug_upvalueid},   {"upvaluejoin", debug_upvaluejoin},   {NULL, NULL},
};

const StandardNames debug_names = {"debug.", .functions = functions};

int luaopen_debug(lua_State *L) {
    library_create_plain(L, functions);
    return 1;
}
