// The format language of lua_pushfstring. See string_format.h.
#include "vm/execute/string_format.h"

#include "base/c_library.h"
#include "vm/execute/error.h"
#include "vm/execute/stack.h"
#include "vm/heap/allocate.h"
#include "vm/text/number.h"
#include "vm/text/utf8.h"

#include <stdio.h>
#include <string.h>

// Counts all that is added, and keeps it while it fits.
typedef struct Output {
    char *bytes;
    size_t capacity;
    size_t length;
} Output;

static void output_add(Output *output, const char *bytes, size_t length) {
    if (output->length + length <= output->capacity) memcpy(output->bytes + output->length, bytes, length);
    output->length += length;
}

// As glibc's %p, at a tenth of the cost: programs call `tostring` on tables to tell them apart.
static size_t format_pointer(const void *pointer, char out[NUMBER_TEXT_SIZE]) {
    uint64_t bits = (uintptr_t)pointer;
    if (bits == 0 || !POINTERS_PRINT_WITH_0X) return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%p", pointer);
    size_t length = 2 + (size_t)(67 - __builtin_clzll(bits)) / 4;
    out[0] = '0';
    out[1] = 'x';
    for (char *digit = out + length; bits != 0; bits >>= 4) *--digit = "0123456789abcdef"[bits & 15];
    return length;
}

// Returns false if there is no such conversion.
static bool convert(Output *output, char conversion, va_list *arguments) {
    char text[NUMBER_TEXT_SIZE] = {'%'};
    size_t length = 1;
    switch (conversion) {
    case '%': break;
    case 'c': text[0] = (char)va_arg(*arguments, int); break;
    case 'd': length = number_format_integer(va_arg(*arguments, int), text); break;
    case 'I': length = number_format_integer(va_arg(*arguments, lua_Integer), text); break;
    case 'f': length = number_format_float(va_arg(*arguments, double), text); break;
    case 'p': length = format_pointer(va_arg(*arguments, void *), text); break;
    case 'U': length = utf8_encode(text, (uint32_t)va_arg(*arguments, long)); break;
    case 's': {
        const char *string = va_arg(*arguments, const char *);
        if (string == NULL) string = "(null)";
        output_add(output, string, strlen(string));
        return true;
    }
    default: return false;
    }
    output_add(output, text, length);
    return true;
}

static void format_into(lua_State *L, Output *output, const char *format, va_list arguments) {
    va_list remaining;
    va_copy(remaining, arguments);
    const char *percent = strchr(format, '%');
    for (; percent != NULL; percent = strchr(format, '%')) {
        output_add(output, format, (size_t)(percent - format));
        if (!convert(output, percent[1], &remaining)) break;
        format = percent + 2;
    }
    va_end(remaining);
    if (percent != NULL) error_raise(L, "invalid option '%%%c' to 'lua_pushfstring'", percent[1]);
    output_add(output, format, strlen(format));
}

const char *string_push_format_list(lua_State *L, const char *format, va_list arguments) {
    char first_try[256];
    Output output = {first_try, sizeof first_try, 0};
    format_into(L, &output, format, arguments);
    bool fits = output.length <= output.capacity;
    String *string = fits ? string_create(L, first_try, output.length) : string_create_long_unpaced(L, output.length);
    stack_push_object(L, &string->header);
    if (!fits) {
        format_into(L, &(Output){string->bytes, string->length, 0}, format, arguments);
        heap_pace(L, 0);
    }
    return string->bytes;
}

const char *string_push_format(lua_State *L, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = string_push_format_list(L, format, arguments);
    va_end(arguments);
    return text;
}
