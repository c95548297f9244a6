// Fuzzes the compiler. The input is source text, which is never run.
//
// Whatever compiles must pass the verifier, and survive a dump and a load unchanged.
#include "tests/fuzz/library_harness.h"

static const char check[] = "local compiled, message = load(..., '=input', 't')\n"
                            "if not compiled then return assert(type(message) == 'string') end\n"
                            "local dumped = string.dump(compiled)\n"
                            "assert(string.dump(assert(load(dumped))) == dumped)\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return library_harness_run(check, data, size);
}
