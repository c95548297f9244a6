// The string library: its simple functions, and the metatable that gives strings methods and arithmetic.
//
// Thread: the state's own.
#include <ctype.h>

#include "vm/stdlib/standard_names.h"
#include "vm/stdlib/string_library.h"
#include "vm/text/number.h"

static int string_library_len(lua_State *L) {
    return result_integer(L, (lua_Integer)argument_text(L, 1).length);
}

static bool len_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count < 1 || !value_is_string(&slot[1])) return false;
    value_set_integer(slot, (int64_t)slot[1].as.string->length);
    return true;
}

static int string_library_sub(lua_State *L) {
    Text text = argument_text(L, 1);
    size_t start = position_to_start(argument_integer(L, 2), text.length);
    size_t end = position_to_end(argument_integer_or(L, 3, -1), text.length);
    return start < end ? result_bytes(L, text.bytes + start, end - start) : result_bytes(L, "", 0);
}

// The byte at a position that counts from either end, or -1 if there is none.
ALWAYS_INLINE int byte_at(const String *string, int64_t position) {
    uint64_t offset = LIKELY(position > 0) ? (uint64_t)position - 1 : string->length + (uint64_t)position;
    return offset < string->length ? (uint8_t)string->bytes[offset] : -1;
}

ALWAYS_INLINE bool set_byte_string(const lua_State *L, Value *slot, int64_t byte) {
    String *string = byte >= 0 && byte <= UINT8_MAX ? L->vm->byte_strings[byte] : NULL;
    if (!string) return false;
    slot->as.string = string;
    slot->tag = TAG_SHORT_STRING;
    return true;
}

