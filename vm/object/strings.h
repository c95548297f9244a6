// Strings. Short ones are interned, so two of them are equal only if they are the same object.
#ifndef TYCHO_VM_OBJECT_STRINGS_H
#define TYCHO_VM_OBJECT_STRINGS_H

#include "vm/object/value.h"

enum { MAX_SHORT_STRING_LENGTH = 40 };

// `header.extra` of a short string is its Metamethod plus one, or 0. Of a long one, it says that `hash` is set.
struct String {
    Object header;
    uint32_t hash;
    size_t length;
    char bytes[]; // with a zero after the last
};

// The constructors can collect and raise. The result is not rooted.
String *string_create(lua_State *L, const char *bytes, size_t length);
String *string_create_from_c(lua_State *L, const char *text);

// A string of more than MAX_SHORT_STRING_LENGTH bytes, which the caller fills in.
String *string_create_long(lua_State *L, size_t length);

// Likewise, but the caller is to call heap_pace once the string is filled in and rooted.
String *string_create_long_unpaced(lua_State *L, size_t length);

uint32_t string_hash_long(const Vm *vm, String *string);
bool string_long_equal(const String *left, const String *right);

// Orders by the current locale, as strcoll does, but reads past embedded zeros.
int string_compare(const String *left, const String *right);

#endif
