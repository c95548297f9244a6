// See base/fast_stdio.h. For a C library that hides its buffers, these are the standard calls.
#include "base/fast_stdio.h"

#include "base/c_library.h"

bool stdio_lock(FILE *file) {
    stream_lock(file);
    return true;
}

size_t stdio_take_buffered_line(FILE *file, char *out, size_t capacity) {
    (void)file, (void)out, (void)capacity;
    return 0;
}

bool stdio_write(FILE *file, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, file) == length;
}

void stdio_clear_flags(FILE *file) {
    clearerr(file);
}

bool stdio_has_error(FILE *file) {
    return ferror(file) != 0;
}
