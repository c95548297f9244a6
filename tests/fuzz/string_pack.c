// Fuzzes string.pack, unpack and packsize. The input is a format on one line, and then data.
//
// Whatever unpacks must pack again to the same size, and survive a second round unchanged.
#include "tests/fuzz/library_harness.h"

static const char check[] =
    "local format, data = (...):match('([^\\n]*)\\n?(.*)')\n"
    "local has_size, size = pcall(string.packsize, format)\n"
    "if not format:find('%d%d%d%d%d') then pcall(string.pack, format, #data, data, -1, 0.5) end\n"
    "local values = table.pack(pcall(string.unpack, format, data))\n"
    "if not values[1] then return end\n"
    "local packed = format:pack(table.unpack(values, 2, values.n - 1))\n"
    "assert(#packed == values[values.n] - 1 and (not has_size or size == #packed))\n"
    "assert(format:pack(format:unpack(packed)) == packed)\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return library_harness_run(check, data, size);
}
