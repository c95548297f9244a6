// Lua's arithmetic and ordering on numbers. See arithmetic.h.
#include "vm/object/arithmetic.h"

double float_modulo(double left, double right) {
    // fmod takes a step for each bit by which its operands differ, and programs often use whole floats.
    if (left > 0 && left < 0x1p63 && right >= 1 && right < 0x1p63) {
        int64_t whole_left = (int64_t)left;
        int64_t whole_right = (int64_t)right;
        if ((double)whole_left == left && (double)whole_right == right) return (double)(whole_left % whole_right);
    }
    double remainder = fmod(left, right);
    bool signs_differ = (remainder < 0 && right > 0) || (remainder > 0 && right < 0);
    return signs_differ ? remainder + right : remainder;
}

// The divisor is not 0. Dividing by -1 is set apart because the smallest integer would trap.
static int64_t integer_modulo(int64_t left, int64_t right) {
    int64_t remainder = right == -1 ? 0 : left % right;
    return remainder != 0 && (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

static int64_t integer_floor_divide(int64_t left, int64_t right) {
    if (right == -1) return integer_subtract(0, left);
    return left / right - (left % right != 0 && (left < 0) != (right < 0));
}

static int64_t apply_to_integers(int operation, int64_t left, int64_t right) {
    switch (operation) {
    case LUA_OPADD: return integer_add(left, right);
    case LUA_OPSUB: return integer_subtract(left, right);
    case LUA_OPMUL: return integer_multiply(left, right);
    case LUA_OPMOD: return integer_modulo(left, right);
    case LUA_OPIDIV: return integer_floor_divide(left, right);
    case LUA_OPBAND: return left & right;
    case LUA_OPBOR: return left | right;
    case LUA_OPBXOR: return left ^ right;
    case LUA_OPSHL: return integer_shift_left(left, right);
    case LUA_OPSHR: return integer_shift_right(left, right);
    case LUA_OPUNM: return integer_subtract(0, left);
    default: return ~left;
    }
}

static double apply_to_floats(int operation, double left, double right) {
    switch (operation) {
    case LUA_OPADD: return left + right;
    case LUA_OPSUB: return left - right;
    case LUA_OPMUL: return left * right;
    case LUA_OPMOD: return float_modulo(left, right);
    case LUA_OPPOW: return float_power(left, right);
    case LUA_OPDIV: return left / right;
    case LUA_OPIDIV: return floor(left / right);
    default: return -left;
    }
}

bool arithmetic_apply(int operation, const Value *left, const Value *right, Value *out) {
    if (operation >= LUA_OPUNM) right = left;
    if (!value_is_number(left) || !value_is_number(right)) return false;
    bool has_integers = left->tag == TAG_INTEGER && right->tag == TAG_INTEGER;
    if (!operation_is_bitwise(operation) && (!has_integers || operation == LUA_OPPOW || operation == LUA_OPDIV)) {
        value_set_float(out, apply_to_floats(operation, number_as_float(left), number_as_float(right)));
        return true;
    }
    int64_t left_integer = 0;
    int64_t right_integer = 0;
    if (!number_to_integer(left, &left_integer) || !number_to_integer(right, &right_integer)) return false;
    if (right_integer == 0 && (operation == LUA_OPMOD || operation == LUA_OPIDIV)) return false;
    value_set_integer(out, apply_to_integers(operation, left_integer, right_integer));
    return true;
}

// Returns the sign of `integer - number`, where `number` is not NaN.
static int compare_mixed(int64_t integer, double number) {
    if (number >= 0x1p63) return -1;
    if (number < -0x1p63) return 1;
    int64_t whole = (int64_t)number;
    if (integer != whole) return integer < whole ? -1 : 1;
    return ((double)whole > number) - ((double)whole < number);
}

bool number_less(const Value *left, const Value *right) {
    if (left->tag == right->tag)
        return left->tag == TAG_INTEGER ? left->as.integer < right->as.integer : left->as.number < right->as.number;
    if (left->tag == TAG_INTEGER)
        return !isnan(right->as.number) && compare_mixed(left->as.integer, right->as.number) < 0;
    return !isnan(left->as.number) && compare_mixed(right->as.integer, left->as.number) > 0;
}

bool number_at_most(const Value *left, const Value *right) {
    return !isnan(number_as_float(left)) && !isnan(number_as_float(right)) && !number_less(right, left);
}
