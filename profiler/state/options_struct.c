// See options_struct.h.
#include "profiler/state/options_struct.h"

#include <string.h>

bool options_struct_read(void *out, size_t size, const void *options) {
    enum { MAX_OPTIONS_BYTES = 4096 };
    memset(out, 0, size);
    if (options == NULL) return true;
    size_t given_size;
    memcpy(&given_size, options, sizeof given_size);
    if (given_size < sizeof given_size || given_size > MAX_OPTIONS_BYTES) return false;
    for (size_t offset = size; offset < given_size; offset++) {
        if (((const char *)options)[offset] != 0) return false;
    }
    memcpy(out, options, given_size < size ? given_size : size);
    return true;
}
