// string.format.
//
// Thread: the state's own. Only rare float forms and %p go to snprintf, and only with a directive that has been
// checked.
#include <ctype.h>
#include <math.h>

#include "base/c_library.h"
#include "vm/stdlib/string_library.h"
#include "vm/text/digits.h"
#include "vm/text/number.h"

enum {
    MAX_MODIFIER_LENGTH = 20,
    MAX_PRINTED_LENGTH = 420, // "%.99f" of the largest float
    NO_PRECISION = -1,
};

typedef enum {
    FLAG_LEFT = 1 << 0,
    FLAG_PLUS = 1 << 1,
    FLAG_SPACE = 1 << 2,
    FLAG_ALTERNATE = 1 << 3,
    FLAG_ZERO = 1 << 4,
    FLAG_PRECISION = 1 << 5,
    FLAG_MALFORMED = 1 << 6, // which no conversion allows
    FLOAT_FLAGS = FLAG_MALFORMED - 1,
} Flag;

typedef struct {
    const char *start;      // its '%'
    const char *conversion; // its last byte
    uint32_t flags;
    size_t width;
    int precision;
} Directive;

static inline uint32_t flag_for(char byte) {
    static const uint8_t flags[UINT8_MAX + 1] = {
        ['-'] = FLAG_LEFT, ['+'] = FLAG_PLUS, [' '] = FLAG_SPACE, ['#'] = FLAG_ALTERNATE, ['0'] = FLAG_ZERO};
    return flags[(uint8_t)byte];
}

static inline int read_two_digits(const char **cursor) {
    int number = 0;
    for (int count = 0; count < 2 && byte_is_digit(**cursor); count++) number = number * 10 + *(*cursor)++ - '0';
    return number;
}

// The zero byte after the format stops every loop here.
static inline Directive parse_directive(lua_State *L, const char *start) {
    Directive directive = {start, start + 1, 0, 0, NO_PRECISION};
    const char *at = start + 1;
    if (*at > '9') return directive;

    while (flag_for(*at)) directive.flags |= flag_for(*at++);
    directive.width = (size_t)read_two_digits(&at);
    if (*at == '.') {
        at++;
        directive.flags |= FLAG_PRECISION;
        directive.precision = read_two_digits(&at);
    }
    for (; flag_for(*at) || byte_is_digit(*at) || *at == '.'; at++) directive.flags |= FLAG_MALFORMED;
    if (at - start > MAX_MODIFIER_LENGTH + 1) library_fail(L, "invalid format (too long)");
    directive.conversion = at;
    return directive;
}

static _Noreturn void reject(lua_State *L, const Directive *directive, const char *message) {
    library_fail(L, message,
                 lua_pushlstring(L, directive->start, (size_t)(directive->conversion - directive->start) + 1));
}

static inline void allow_flags(lua_State *L, const Directive *directive, uint32_t allowed) {
    if (directive->flags & ~allowed) reject(L, directive, "invalid conversion specification: '%s'");
}

// Appends `prefix`, `zeros` zeros and `body`, padded to the directive's width.
static void append_padded(luaL_Buffer *result, const Directive *directive, const char *prefix, size_t zeros,
                          Text body) {
    size_t prefix_length = prefix[0] ? prefix[1] ? 2 : 1 : 0;
    size_t length = prefix_length + zeros + body.length;
    size_t padding = directive->width > length ? directive->width - length : 0;
    char *out = buffer_reserve(result, length + padding);
    result->n += length + padding;

    if (!(directive->flags & FLAG_LEFT)) {
        if (directive->flags & FLAG_ZERO) {
            zeros += padding;
        } else if (padding > 0) {
            out = (char *)memset(out, ' ', padding) + padding;
        }
        padding = 0;
    }
    while (*prefix) *out++ = *prefix++;
    if (zeros > 0) out = (char *)memset(out, '0', zeros) + zeros;
    bytes_copy(out, body.bytes, body.length);
    if (padding > 0) memset(out + body.length, ' ', padding);
}

static const char *sign_prefix(const Directive *directive, bool is_negative) {
    if (is_negative) return "-";
    return directive->flags & FLAG_PLUS ? "+" : directive->flags & FLAG_SPACE ? " " : "";
}

static char *write_power_of_two_base(char *end, uint64_t value, int bits_per_digit, const char *alphabet) {
    do {
        *--end = alphabet[value & ((1U << bits_per_digit) - 1)];
        value >>= bits_per_digit;
    } while (value != 0);
    return end;
}

