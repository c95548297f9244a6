// The encodings for processors that have no AVX. Emulators refuse the tier its memory, so this hides the feature
// instead.
#include "tests/unit/vm/support.h"
#include "vm/jit/jit.h"
#include "vm/jit/space.h"

#include <string.h>

#ifdef __x86_64__

// What __builtin_cpu_supports reads, as both compilers lay it out. Each test has a process of its own.
extern struct { uint32_t vendor, type, subtype, features; } __cpu_model; // NOLINT(bugprone-reserved-identifier)

enum { FEATURE_AVX = 1 << 9 };

// Each form goes to each place, with its operands in registers and in memory. It returns the bits of every result.
static const char program[] =
    "local forms = { 'a + b', 'b - a', 'a - b', 'a * b', 'b / a', 'a // b', 'a % b', 'a ^ 2', '-a', '1.5 - a', 'a / 4',\n"
    "    'i - a', 'a / i', 'i / 3', 'math.abs(a)', 'math.sqrt(b)', 'math.min(a, b)', 'math.max(b, a, 0.5)',\n"
    "    'math.floor(a) + 0.5', 'math.ceil(b) / 2', '(a // 1 | 1) / 2', 'a < b and a or b', 'a <= i and 0.0 or a',\n"
    "    'a == b and b or 2.5', 'a ~= 0.25 and -b or a' }\n"
    "local values, names, bits = { 0.25, -7.5, 1e300, -0.0, 3.0, 1 / 0, 0 / 0, 5e-324 }, {}, {}\n"
    "for i = 1, 16 do names[i] = 'v' .. i end\n"
    "local crowd = 'local ' .. table.concat(names, ', ') .. ' = ' .. ('a + 0.5, '):rep(15) .. 'b + 0.5'\n"
    "for _, form in ipairs(forms) do\n"
    "    for _, place in ipairs { 'a', 'b', 'c' } do\n"
    "        for _, others in ipairs { 'a, b = -a, -b', crowd } do\n"
    "            local f = load(('local a, b, i, c = ... %s %s = %s return a, b, c'):format(others, place, form))\n"
    "            for i = 0, 63 do\n"
    "                local is_done, a, b, c = pcall(f, values[i // 8 + 1], values[i % 8 + 1], i, 0.0)\n"
    "                bits[#bits + 1] = is_done and ('ddd'):pack(a, b, c) or 'error'\n"
    "            end\n"
    "        end\n"
    "    end\n"
    "end\n"
    "return table.concat(bits)";

static bool has_plain_square_root(const Jit *jit) {
    static const uint8_t sqrtsd[] = {0xF2, 0x0F, 0x51};
    for (CodeOffset at = 0; at + sizeof sqrtsd <= jit->hot_end; at++) {
        if (memcmp(jit->memory.code + at, sqrtsd, sizeof sqrtsd) == 0) return true;
    }
    return false;
}

Test(jit_without_avx, floats_are_the_same_to_the_bit) {
    __builtin_cpu_init();
    __cpu_model.features &= ~(uint32_t)FEATURE_AVX;
    lua_State *interpreted = open_state(), *compiled = open_state();
    jit_set_threshold(interpreted->vm, 0);
    if (!jit_set_threshold(compiled->vm, 1)) cr_skip_test("this build has no native-code tier");
    lua_gc(compiled, LUA_GCSTOP); // so that no code is discarded
    run_chunk(interpreted, program);
    run_chunk(compiled, program);
    cr_assert(has_plain_square_root(compiled->vm->jit));
    size_t bytes = lua_rawlen(interpreted, -1);
    cr_assert_eq(lua_rawlen(compiled, -1), bytes);
    cr_assert_arr_eq(lua_tostring(compiled, -1), lua_tostring(interpreted, -1), bytes);
    lua_close(interpreted);
    lua_close(compiled);
}

#endif
