-- Strings that spell numbers take part in arithmetic, through the string metatable.
print("10" + 1, "3" * "4", "1e1" - 1, " 0x10 " // 3, "7" % 4, "2" ^ 3, -"2", "1" / 2)
-- expect: 11	12	9.0	5	3	8.0	-2	0.5
print(pcall(getmetatable("").__add, "ten", 1)) -- expect: false	attempt to add a 'string' with a 'number'
print(pcall(getmetatable("").__mul, "1\0", 1)) -- expect: false	attempt to mul a 'string' with a 'number'
local other = setmetatable({}, { __add = function(left) return "asked with " .. left end })
print("ten" + other) -- expect: asked with ten
print(getmetatable("").__unm("2"), pcall(getmetatable("").__add, "x")) -- expect: -2	false	attempt to add a 'string' with a 'nil'
