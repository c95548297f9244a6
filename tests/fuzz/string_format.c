// Fuzzes string.format, as string_format.lua describes.
#include "tests/fuzz/script_harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    script_harness_run(FUZZ_FOLDER "/string_format.lua", data, size);
    return 0;
}
