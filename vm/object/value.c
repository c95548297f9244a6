// What all values have in common: types, names and raw equality.
#include "vm/object/value.h"

#include "vm/object/arithmetic.h"
#include "vm/object/metamethod_names.h"
#include "vm/object/strings.h"

const Value nil_value = {.tag = TAG_NIL};

// Bookkeeping that a debugger finds on a stack reads as nil, which is 0.
const int8_t tag_types[TAG_COUNT] = {
    [TAG_FALSE] = LUA_TBOOLEAN,
    [TAG_TRUE] = LUA_TBOOLEAN,
    [TAG_INTEGER] = LUA_TNUMBER,
    [TAG_FLOAT] = LUA_TNUMBER,
    [TAG_LIGHT_USERDATA] = LUA_TLIGHTUSERDATA,
    [TAG_C_FUNCTION] = LUA_TFUNCTION,
    [TAG_BUILTIN] = LUA_TFUNCTION,
    [TAG_SHORT_STRING] = LUA_TSTRING,
    [TAG_LONG_STRING] = LUA_TSTRING,
    [TAG_TABLE] = LUA_TTABLE,
    [TAG_LUA_CLOSURE] = LUA_TFUNCTION,
    [TAG_C_CLOSURE] = LUA_TFUNCTION,
    [TAG_USERDATA] = LUA_TUSERDATA,
    [TAG_THREAD] = LUA_TTHREAD,
};

#define METAMETHOD_AS_NAME(name, text) "__" text,
const char *const metamethod_names[METAMETHOD_COUNT] = {METAMETHOD_LIST(METAMETHOD_AS_NAME)};

const char *type_name(int type) {
    static const char *const names[] = {"no value", "nil",   "boolean",  "userdata", "number",
                                        "string",   "table", "function", "userdata", "thread"};
    return names[type - LUA_TNONE];
}

bool value_raw_equal(const Value *left, const Value *right) {
    if (left->tag != right->tag) {
        int64_t left_integer = 0;
        int64_t right_integer = 0;
        return number_to_integer(left, &left_integer) && number_to_integer(right, &right_integer) &&
               left_integer == right_integer;
    }
    if (left->tag <= TAG_TRUE) return true;
    if (left->tag == TAG_FLOAT) return left->as.number == right->as.number;
    if (left->tag == TAG_LONG_STRING) return string_long_equal(left->as.string, right->as.string);
    return left->as.bits == right->as.bits;
}
