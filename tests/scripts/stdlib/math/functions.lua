-- The math functions keep integers and floats apart, and take numerals as strings.
local lowest = math.mininteger
print(math.floor(-1.5), math.ceil(-1.5), math.floor(3), math.floor(1e100), math.ceil(-0.5), math.floor("2.5"))
-- expect: -2	-1	3	1e+100	0	2
print(math.floor(2.0 ^ 63), math.floor(-2.0 ^ 63), math.ceil(2.0 ^ 53 + 2), math.floor(-1 / 0), math.ceil(0.1))
-- expect: 9.2233720368548e+18	-9223372036854775808	9007199254740994	-inf	1
print(math.abs(-3), math.abs(-0.0), math.abs(lowest), math.abs("-2")) -- expect: 3	0.0	-9223372036854775808	2.0
print(math.fmod(-7, 3), math.fmod(7, -3), math.fmod(7.5, 2), math.fmod(lowest, -1), math.fmod(1, math.huge))
-- expect: -1	1	1.5	0	1.0
print(pcall(math.fmod, 1, 0)) -- expect: false	bad argument #2 to 'math.fmod' (zero)
print(math.modf(-3.25)) -- expect: -3	-0.25
print(math.modf(math.huge)) -- expect: inf	0.0
print(math.max(1, 2.5, 2), math.max(2, 2.0), math.min(2.0, 2), math.min(3), math.max(1, 0 / 0), math.min(4, 9, -1))
-- expect: 2.5	2	2.0	3	1	-1
print(math.max(math.maxinteger, 2.0 ^ 63), math.min(math.maxinteger, 2.0 ^ 63))
-- expect: 9.2233720368548e+18	9223372036854775807
print(pcall(math.max)) -- expect: false	bad argument #1 to 'math.max' (value expected)
print(math.tointeger(3.0), math.tointeger(3.5), math.tointeger({}), math.type(1), math.type(1.0), math.type("1"))
-- expect: 3	nil	nil	integer	float	nil
print(math.ult(1, -1), math.ult(-1, 1), math.sqrt(16), math.exp(0), math.log(8, 2), math.log(1000, 10), math.log(9, 3))
-- expect: true	false	4.0	1.0	3.0	3.0	2.0
print(math.sin(0), math.cos(0), math.deg(math.pi), math.rad(180), math.atan(1, -1), math.atan(1), math.log(1))
-- expect: 0.0	1.0	180.0	3.1415926535898	2.3561944901923	0.78539816339745	0.0
print(math.pow(2, 10), math.ldexp(3, 2), math.log10(100), math.cosh(0), math.frexp(12))
-- expect: 1024.0	12.0	2.0	1.0	0.75	4
print(pcall(math.sqrt, "x")) -- expect: false	bad argument #1 to 'math.sqrt' (number expected, got string)
print(pcall(math.floor)) -- expect: false	bad argument #1 to 'math.floor' (number expected, got no value)
