-- // rounds down and % takes the divisor's sign; only integers reject zero.
for _, a in ipairs { 7, -7 } do
    for _, b in ipairs { 2, -2, 7, 2.5, -2.5 } do print(a, b, a // b, a % b) end
end
-- expect: 7	2	3	1
-- expect: 7	-2	-4	-1
-- expect: 7	7	1	0
-- expect: 7	2.5	2.0	2.0
-- expect: 7	-2.5	-3.0	-0.5
-- expect: -7	2	-4	1
-- expect: -7	-2	3	-1
-- expect: -7	7	-1	0
-- expect: -7	2.5	-3.0	0.5
-- expect: -7	-2.5	2.0	-2.0
local n = -7
print(n // 2, n // 4, n // 1, n % 2, n % 8, n % 3, n % -8, n // -4, n % 1)
-- expect: -4	-2	-7	1	1	2	-7	1	0
print(n // 0.0, -n // 0.0, 5.5 // 1, 5.5 % 1, -5.5 % 1, 6.0 % -3, -6.0 % 3)
-- expect: -inf	inf	5.0	0.5	0.5	0.0	-0.0
print(5 % math.huge, -5 % math.huge, 5 % -math.huge, -5 % -math.huge) -- expect: 5.0	inf	-inf	-5.0
print(1 << 40 // 3, (1 << 40) % 1000003, (1 << 40) // 1000003, -(1 << 40) % (1 << 33 | 1))
-- expect: 8192	329252	1099508	128
print(pcall(function() return n % 0 end)) -- expect: false	floor_division.lua:23: attempt to perform 'n%0'
print(7 // 0) -- expect error: attempt to divide by zero
