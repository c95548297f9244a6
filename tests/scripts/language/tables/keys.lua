-- Any value but nil and NaN is a key, and a float with an integer value is that integer.
local t = { [1.0] = "one", [2 ^ 53] = "big", [0.5] = "half", [-0.0] = "zero", [true] = "yes", [false] = "no" }
print(t[1], t[1 << 53], t[1 / 2], t[0], t[true], t[false], t["1"], t[nil], t[0 / 0])
-- expect: one	big	half	zero	yes	no	nil	nil	nil
print(math.type((next { [3.0] = true })), math.type((next { [2 ^ 63] = true }))) -- expect: integer	float
t[math.maxinteger], t[math.mininteger], t[math.huge], t[print], t[t] = "max", "min", "huge", "print", "self"
print(t[math.maxinteger], t[-2.0 ^ 63], t[2.0 ^ 63], t[1 / 0], t[print], t[t])
-- expect: max	min	nil	huge	print	self
local long = { a_field_whose_name_is_much_longer_than_any_short_string = 1 }
long["a_field_whose_name_is_much_longer_" .. "than_any_short_string"] = 2
print(long.a_field_whose_name_is_much_longer_than_any_short_string, next(long, (next(long)))) -- expect: 2	nil
print(pcall(function() t[nil] = 1 end)) -- expect: false	keys.lua:12: table index is nil
print(pcall(function() t[0 / 0] = 1 end)) -- expect: false	keys.lua:13: table index is NaN
print(pcall(function() return { [t.missing] = 1 } end)) -- expect: false	keys.lua:14: table index is nil
