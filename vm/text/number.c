// Numbers to and from text.
//
// The usual cases are done here, exactly, with integer or correctly rounded arithmetic; the rest go to libc. Like
// lua5.4, text is written with the locale's decimal mark, and read with either that mark or a dot.
#include "vm/text/number.h"

#include "base/bytes.h"
#include "base/c_library.h"
#include "vm/object/strings.h"
#include "vm/text/digits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIGNIFICANT_DIGITS = 14,  // as in "%.14g"
    MAX_EXACT_POWER = 22,     // of ten, in a double
    MAX_MANTISSA_DIGITS = 19, // that always fit in 64 bits
    MAX_LOCALIZED_LENGTH = 200,
};

static const double float_powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

static char decimal_mark(void) {
    return locale_decimal_mark()[0];
}

static const char *skip_spaces(const char *cursor) {
    while (byte_is_space(*cursor)) cursor++;
    return cursor;
}

static bool parse_with_libc(const char *text, const char *end, Value *out) {
    char *stop;
    double number = strtod(text, &stop);
    if (stop == text || skip_spaces(stop) != end) return false;
    value_set_float(out, number);
    return true;
}

// `text` starts with a digit or a mark, after its sign, so strtod cannot take it for "inf" or "nan".
static bool parse_float_slowly(const char *text, const char *end, Value *out) {
    if (parse_with_libc(text, end, out)) return true;
    size_t length = (size_t)(end - text);
    const char *dot = memchr(text, '.', length);
    if (dot == NULL || length > MAX_LOCALIZED_LENGTH) return false;
    char localized[MAX_LOCALIZED_LENGTH + 1];
    memcpy(localized, text, length + 1);
    localized[dot - text] = decimal_mark();
    return parse_with_libc(localized, localized + length, out);
}

// Hexadecimal integers wrap around.
static bool parse_hexadecimal_integer(const char *digits, const char *end, bool is_negative, Value *out) {
    uint64_t magnitude = 0;
    const char *cursor = digits;
    for (int digit; (digit = hexadecimal_digit_value(*cursor)) >= 0; cursor++)
        magnitude = magnitude << 4 | (uint64_t)digit;
    if (cursor == digits || skip_spaces(cursor) != end) return false;
    value_set_integer(out, (int64_t)(is_negative ? 0 - magnitude : magnitude));
    return true;
}

typedef struct Decimal {
    uint64_t mantissa;
    size_t digit_count; // without leading zeros
} Decimal;

static const char *read_digits(const char *cursor, Decimal *decimal) {
    if (decimal->digit_count == 0)
        while (*cursor == '0') cursor++;
    const char *first = cursor;
    for (; byte_is_digit(*cursor); cursor++) decimal->mantissa = decimal->mantissa * 10 + (uint64_t)(*cursor - '0');
    decimal->digit_count += (size_t)(cursor - first);
    return cursor;
}

// Fails for whatever it cannot do exactly, valid or not.
static bool parse_decimal_quickly(const char *digits, const char *end, bool is_negative, Value *out) {
    Decimal decimal = {0, 0};
    const char *cursor = read_digits(digits, &decimal);
    if (cursor == digits || decimal.digit_count > MAX_MANTISSA_DIGITS) return false;
    if (skip_spaces(cursor) == end && decimal.mantissa <= (uint64_t)INT64_MAX + is_negative) {
        value_set_integer(out, (int64_t)(is_negative ? 0 - decimal.mantissa : decimal.mantissa));
        return true;
    }
    ptrdiff_t exponent = 0;
    if (*cursor == '.') {
        const char *fraction = cursor + 1;
        cursor = read_digits(fraction, &decimal);
        exponent = fraction - cursor;
    }
    if ((*cursor | 0x20) == 'e') {
        bool is_small = *++cursor == '-';
        if (is_small || *cursor == '+') cursor++;
        if (!byte_is_digit(*cursor)) return false;
        int written = *cursor++ - '0';
        if (byte_is_digit(*cursor)) written = written * 10 + (*cursor++ - '0');
        exponent += is_small ? -written : written;
    }
    if (skip_spaces(cursor) != end || decimal.digit_count > MAX_MANTISSA_DIGITS) return false;
    if (decimal.mantissa > UINT64_C(1) << 53 || exponent < -MAX_EXACT_POWER || exponent > MAX_EXACT_POWER) return false;
    // Both operands are exact, so the one rounding is the right one.
    double number = (double)decimal.mantissa;
    number = exponent < 0 ? number / float_powers_of_ten[-exponent] : number * float_powers_of_ten[exponent];
    value_set_float(out, is_negative ? -number : number);
    return true;
}

bool number_parse(const char *text, size_t length, Value *out) {
    const char *end = text + length;
    const char *start = skip_spaces(text);
    bool is_negative = *start == '-';
    const char *digits = start + (is_negative || *start == '+');
    if (!byte_is_digit(*digits)) {
        if (*digits != '.' && *digits != decimal_mark()) return false;
    } else if (digits[0] == '0' && (digits[1] | 0x20) == 'x') {
        if (parse_hexadecimal_integer(digits + 2, end, is_negative, out)) return true;
    } else if (parse_decimal_quickly(digits, end, is_negative, out)) {
        return true;
    }
    return parse_float_slowly(start, end, out);
}

// Moves text that was written backward to the front of `out`, and ends it.
ALWAYS_INLINE size_t finish_text(char *out, const char *start, const char *end) {
    size_t length = (size_t)(end - start);
    bytes_copy_short(out, start, length);
    out[length] = '\0';
    return length;
}

size_t number_format_integer(int64_t integer, char out[NUMBER_TEXT_SIZE]) {
    char scratch[DIGITS_CAPACITY], *end = scratch + sizeof scratch;
    return finish_text(out, digits_signed(end, integer), end);
}

size_t number_format_float(double number, char out[NUMBER_TEXT_SIZE]) {
    char scratch[DIGITS_CAPACITY], *end = scratch + sizeof scratch;
    char *start = digits_general(end, number, SIGNIFICANT_DIGITS);
    if (start != NULL && signbit(number)) *--start = '-';
    size_t length =
        start != NULL ? finish_text(out, start, end) : (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%.14g", number);

    // A float that would read as an integer gets a fraction.
    const char *cursor = out + (out[0] == '-');
    while (byte_is_digit(*cursor)) cursor++;
    if (cursor == out + length) {
        out[length++] = decimal_mark();
        out[length++] = '0';
        out[length] = '\0';
    }
    return length;
}

bool value_to_number(const Value *value, Value *out) {
    if (value_is_string(value)) return number_parse(value->as.string->bytes, value->as.string->length, out);
    if (!value_is_number(value)) return false;
    value_copy(out, value);
    return true;
}