static void append_integer(lua_State *L, luaL_Buffer *result, Directive *directive, lua_Integer integer) {
    char scratch[DIGITS_CAPACITY], *end = scratch + sizeof scratch, *start;
    uint64_t bits = (uint64_t)integer;
    uint32_t allowed = FLAG_LEFT | FLAG_ZERO | FLAG_PRECISION;
    bool is_alternate = directive->flags & FLAG_ALTERNATE;
    const char *prefix = "";
    char conversion = *directive->conversion;
    if (conversion == 'd' || conversion == 'i') {
        allowed |= FLAG_PLUS | FLAG_SPACE;
        prefix = sign_prefix(directive, integer < 0);
        start = digits_unsigned(end, integer < 0 ? 0 - bits : bits);
    } else if (conversion == 'u') {
        start = digits_unsigned(end, bits);
    } else {
        allowed |= FLAG_ALTERNATE;
        if (is_alternate && bits != 0 && conversion != 'o') prefix = conversion == 'x' ? "0x" : "0X";
        start = write_power_of_two_base(end, bits, conversion == 'o' ? 3 : 4,
                                        conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef");
    }
    if (directive->conversion == directive->start + 1) {
        if (prefix[0]) *--start = prefix[0];
        buffer_append(result, start, (size_t)(end - start));
        return;
    }
    allow_flags(L, directive, allowed);

    size_t zeros = 0;
    if (directive->precision != NO_PRECISION) {
        directive->flags &= ~(uint32_t)FLAG_ZERO;
        if (bits == 0) start = end;
        if (directive->precision > end - start) zeros = (size_t)(directive->precision - (end - start));
    }
    if (conversion == 'o' && is_alternate && zeros == 0 && (start == end || *start != '0')) zeros = 1;
    append_padded(result, directive, prefix, zeros, (Text){start, (size_t)(end - start)});
}

static void append_float(lua_State *L, luaL_Buffer *result, const Directive *directive, lua_Number number) {
    allow_flags(L, directive, FLOAT_FLAGS);
    char scratch[DIGITS_CAPACITY], *end = scratch + sizeof scratch, *start = NULL;
    if (!(directive->flags & FLAG_ALTERNATE)) {
        int precision = directive->precision == NO_PRECISION ? 6 : directive->precision;
        if (*directive->conversion == 'f') start = digits_fixed(end, number, precision);
        if (*directive->conversion == 'g') start = digits_general(end, number, precision);
    }
    if (start) {
        append_padded(result, directive, sign_prefix(directive, signbit(number)), 0,
                      (Text){start, (size_t)(end - start)});
        return;
    }
    char format[MAX_MODIFIER_LENGTH + sizeof "%f"] = {0};
    memcpy(format, directive->start, (size_t)(directive->conversion - directive->start) + 1);
    char *out = buffer_reserve(result, MAX_PRINTED_LENGTH);
    result->n += (size_t)snprintf(out, MAX_PRINTED_LENGTH, format, number);
}

// Replaces the argument by its text, which frees the top of the stack for the buffer.
static Text convert_argument(lua_State *L, int argument) {
    Text text;
    text.bytes = luaL_tolstring(L, argument, &text.length);
    lua_replace(L, argument);
    return text;
}

static void append_string(lua_State *L, luaL_Buffer *result, const Directive *directive, int argument) {
    bool has_modifiers = directive->conversion != directive->start + 1;
    const Value *value = argument_value(L, argument);
    bool is_plain = !value_find_metamethod(L->vm, value, META_TO_STRING);
    if (is_plain && value_is_number(value) && !has_modifiers) {
        Value number = *value; // making room may move the stack
        char *out = buffer_reserve(result, NUMBER_TEXT_SIZE);
        result->n += number_format(&number, out);
        return;
    }
    Text text = is_plain && value_is_string(value) ? text_of(value->as.string) : convert_argument(L, argument);
    if (!has_modifiers) {
        buffer_append(result, text.bytes, text.length);
        return;
    }
    argument_require(L, !memchr(text.bytes, '\0', text.length), argument, "string contains zeros");
    allow_flags(L, directive, FLAG_LEFT | FLAG_PRECISION);
    if (directive->precision != NO_PRECISION && text.length > (size_t)directive->precision) {
        text.length = (size_t)directive->precision;
    }
    append_padded(result, directive, "", 0, text);
}

static void append_pointer(luaL_Buffer *result, const Directive *directive, const void *pointer) {
    char scratch[DIGITS_CAPACITY] = "(null)";
    if (pointer) snprintf(scratch, sizeof scratch, "%p", pointer);
    append_padded(result, directive, "", 0, (Text){scratch, strlen(scratch)});
}

static void append_string_literal(luaL_Buffer *result, Text text) {
    luaL_addchar(result, '"');
    const char *at = text.bytes, *end = at + text.length;
    for (;; at++) {
        const char *plain = at;
        while (!iscntrl((uint8_t)*at) && *at != '"' && *at != '\\') at++; // the zero byte after the text stops it
        buffer_append(result, plain, (size_t)(at - plain));
        if (at == end) break;

        char scratch[sizeof "\\255"], *escape_end = scratch + sizeof scratch, *escape = escape_end;
        if (*at == '"' || *at == '\\' || *at == '\n') {
            *--escape = *at;
        } else {
            escape = digits_unsigned(escape_end, (uint8_t)*at);
            // A digit after a short escape would be read as part of it.
            while (escape_end - escape < 3 && byte_is_digit(at[1])) *--escape = '0';
        }
        *--escape = '\\';
        buffer_append(result, escape, (size_t)(escape_end - escape));
    }
    luaL_addchar(result, '"');
}

static void append_float_literal(luaL_Buffer *result, lua_Number number) {
    if (!isfinite(number)) {
        luaL_addstring(result, isnan(number) ? "(0/0)" : number > 0 ? "1e9999" : "-1e9999");
        return;
    }
    char scratch[DIGITS_CAPACITY];
    snprintf(scratch, sizeof scratch, "%a", number);
    luaL_addgsub(result, scratch, locale_decimal_mark(), ".");
}

static void append_literal(lua_State *L, luaL_Buffer *result, int argument) {
    int type = lua_type(L, argument);
    if (type == LUA_TSTRING) {
        append_string_literal(result, argument_text(L, argument));
    } else if (type == LUA_TNIL || type == LUA_TBOOLEAN) {
        luaL_addstring(result, convert_argument(L, argument).bytes);
    } else if (type != LUA_TNUMBER) {
        argument_fail(L, argument, "value has no literal form");
    } else if (!lua_isinteger(L, argument)) {
        append_float_literal(result, lua_tonumber(L, argument));
    } else if (lua_tointeger(L, argument) == LUA_MININTEGER) {
        luaL_addstring(result, "0x8000000000000000"); // in decimal, it would be read back as a float
    } else {
        luaL_addstring(result, lua_tostring(L, argument));
    }
}

static inline void append_directive(lua_State *L, luaL_Buffer *result, Directive *directive, int argument) {
    switch (*directive->conversion) {
    case 's': append_string(L, result, directive, argument); break;
    case 'd':
    case 'i':
    case 'u':
    case 'o':
    case 'x':
    case 'X': append_integer(L, result, directive, argument_integer(L, argument)); break;
    case 'a':
    case 'A':
        allow_flags(L, directive, FLOAT_FLAGS); // for these two, a bad directive is reported before a bad argument
        append_float(L, result, directive, argument_number(L, argument));
        break;
    case 'e':
    case 'E':
    case 'f':
    case 'g':
    case 'G': append_float(L, result, directive, argument_number(L, argument)); break;
    case 'c':
        allow_flags(L, directive, FLAG_LEFT);
        append_padded(result, directive, "", 0, (Text){&(char){(char)argument_integer(L, argument)}, 1});
        break;
    case 'p':
        allow_flags(L, directive, FLAG_LEFT);
        append_pointer(result, directive, lua_topointer(L, argument));
        break;
    case 'q':
        if (directive->conversion != directive->start + 1) library_fail(L, "specifier '%%q' cannot have modifiers");
        append_literal(L, result, argument);
        break;
    default: reject(L, directive, "invalid conversion '%s' to 'format'");
    }
}

int string_library_format(lua_State *L) {
    Text format = argument_text(L, 1);
    const char *end = format.bytes + format.length;
    int argument = 1, last_argument = argument_count(L);
    luaL_Buffer result;
    buffer_start(L, &result);
    for (const char *at = format.bytes; at < end;) {
        // What is left of the format is more than its next stretch of plain text can need.
        char *out = buffer_reserve(&result, (size_t)(end - at));
        for (;; at += 2) {
            while (*at != '%' && at < end) *out++ = *at++;
            if (at == end || at[1] != '%') break;
            *out++ = '%';
        }
        result.n = (size_t)(out - result.b);
        if (at == end) break;

        argument++;
        argument_require(L, argument <= last_argument, argument, "no value");
        Directive directive = parse_directive(L, at);
        append_directive(L, &result, &directive, argument);
        at = directive.conversion + 1;
    }
    return result_buffer(&result);
}
