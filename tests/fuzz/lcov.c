// Fuzzes the reader of coverage files. What it accepts must be written as a file that reads and writes the same again.
#include "profiler/coverage/lcov.h"

#include <stdlib.h>
#include <string.h>

static bool rewrite(const char *text, size_t length, SinkMemory *out) {
    Lcov lcov = {0};
    bool is_lcov = lcov_read(&lcov, text, length);
    Sink sink;
    sink_to_memory(&sink, out);
    if (is_lcov) lcov_write(&sink, &lcov);
    if (sink_flush(&sink) != 0) abort();
    lcov_release(&lcov);
    return is_lcov;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SinkMemory first = {0}, second = {0};
    if (rewrite((const char *)data, size, &first) && first.length > 0) {
        if (!rewrite(first.bytes, first.length, &second) || first.length != second.length) abort();
        if (memcmp(first.bytes, second.bytes, first.length) != 0) abort();
    }
    free(first.bytes);
    free(second.bytes);
    return 0;
}
