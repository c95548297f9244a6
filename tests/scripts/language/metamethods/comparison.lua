-- __eq needs two tables, __lt and __le take anything, and their results become booleans.
local calls = 0
local meta = {}
local function number(value) return setmetatable({ value = value }, meta) end
local function value_of(x) return type(x) == "table" and x.value or x end
function meta.__eq(a, b) calls = calls + 1; return a.value == b.value and "yes" or nil end
function meta.__lt(a, b) return value_of(a) < value_of(b) and 0 end
function meta.__le(a, b) return value_of(a) <= value_of(b) and 0 end
local one, two = number(1), number(2)
print(one == number(1), one ~= two, { value = 1 } == one, calls) -- expect: true	true	true	3
print(one == one, one == 1, rawequal(one, number(1)), calls) -- expect: true	false	false	3
print(one < two, one > two, one <= one, two >= one, one < 2, 2 < one, one >= 1.0, 0.5 >= one)
-- expect: true	false	true	true	true	false	true	false
function meta.__lt(a, b) print(math.type(a) or "table", math.type(b) or "table") end
local _ = one > 1, one < 1.0
-- expect: integer	table
-- expect: table	float
meta.__le = nil
print(one <= 5)
-- expect: integer	table
-- expect: true
