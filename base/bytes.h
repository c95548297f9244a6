// Copying and comparing a few bytes, where a call to libc would cost more than the work.
#ifndef TYCHO_BASE_BYTES_H
#define TYCHO_BASE_BYTES_H

#include "base/portable.h"

#include <string.h>

ALWAYS_INLINE uint64_t bytes_load_8(const char *bytes) {
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

ALWAYS_INLINE uint64_t bytes_load_4(const char *bytes) {
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

// In both of these the last piece overlaps the one before it, rather than running past the end.

ALWAYS_INLINE void bytes_copy_short(char *to, const char *from, size_t length) {
    if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8) memcpy(to + at, from + at, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length > 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

ALWAYS_INLINE bool bytes_equal_short(const char *left, const char *right, size_t length) {
    if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8) {
            if (bytes_load_8(left + at) != bytes_load_8(right + at)) return false;
        }
        return bytes_load_8(left + length - 8) == bytes_load_8(right + length - 8);
    }
    if (length >= 4) {
        return bytes_load_4(left) == bytes_load_4(right) &&
               bytes_load_4(left + length - 4) == bytes_load_4(right + length - 4);
    }
    return length == 0 ||
           (left[0] == right[0] && left[length / 2] == right[length / 2] && left[length - 1] == right[length - 1]);
}

#endif
