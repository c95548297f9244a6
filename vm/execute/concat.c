// Joining strings and numbers. See concat.h.
#include "vm/execute/concat.h"

#include "base/bytes.h"
#include "vm/execute/error.h"
#include "vm/execute/type_error.h"
#include "vm/object/table.h"
#include "vm/text/number.h"

ALWAYS_INLINE bool is_text(const Value *value) {
    return value_is_string(value) || value_is_number(value);
}

void value_convert_to_string(lua_State *L, Value *slot) {
    char text[NUMBER_TEXT_SIZE];
    value_set_string(slot, string_create(L, text, number_format(slot, text)));
}

ALWAYS_INLINE char *append(char *to, const String *string) {
    if (string->header.tag == TAG_SHORT_STRING) {
        bytes_copy_short(to, string->bytes, string->length);
    } else {
        memcpy(to, string->bytes, string->length);
    }
    return to + string->length;
}

static String *join_long(lua_State *L, Value *first, const Value *end) {
    size_t length = 0;
    String *longest = NULL;
    for (Value *part = first; part < end; part++) {
        if (value_is_number(part)) value_convert_to_string(L, part);
        if (part->as.string->length > (SIZE_MAX >> 1) - length) error_raise(L, "string length overflow");
        length += part->as.string->length;
        if (longest == NULL || part->as.string->length > longest->length) longest = part->as.string;
    }
    if (longest != NULL && longest->length == length) return longest;
    String *result = string_create_long(L, length);
    char *to = result->bytes;
    for (const Value *part = first; part < end; part++) to = append(to, part->as.string);
    return result;
}

// A short result is put together in one pass, in which numbers never become strings of their own.
ALWAYS_INLINE String *join(lua_State *L, Value *first, const Value *end) {
    enum { MAX_BUFFERED_LENGTH = 256 };
    char buffer[MAX_BUFFERED_LENGTH + NUMBER_TEXT_SIZE];
    char *to = buffer;
    for (const Value *part = first; part < end; part++) {
        bool is_string = value_is_string(part);
        if ((size_t)(to - buffer) + (is_string ? part->as.string->length : 0) > MAX_BUFFERED_LENGTH)
            return join_long(L, first, end);
        to = is_string ? append(to, part->as.string) : to + number_format(part, to);
    }
    return string_create(L, buffer, (size_t)(to - buffer));
}

uint32_t concat_join(lua_State *L, Value *first, uint32_t count) {
    Value *end = first + count;
    Value *start = end;
    while (start > first && is_text(start - 1)) start--;
    if (end - start < 2) return count;
    value_set_string(start, join(L, start, end));
    return (uint32_t)(start - first) + 1;
}

const Value *concat_find_metamethod(lua_State *L, const Value *left) {
    const Value *handler = values_find_metamethod(L->vm, &left[0], &left[1], META_CONCAT);
    if (handler == NULL) error_bad_operand(L, is_text(left) ? left + 1 : left, "concatenate");
    return handler;
}
