// The utf8 library.
//
// Thread: the state's own. The zero byte after every string ends any sequence, so decoding needs no length.
#include "vm/text/utf8.h"
#include "vm/stdlib/library.h"
#include "vm/stdlib/standard_names.h"

enum { MAX_UNICODE = 0x10FFFF, MAX_CODE = 0x7FFFFFFF };

static const char invalid_code[] = "invalid UTF-8 code";

typedef struct {
    uint32_t code;
    uint32_t length; // in bytes; 0 if the sequence is invalid
} Character;

static inline bool is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

// The lowest code that needs a sequence of 2 or more bytes.
static inline uint32_t lowest_code_of_length(uint32_t length) {
    return length == 2 ? 0x80 : UINT32_C(1) << (5 * length - 4);
}

// `is_lax` admits surrogates, and codes above Unicode's range.
static inline Character decode(const char *bytes, bool is_lax) {
    uint32_t lead = (uint8_t)bytes[0];
    if (lead < 0x80) return (Character){lead, 1};
    uint32_t length = (uint32_t)__builtin_clz(~(lead << 24));
    if (length < 2 || length > MAX_UTF8_BYTES) return (Character){0, 0};
    uint32_t code = lead & (0x7FU >> length);
    for (uint32_t at = 1; at < length; at++) {
        if (!is_continuation(bytes[at])) return (Character){0, 0};
        code = code << 6 | ((uint8_t)bytes[at] & 0x3F);
    }
    bool is_scalar = code <= MAX_UNICODE && (code < 0xD800 || code > 0xDFFF);
    return (Character){code, code >= lowest_code_of_length(length) && (is_lax || is_scalar) ? length : 0};
}

// A position from 1, or 0 for one that lies before the string. Unlike the string library's, it is not clamped.
static inline lua_Integer argument_position(lua_State *L, int argument, lua_Integer fallback, Text text) {
    lua_Integer position = argument_integer_or(L, argument, fallback), length = (lua_Integer)text.length;
    return position >= 0 ? position : position < -length ? 0 : length + position + 1;
}

static int utf8_library_char(lua_State *L) {
    int count = argument_count(L);
    luaL_Buffer result;
    buffer_start(L, &result);
    for (int argument = 1; argument <= count; argument++) {
        lua_Integer code = argument_integer(L, argument);
        argument_require(L, code >= 0 && code <= MAX_CODE, argument, "value out of range");
        char *out = buffer_reserve(&result, MAX_UTF8_BYTES);
        result.n += utf8_encode(out, (uint32_t)code);
    }
    return result_buffer(&result);
}

static int utf8_library_len(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer first = argument_position(L, 2, 1, text), last = argument_position(L, 3, -1, text);
    bool is_lax = argument_truth(L, 4);
    argument_require(L, first >= 1 && first <= (lua_Integer)text.length + 1, 2, "initial position out of bounds");
    argument_require(L, last <= (lua_Integer)text.length, 3, "final position out of bounds");

    lua_Integer count = 0;
    for (lua_Integer at = first - 1; at < last;) {
        uint64_t eight = 0;
        if (text.bytes[at] > 0 && last - at >= 8) {
            memcpy(&eight, text.bytes + at, 8);
            if (!(eight & UINT64_C(0x8080808080808080))) {
                at += 8;
                count += 8;
                continue;
            }
        }
        uint32_t length = decode(text.bytes + at, is_lax).length;
        if (length == 0) {
            result_nil(L);
            return 1 + result_integer(L, at + 1);
        }
        at += length;
        count++;
    }
    return result_integer(L, count);
}

static int utf8_library_codepoint(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer first = argument_position(L, 2, 1, text), last = argument_position(L, 3, first, text);
    bool is_lax = argument_truth(L, 4);
    argument_require(L, first >= 1, 2, "out of bounds");
    argument_require(L, last <= (lua_Integer)text.length, 3, "out of bounds");
    if (last - first >= INT_MAX) library_fail(L, "string slice too long");
    if (last - first >= LUA_MINSTACK) luaL_checkstack(L, (int)(last - first + 1), "string slice too long");

    int count = 0;
    for (lua_Integer at = first - 1; at < last;) {
        Character character = decode(text.bytes + at, is_lax);
        if (character.length == 0) library_fail(L, invalid_code);
        count += result_integer(L, character.code);
        at += character.length;
    }
    return count;
}

static inline lua_Integer find_character_start(Text text, lua_Integer at) {
    while (at > 0 && is_continuation(text.bytes[at])) at--;
    return at;
}

static inline lua_Integer skip_continuations(Text text, lua_Integer at) {
    while (is_continuation(text.bytes[at])) at++;
    return at;
}

static int utf8_library_offset(lua_State *L) {
    Text text = argument_text(L, 1);
    lua_Integer length = (lua_Integer)text.length, distance = argument_integer(L, 2);
    lua_Integer at = argument_position(L, 3, distance < 0 ? length + 1 : 1, text) - 1;
    argument_require(L, at >= 0 && at <= length, 3, "position out of bounds");
    if (distance == 0) return result_integer(L, find_character_start(text, at) + 1);
    if (is_continuation(text.bytes[at])) library_fail(L, "initial position is a continuation byte");

    for (; distance < 0; distance++) {
        if (at == 0) return result_nil(L);
        at = find_character_start(text, at - 1);
    }
    for (; distance > 1; distance--) { // the first character is the one at the position itself
        if (at == length) return result_nil(L);
        at = skip_continuations(text, at + 1);
    }
    return result_integer(L, at + 1);
}

static inline int step_over_codes(lua_State *L, bool is_lax) {
    Text text = argument_text(L, 1);
    // The previous position, which as an offset is one byte further on.
    lua_Integer at = argument_has_tag(L, 2, TAG_INTEGER) ? argument_integer(L, 2) : lua_tointeger(L, 2);
    if ((lua_Unsigned)at >= text.length) return 0;
    at = skip_continuations(text, at);
    if ((size_t)at == text.length) return 0;
    Character character = decode(text.bytes + at, is_lax);
    if (character.length == 0 || is_continuation(text.bytes[at + character.length])) library_fail(L, invalid_code);
    result_integer(L, at + 1);
    return 1 + result_integer(L, character.code);
}

int utf8_library_step_strict(lua_State *L) {
    return step_over_codes(L, false);
}

int utf8_library_step_lax(lua_State *L) {
    return step_over_codes(L, true);
}

static int utf8_library_codes(lua_State *L) {
    argument_require(L, !is_continuation(argument_text(L, 1).bytes[0]), 1, invalid_code);
    lua_pushcfunction(L, argument_truth(L, 2) ? utf8_library_step_lax : utf8_library_step_strict);
    lua_pushvalue(L, 1);
    return 2 + result_integer(L, 0);
}

static const luaL_Reg functions[] = {
    {"char", utf8_library_char},
    {"charpattern", NULL},
    {"codepoint", utf8_library_codepoint},
    {"codes", utf8_library_codes},
    {"len", utf8_library_len},
    {"offset", utf8_library_offset},
    {NULL, NULL},
};

const StandardNames utf8_names = {"utf8.", .functions = functions};

int luaopen_utf8(lua_State *L) {
    static const char one_character[] = "[\0-\x7F\xC2-\xFD][\x80-\xBF]*";
    library_create_plain(L, functions);
    lua_pushlstring(L, one_character, sizeof one_character - 1);
    lua_setfield(L, -2, "charpattern");
    return 1;
}
