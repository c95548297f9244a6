-- Integer arithmetic wraps around, at run time and when folded.
local max, min, minus_one = math.maxinteger, math.mininteger, -1
print(max + 1 == min, min - 1 == max, max * 2, -min == min) -- expect: true	true	-2	true
print(min // minus_one, min % minus_one, min // -1, min % -1, min * minus_one)
-- expect: -9223372036854775808	0	-9223372036854775808	0	-9223372036854775808
print(9223372036854775807 + 1, 0x7fffffffffffffff * 3, 0xffffffffffffffff, 0x10000000000000001)
-- expect: -9223372036854775808	9223372036854775805	-1	1
print(9223372036854775808, -9223372036854775808, max + 1.0, max // 1.0)
-- expect: 9.2233720368548e+18	-9.2233720368548e+18	9.2233720368548e+18	9.2233720368548e+18
