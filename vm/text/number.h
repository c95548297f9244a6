// Numbers to and from text.
#ifndef TYCHO_VM_TEXT_NUMBER_H
#define TYCHO_VM_TEXT_NUMBER_H

#include "vm/object/value.h"

enum { NUMBER_TEXT_SIZE = 48 };

// Unlike isdigit and isspace, these ignore the locale.
ALWAYS_INLINE bool byte_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}
ALWAYS_INLINE bool byte_is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

// Returns -1 for any other byte.
ALWAYS_INLINE int hexadecimal_digit_value(char byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

// Reads all of `text`, which has a zero after its `length` bytes, as a numeral with an optional sign and spaces around.
bool number_parse(const char *text, size_t length, Value *out);

// Succeeds for a number, and for a string that reads as one.
bool value_to_number(const Value *value, Value *out);

// These write a number as `tostring` does, with a zero after it, and return its length.
size_t number_format_integer(int64_t integer, char out[NUMBER_TEXT_SIZE]);
size_t number_format_float(double number, char out[NUMBER_TEXT_SIZE]);

ALWAYS_INLINE size_t number_format(const Value *number, char out[NUMBER_TEXT_SIZE]) {
    if (number->tag == TAG_INTEGER) return number_format_integer(number->as.integer, out);
    return number_format_float(number->as.number, out);
}

#endif
