-- Bitwise operators work on 64 bits, shift in zeros, and take floats with an exact integer value.
local a, b = 0xF0, 0x3C
print(a & b, a | b, a ~ b, ~a, a << 4, a >> 4, a & 0x30, 0x0F | a, 1 << b)
-- expect: 48	252	204	-241	3840	15	48	255	1152921504606846976
for _, count in ipairs { 0, 1, 63, 64, 1000, -1, -63, -64, math.mininteger } do
    print(count, -1 << count, -1 >> count)
end
-- expect: 0	-1	-1
-- expect: 1	-2	9223372036854775807
-- expect: 63	-9223372036854775808	1
-- expect: 64	0	0
-- expect: 1000	0	0
-- expect: -1	9223372036854775807	-2
-- expect: -63	1	-9223372036854775808
-- expect: -64	0	0
-- expect: -9223372036854775808	0	0
print(a << 64, a >> 64, a << -4, a >> -4, -a >> 60, 1 << 63)
-- expect: 0	0	15	3840	15	-9223372036854775808
print(3.0 | 0, 2 ^ 53 & -1, -2.0 ^ 63 | 0) -- expect: 3	9007199254740992	-9223372036854775808
local half = 1.5
print(pcall(function() return half | 1 end))
-- expect: false	bitwise.lua:21: number (upvalue 'half') has no integer representation
print(pcall(function() return 2 ^ 63 & 1 end))
-- expect: false	bitwise.lua:23: number has no integer representation
print(pcall(function() return a & {} end))
-- expect: false	bitwise.lua:25: attempt to perform bitwise operation on a table value
print(pcall(function() return "3" | 1 end))
-- expect: false	bitwise.lua:27: attempt to perform bitwise operation on a string value (constant '3')
