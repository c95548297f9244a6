// Fuzzes string.format. The input is eight bytes that serve as an integer and as a float, and then a format.
//
// Tycho writes most floats itself but leaves %G and the '#' flag to printf, which makes those an oracle.
#include "tests/fuzz/library_harness.h"

static const char check[] =
    "local input = ...\n"
    "if #input < 8 then return end\n"
    "local integer, float, format = string.unpack('j', input), string.unpack('n', input), input:sub(9)\n"
    "for _, value in ipairs({ integer, float, input }) do pcall(string.format, format, value, value, value) end\n"
    "assert(load(('return %q'):format(input))() == input)\n"
    "assert(load(('return %q'):format(integer))() == integer and tonumber(('%d'):format(integer)) == integer)\n"
    "local precision = '.' .. #format % 24 + 1\n"
    "for _, value in ipairs({ float, integer / 1e9, integer % 100000 / 1000 }) do\n"
    "    assert(('%' .. precision .. 'f'):format(value) == ('%#' .. precision .. 'f'):format(value))\n"
    "    assert(('%' .. precision .. 'g'):format(value) == ('%' .. precision .. 'G'):format(value):lower())\n"
    "end\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return library_harness_run(check, data, size);
}
