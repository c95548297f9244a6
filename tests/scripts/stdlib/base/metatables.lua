-- getmetatable, setmetatable, pairs, ipairs and assert.
local class = {}
local object = setmetatable({}, class)
print(getmetatable(object) == class, getmetatable(setmetatable(object, nil)), getmetatable(1))
-- expect: true	nil	nil
local sealed = setmetatable({}, { __metatable = false })
print(getmetatable(sealed), pcall(setmetatable, sealed, {}))
-- expect: false	false	cannot change a protected metatable
print(pcall(setmetatable, {}, 1))
-- expect: false	bad argument #2 to 'setmetatable' (nil or table expected, got number)
print(pcall(setmetatable, {}))
-- expect: false	bad argument #2 to 'setmetatable' (nil or table expected, got no value)
local finalized = false
setmetatable({}, { __gc = function() finalized = true end })
collectgarbage()
print(finalized) -- expect: true

print(pairs({}) == next, select("#", pairs({})), select(3, ipairs({}))) -- expect: true	3	0
local custom = setmetatable({}, { __pairs = function() return next, { only = 1 }, nil, "dropped" end })
for key, value in pairs(custom) do print(key, value, select("#", pairs(custom))) end -- expect: only	1	3
local squares = setmetatable({}, { __index = function(_, index) return index < 3 and index * index or nil end })
for index, square in ipairs(squares) do print(index, square) end
-- expect: 1	1
-- expect: 2	4

print(assert(1, "unused", 3)) -- expect: 1	unused	3
print(select("#", assert(true)), select("#", assert(true, nil)), (assert("first", "second"))) -- expect: 1	2	first
print(pcall(assert, false)) -- expect: false	assertion failed!
print(pcall(assert, nil, "message")) -- expect: false	message
print(select(2, pcall(assert, nil, class)) == class) -- expect: true
print(pcall(assert)) -- expect: false	bad argument #1 to 'assert' (value expected)
