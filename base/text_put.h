// Building a text in a buffer that is known to be large enough.
#ifndef TYCHO_BASE_TEXT_PUT_H
#define TYCHO_BASE_TEXT_PUT_H

#include <string.h>

// stpcpy, which Windows lacks: copies `text` with its zero byte, and returns where that byte is.
static inline char *text_put(char *end, const char *text) {
    size_t length = strlen(text);
    return (char *)memcpy(end, text, length + 1) + length;
}

#endif