// text:sub(i, i)
static bool sub_leaf(lua_State *L, Value *slot, uint32_t count) {
    return count == 3 && slot[2].as.integer == slot[3].as.integer && slot[2].tag == TAG_INTEGER &&
           slot[3].tag == TAG_INTEGER && value_is_string(&slot[1]) &&
           set_byte_string(L, slot, byte_at(slot[1].as.string, slot[2].as.integer));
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

// text:byte(), text:byte(i) and text:byte(i, i)
static bool byte_leaf(lua_State *L, Value *slot, uint32_t count) {
    (void)L;
    if (count < 1 || !value_is_string(&slot[1]) || (count >= 2 && slot[2].tag != TAG_INTEGER)) return false;
    if (count > 2 && (slot[3].tag != TAG_INTEGER || slot[3].as.integer != slot[2].as.integer)) return false;
    int byte = byte_at(slot[1].as.string, count >= 2 ? slot[2].as.integer : 1);
    if (byte < 0) return false;
    value_set_integer(slot, byte);
    return true;
}

static int string_library_char(lua_State *L) {
    int count = argument_count(L);
    Draft result;
    char *out = draft_start(L, &result, (size_t)count);
    for (int argument = 1; argument <= count; argument++) {
        lua_Integer code = argument_integer(L, argument);
        argument_require(L, code >= 0 && code <= UINT8_MAX, argument, "value out of range");
        *out++ = (char)code;
    }
    return result_draft(L, &result);
}

static bool char_leaf(lua_State *L, Value *slot, uint32_t count) {
    return count == 1 && slot[1].tag == TAG_INTEGER && set_byte_string(L, slot, slot[1].as.integer);
}

// Flips the case of the 26 letters from `first`, among eight ASCII bytes.
ALWAYS_INLINE uint64_t flip_letters(uint64_t bytes, char first) {
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t is_from_first = bytes + each * (uint8_t)(0x80 - first), is_past_last = is_from_first - each * 26;
    return bytes ^ (is_from_first & ~is_past_last & each * 0x80) >> 2;
}

ALWAYS_INLINE int result_in_case(lua_State *L, bool is_upper) {
    Text text = argument_text(L, 1);
    Draft result;
    char *out = draft_start(L, &result, text.length);
    size_t at = 0;
    // Turkish and its relatives are the locales that map ASCII letters in a way of their own.
    if (text.length >= 8 && (is_upper ? toupper('i') == 'I' : tolower('I') == 'i')) {
        for (uint64_t bytes; at + 8 <= text.length; at += 8) {
            memcpy(&bytes, text.bytes + at, 8);
            if (bytes & UINT64_C(0x8080808080808080)) break;
            bytes = flip_letters(bytes, is_upper ? 'a' : 'A');
            memcpy(out + at, &bytes, 8);
        }
    }
    for (; at < text.length; at++) {
        uint8_t byte = (uint8_t)text.bytes[at];
        out[at] = (char)(is_upper ? toupper(byte) : tolower(byte));
    }
    return result_draft(L, &result);
}

static int string_library_lower(lua_State *L) {
    return result_in_case(L, false);
}

static int string_library_upper(lua_State *L) {
    return result_in_case(L, true);
}

static int string_library_reverse(lua_State *L) {
    Text text = argument_text(L, 1);
    Draft result;
    char *out = draft_start(L, &result, text.length);
    size_t at = 0;
    for (uint64_t bytes; at + 8 <= text.length; at += 8) {
        memcpy(&bytes, text.bytes + text.length - at - 8, 8);
        bytes = __builtin_bswap64(bytes);
        memcpy(out + at, &bytes, 8);
    }
    for (; at < text.length; at++) out[at] = text.bytes[text.length - 1 - at];
    return result_draft(L, &result);
}

static int string_library_rep(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer count = argument_integer(L, 2);
    Text separator = argument_text_or_empty(L, 3);
    size_t period = text.length + separator.length;
    if (count <= 0 || period == 0) return result_bytes(L, "", 0);
    if (count > (lua_Integer)(STRING_LIBRARY_MAX_RESULT / period)) library_fail(L, "resulting string too large");

    size_t length = period * (size_t)count - separator.length;
    Draft result;
    char *out = draft_start(L, &result, length);
    if (period == 1) {
        memset(out, text.length ? text.bytes[0] : separator.bytes[0], length);
    } else {
        bytes_copy(out, text.bytes, text.length);
        if (count > 1) bytes_copy(out + text.length, separator.bytes, separator.length);
        for (size_t done = period; done < length; done *= 2) {
            bytes_copy(out + done, out, done < length - done ? done : length - done);
        }
    }
    return result_draft(L, &result);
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
    Value number;
    if (lua_gettop(L) == 1 && value_to_number(L->base, &number)) lua_pushvalue(L, 1); // it is both operands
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

static const LibraryFunction functions[] = {
    {"byte", {.function = string_library_byte, .leaf = byte_leaf, .kind = BUILTIN_BYTE}},
    {"char", {.function = string_library_char, .leaf = char_leaf}},
    {"dump", {.function = string_library_dump}},
    {"find", {.function = string_library_find}},
    {"format", {.function = string_library_format}},
    {"gmatch", {.function = string_library_gmatch}},
    {"gsub", {.function = string_library_gsub}},
    {"len", {.function = string_library_len, .leaf = len_leaf}},
    {"lower", {.function = string_library_lower}},
    {"match", {.function = string_library_match}},
    {"pack", {.function = string_library_pack}},
    {"packsize", {.function = string_library_packsize}},
    {"rep", {.function = string_library_rep}},
    {"reverse", {.function = string_library_reverse}},
    {"sub", {.function = string_library_sub, .leaf = sub_leaf, .kind = BUILTIN_SUB}},
    {"unpack", {.function = string_library_unpack}},
    {"upper", {.function = string_library_upper}},
    {0},
};

const StandardNames string_names = {"string.", .builtins = functions};

int luaopen_string(lua_State *L) {
    library_create(L, functions, 0);
    lua_pushliteral(L, ""); // any string will do: they share one metatable
    library_create_plain(L, metamethods);
    lua_pushvalue(L, -3);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
    return 1;
}
