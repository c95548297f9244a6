-- Integers stay integers except under / and ^, whether an operand is a variable or a constant.
local seven, two, half = 7, 2, 0.5
print(seven + two, seven - two, seven * two, seven / two, seven ^ two, -seven)
-- expect: 9	5	14	3.5	49.0	-7
print(seven + 2, 2 - seven, 2 * seven, 14 / seven, 2 ^ seven, seven + 2.0) -- expect: 9	-5	14	2.0	128.0	9.0
print(seven + half, half - seven, seven * half, seven / half, 4 ^ half, -half)
-- expect: 7.5	-6.5	3.5	14.0	2.0	-0.5
print(7 + 2, 7 - 2.0, 7 * 2, 6 / 2, 2 ^ 2, - -7) -- expect: 9	5.0	14	3.0	4.0	7
print(seven + 32767, seven - 32768, seven * 65536, seven + 2147483647, seven - 2147483648, seven + 4294967296)
-- expect: 32774	-32761	458752	2147483654	-2147483641	4294967303
print(2 ^ 3 ^ 2, -2 ^ 2, 2 ^ -1, 1 + 2 * 3 - 4 / 2, (1 + 2) * 3, 7 - 2 - 1, 2 * 7 % 4)
-- expect: 512.0	-4.0	0.5	5.0	9	4	2
print(1 .. 2 + 3, 1 << 2 + 1, 1 | 2 ~ 3 & 4, not 1 == 2, 1 < 2 == true, #"abc" + 1)
-- expect: 15	8	3	false	true	4
