// Fuzzes patterns. The input is a pattern, a subject and a replacement, on three lines.
//
// An unanchored search, with all its shortcuts, must agree with anchored attempts at each position in turn.
#include "tests/fuzz/library_harness.h"

static const char check[] = "local pattern, subject, replacement = (...):match('([^\\n]*)\\n?([^\\n]*)\\n?(.*)')\n"
                            // Backtracking is exponential in the number of repetitions, here as on any Lua.
                            "if select(2, pattern:gsub('[-*+?]', '')) > 5 then return end\n"
                            "subject = subject:sub(1, 24)\n"
                            "pcall(string.gsub, subject, pattern, replacement)\n"
                            "pcall(function() for _ in subject:gmatch(pattern) do end end)\n"
                            "if pattern:find('^^') or not pattern:find('[-^$*+?.([%%]') then return end\n"
                            "local found, expected = table.pack(pcall(string.find, subject, pattern))\n"
                            "for start = 1, #subject + 1 do\n"
                            "    expected = table.pack(pcall(string.find, subject, '^' .. pattern, start))\n"
                            "    if expected[2] then break end\n"
                            "end\n"
                            "assert(found.n == expected.n)\n"
                            "for index = 1, found.n do assert(found[index] == expected[index]) end\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return library_harness_run(check, data, size);
}
