// The string library: its simple functions, and the metatable that gives strings methods and arithmetic.
//
// Thread: the state's own.
#include <ctype.h>

#include "vm/stdlib/string_library.h"

static int string_library_len(lua_State *L) {
    return result_integer(L, (lua_Integer)argument_text(L, 1).length);
}

static int string_library_sub(lua_State *L) {
    Text text = argument_text(L, 1);
    size_t start = position_to_start(argument_integer(L, 2), text.length);
    size_t end = position_to_end(argument_integer_or(L, 3, -1), text.length);
    return start < end ? result_bytes(L, text.bytes + start, end - start) : result_bytes(L, "", 0);
}

static int string_library_byte(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer first = argument_integer_or(L, 2, 1);
    size_t start = position_to_start(first, text.length);
    size_t end = position_to_end(argument_integer_or(L, 3, first), text.length);
    if (start >= end) return 0;
    if (end - start > INT_MAX) library_fail(L, "string slice too long");
    if (end - start > LUA_MINSTACK) luaL_checkstack(L, (int)(end - start), "string slice too long");
    for (size_t at = start; at < end; at++) result_integer(L, (uint8_t)text.bytes[at]);
    return (int)(end - start);
}

static int string_library_char(lua_State *L) {
    int count = lua_gettop(L);
    luaL_Buffer result;
    char *out = luaL_buffinitsize(L, &result, (size_t)count);
    for (int argument = 1; argument <= count; argument++) {
        lua_Integer code = argument_integer(L, argument);
        argument_require(L, code >= 0 && code <= UINT8_MAX, argument, "value out of range");
        *out++ = (char)code;
    }
    luaL_pushresultsize(&result, (size_t)count);
    return 1;
}

static int string_library_lower(lua_State *L) {
    Text text = argument_text(L, 1);
    luaL_Buffer result;
    char *out = luaL_buffinitsize(L, &result, text.length);
    for (size_t at = 0; at < text.length; at++) out[at] = (char)tolower((uint8_t)text.bytes[at]);
    luaL_pushresultsize(&result, text.length);
    return 1;
}

static int string_library_upper(lua_State *L) {
    Text text = argument_text(L, 1);
    luaL_Buffer result;
    char *out = luaL_buffinitsize(L, &result, text.length);
    for (size_t at = 0; at < text.length; at++) out[at] = (char)toupper((uint8_t)text.bytes[at]);
    luaL_pushresultsize(&result, text.length);
    return 1;
}

static int string_library_reverse(lua_State *L) {
    Text text = argument_text(L, 1);
    luaL_Buffer result;
    char *out = luaL_buffinitsize(L, &result, text.length);
    for (size_t at = 0; at < text.length; at++) out[text.length - 1 - at] = text.bytes[at];
    luaL_pushresultsize(&result, text.length);
    return 1;
}

static int string_library_rep(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer count = argument_integer(L, 2);
    Text separator = argument_text_or_empty(L, 3);
    size_t period = text.length + separator.length;
    if (count <= 0 || period == 0) return result_bytes(L, "", 0);
    if (count > (lua_Integer)(STRING_LIBRARY_MAX_RESULT / period)) library_fail(L, "resulting string too large");

    size_t length = period * (size_t)count - separator.length;
    luaL_Buffer result;
    char *out = luaL_buffinitsize(L, &result, length);
    if (period == 1) {
        memset(out, text.length ? text.bytes[0] : separator.bytes[0], length);
    } else {
        bytes_copy(out, text.bytes, text.length);
        if (count > 1) bytes_copy(out + text.length, separator.bytes, separator.length);
        for (size_t done = period; done < length; done *= 2) {
            bytes_copy(out + done, out, done < length - done ? done : length - done);
        }
    }
    luaL_pushresultsize(&result, length);
    return 1;
}

// The buffer's slot has to be above the function, which lua_dump wants on top when it starts.
static int collect_dump(lua_State *L, const void *bytes, size_t size, void *user_data) {
    luaL_Buffer *dump = user_data;
    if (!dump->L) luaL_buffinit(L, dump);
    luaL_addlstring(dump, bytes, size);
    return 0;
}

static int string_library_dump(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    bool strip = lua_toboolean(L, 2);
    lua_settop(L, 1);
    luaL_Buffer dump;
    dump.L = NULL;
    if (lua_dump(L, collect_dump, &dump, strip) != 0 || !dump.L) library_fail(L, "unable to dump given function");
    return result_buffer(&dump);
}

// Pushes the operand if it is a number, or else the number that it spells, if any.
static bool push_operand(lua_State *L, int operand) {
    int type = lua_type(L, operand);
    if (type == LUA_TNUMBER) lua_pushvalue(L, operand);
    if (type != LUA_TSTRING) return type == LUA_TNUMBER;
    Text text = argument_text(L, operand);
    return lua_stringtonumber(L, text.bytes) == text.length + 1;
}

static int coerce_and_apply(lua_State *L, int operation, const char *event) {
    if (lua_gettop(L) == 1) lua_pushvalue(L, 1); // as the VM passes the operand of a unary operator
    lua_settop(L, 2);
    if (push_operand(L, 1) && push_operand(L, 2)) {
        lua_arith(L, operation);
        return 1;
    }
    // The VM asked the left operand first, so the right one may still have an answer.
    if (lua_type(L, 2) == LUA_TSTRING || luaL_getmetafield(L, 2, event) == LUA_TNIL) {
        library_fail(L, "attempt to %s a '%s' with a '%s'", event + strlen("__"), luaL_typename(L, 1),
                     luaL_typename(L, 2));
    }
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_call(L, 2, 1);
    return 1;
}

#define ARITHMETIC_EVENTS(X) \
    X(add, LUA_OPADD)        \
    X(sub, LUA_OPSUB)        \
    X(mul, LUA_OPMUL)        \
    X(div, LUA_OPDIV)        \
    X(idiv, LUA_OPIDIV)      \
    X(mod, LUA_OPMOD)        \
    X(pow, LUA_OPPOW)        \
    X(unm, LUA_OPUNM)

#define AS_METAMETHOD(name, operation)                     \
    static int string_metamethod_##name(lua_State *L) {    \
        return coerce_and_apply(L, operation, "__" #name); \
    }
ARITHMETIC_EVENTS(AS_METAMETHOD)

#define AS_ENTRY(name, operation) {"__" #name, string_metamethod_##name},
static const luaL_Reg metamethods[] = {{"__index", NULL}, ARITHMETIC_EVENTS(AS_ENTRY){NULL, NULL}};

static const luaL_Reg functions[] = {
    {"byte", string_library_byte},     {"char", string_library_char},       {"dump", string_library_dump},
    {"find", string_library_find},     {"format", string_library_format},   {"gmatch", string_library_gmatch},
    {"gsub", string_library_gsub},     {"len", string_library_len},         {"lower", string_library_lower},
    {"match", string_library_match},   {"pack", string_library_pack},       {"packsize", string_library_packsize},
    {"rep", string_library_rep},       {"reverse", string_library_reverse}, {"sub", string_library_sub},
    {"unpack", string_library_unpack}, {"upper", string_library_upper},     {NULL, NULL},
};

int luaopen_string(lua_State *L) {
    luaL_newlib(L, functions);
    lua_pushliteral(L, ""); // any string will do: they share one metatable
    luaL_newlib(L, metamethods);
    lua_pushvalue(L, -3);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
    return 1;
}
