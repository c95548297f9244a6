// The conversions of strftime that C99 has, for each system's c_library.c.
#ifndef TYCHO_BASE_DATE_CONVERSION_H
#define TYCHO_BASE_DATE_CONVERSION_H

#include <stdbool.h>
#include <string.h>

static inline bool byte_is_one_of(char byte, const char *choices) {
    return byte != '\0' && strchr(choices, byte) != NULL;
}

static inline size_t date_measure_c99_conversion(const char *text) {
    if (text[1] == 'E') return byte_is_one_of(text[2], "cCxXyY") ? 3 : 0;
    if (text[1] == 'O') return byte_is_one_of(text[2], "deHImMSuUVwWy") ? 3 : 0;
    return byte_is_one_of(text[1], "%ABCDFGHIMRSTUVWXYZabcdeghjmnprtuwxyz") ? 2 : 0;
}

#endif
