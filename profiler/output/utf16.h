// Measures text as JavaScript does, for the offsets of the DevTools protocol.
//
// Thread: any.
#ifndef TYCHO_PROFILER_OUTPUT_UTF16_H
#define TYCHO_PROFILER_OUTPUT_UTF16_H

#include "profiler/output/text.h"

// The length, in UTF-16 units, of the string that json_bytes makes of `bytes`.
static inline size_t text_count_utf16(const char *bytes, size_t length) {
    size_t count = 0;
    for (size_t index = 0; index < length;) {
        size_t character_length = text_character_length(bytes + index, length - index);
        count += character_length == 4 ? 2 : 1;
        index += character_length != 0 ? character_length : 1;
    }
    return count;
}

#endif
