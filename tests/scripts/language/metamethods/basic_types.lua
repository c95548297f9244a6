-- Types other than tables share one metatable each.
debug.setmetatable(0, { __index = { double = function(n) return n * 2 end }, __len = math.abs, __call = math.max })
print((21):double(), (1.5):double(), #-3, (1)(5, 2)) -- expect: 42	3.0	3	5
debug.setmetatable(nil, { __index = function(_, key) return key end, __add = function() return "nil sum" end })
local nothing
print(nothing.field, nothing + 1) -- expect: field	nil sum
debug.setmetatable(true, { __lt = function(a, b) return b and not a end, __concat = function() return "joined" end })
print(false < true, true < false, "x" .. true) -- expect: true	false	joined
debug.setmetatable(print, { __mul = function(f, g) return function(x) return f(g(x)) end end })
print((string.upper * string.reverse)("abc")) -- expect: CBA
debug.setmetatable(nil, nil)
print(pcall(function() return nothing.field end))
-- expect: false	basic_types.lua:12: attempt to index a nil value (upvalue 'nothing')
