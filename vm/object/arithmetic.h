// Lua's arithmetic and ordering on numbers, with no metamethods and no errors.
#ifndef TYCHO_VM_OBJECT_ARITHMETIC_H
#define TYCHO_VM_OBJECT_ARITHMETIC_H

#include "vm/object/value.h"

#include <math.h>

// Succeeds if `number` has an exact integer value.
ALWAYS_INLINE bool float_to_integer(double number, int64_t *out) {
    if (!(number >= -0x1p63 && number < 0x1p63)) return false;
    *out = (int64_t)number;
    return (double)*out == number;
}

// `value` is a number.
ALWAYS_INLINE double number_as_float(const Value *value) {
    return value->tag == TAG_FLOAT ? value->as.number : (double)value->as.integer;
}

// Succeeds for an integer, and for a float with an exact integer value.
ALWAYS_INLINE bool number_to_integer(const Value *value, int64_t *out) {
    if (value->tag != TAG_INTEGER) return value->tag == TAG_FLOAT && float_to_integer(value->as.number, out);
    *out = value->as.integer;
    return true;
}

ALWAYS_INLINE int64_t integer_add(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

ALWAYS_INLINE int64_t integer_subtract(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

ALWAYS_INLINE int64_t integer_multiply(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left * (uint64_t)right);
}

// For a divisor above zero, which is the usual kind.
ALWAYS_INLINE int64_t integer_modulo_positive(int64_t left, int64_t right) {
    int64_t remainder = left % right;
    return remainder < 0 ? remainder + right : remainder;
}

ALWAYS_INLINE int64_t integer_floor_divide_positive(int64_t left, int64_t right) {
    return left / right - (left % right < 0);
}

ALWAYS_INLINE int64_t integer_shift_left(int64_t value, int64_t count) {
    if ((uint64_t)count < 64) return (int64_t)((uint64_t)value << count);
    return count < 0 && count > -64 ? (int64_t)((uint64_t)value >> -count) : 0;
}

ALWAYS_INLINE int64_t integer_shift_right(int64_t value, int64_t count) {
    return integer_shift_left(value, integer_subtract(0, count));
}

// If both are NaNs, the result has the sign of the one that the processor takes first. C leaves that order to the
// compiler, so here it is fixed to what Debian's lua5.4 gives for two variables.
ALWAYS_INLINE double float_add_variables(double left, double right) {
#ifdef __x86_64__
    __asm__("addsd %1, %0" : "+x"(right) : "xm"(left));
    return right;
#else
    return left + right;
#endif
}

ALWAYS_INLINE double float_multiply_variables(double left, double right) {
#ifdef __x86_64__
    __asm__("mulsd %1, %0" : "+x"(left) : "xm"(right));
    return left;
#else
    return left * right;
#endif
}

double float_modulo(double left, double right);

ALWAYS_INLINE double float_power(double base, double exponent) {
    return exponent == 2 ? base * base : pow(base, exponent);
}

ALWAYS_INLINE bool operation_is_bitwise(int operation) {
    return operation >= LUA_OPBAND && operation != LUA_OPUNM;
}

// Applies a LUA_OP* operator; a unary one ignores `right`. Fails if an operand is not a number, if a bitwise operand
// has no integer value, or if an integer is divided by zero.
bool arithmetic_apply(int operation, const Value *left, const Value *right, Value *out);

// Exact, even between an integer and a float. Both values are numbers.
bool number_less(const Value *left, const Value *right);
bool number_at_most(const Value *left, const Value *right);

#endif
