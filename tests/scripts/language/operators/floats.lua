-- Infinities, signed zeros and NaN, and how floats are written.
local zero, nan = 0.0, 0 / 0
print(1 / zero, -1 / zero, -zero, 1 / -zero, zero == -zero, zero * -1, -0.0, 0.0, -0.0 + 0)
-- expect: inf	-inf	-0.0	-inf	true	-0.0	-0.0	0.0	0.0
print(-zero - 0.0, -zero + 0, 0 - zero, -zero * 1) -- expect: -0.0	0.0	0.0	-0.0
print(nan == nan, nan ~= nan, nan < nan, nan <= nan, nan > 1, nan >= 1, 1 < nan, 1.5 >= nan)
-- expect: false	true	false	false	false	false	false	false
print(not (nan < 1), not (nan >= 1), not (nan <= zero), not (nan > zero)) -- expect: true	true	true	true
print(1e15, 1e14, 123456789012345678.0, 0.1, 1 / 3)
-- expect: 1e+15	1e+14	1.2345678901235e+17	0.1	0.33333333333333
print(1e100, 2 ^ 53, 1e-5, 100.0, 5e-324)
-- expect: 1e+100	9.007199254741e+15	1e-05	100.0	4.9406564584125e-324
print(0x.8p1, 0xA.8, 1e2, .5, 5., 0x1p-2, 1e309) -- expect: 1.0	10.5	100.0	0.5	5.0	0.25	inf
print((-8) ^ 0.5 ~= (-8) ^ 0.5, (-math.huge) ^ 0.5, (-zero) ^ 0.5, zero ^ 0, nan ^ 0, (-3) ^ 2)
-- expect: true	inf	0.0	1.0	1.0	9.0
print(-zero - 0) -- expect: 0.0

-- On x86-64, where 0/0 is negative, the sum of two NaNs has the sign of the second, and their product that of the first.
local function sign(nan) return string.pack(">d", nan):byte() >> 7 end
local negative, positive = 0 / 0, math.abs(0 / 0)
print(sign(negative) == 0 or sign(negative + positive) == 0 and sign(positive + negative) == 1) -- expect: true
print(sign(negative) == 0 or sign(negative * positive) == 1 and sign(positive * negative) == 0) -- expect: true
