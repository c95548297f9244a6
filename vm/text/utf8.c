// UTF-8. See utf8.h.
#include "vm/text/utf8.h"

size_t utf8_encode(char out[MAX_UTF8_BYTES], uint32_t code_point) {
    if (code_point < 0x80) {
        out[0] = (char)code_point;
        return 1;
    }
    // A sequence of n bytes holds 5n + 1 bits.
    size_t length = 2;
    while (length < MAX_UTF8_BYTES && code_point >> (5 * length + 1) != 0) length++;
    for (size_t index = length - 1; index > 0; index--, code_point >>= 6)
        out[index] = (char)(0x80 | (code_point & 0x3F));
    out[0] = (char)(0xFF00U >> length | code_point);
    return length;
}
