-- type, tostring, tonumber, select and the raw functions.
print(type(nil), type(false), type(0), type(""), type({}), type(print), type(io.stdout), type(coroutine.running()))
-- expect: nil	boolean	number	string	table	function	userdata	thread
print(pcall(type)) -- expect: false	bad argument #1 to 'type' (value expected)
print(tostring(nil), tostring(true), tostring(-7), tostring(1e15), tostring(0.1), tostring("text"))
-- expect: nil	true	-7	1e+15	0.1	text
print(tostring(setmetatable({}, { __name = "Point" })):match("^Point: 0x?%x+$") ~= nil) -- expect: true
print(pcall(tostring, setmetatable({}, { __tostring = function() return {} end })))
-- expect: false	'__tostring' must return a string
print(tonumber(" 0x1p4 "), tonumber("10"), tonumber("1e"), tonumber("1\0"), tonumber({}), tonumber(2.5), tonumber(""))
-- expect: 16.0	10	nil	nil	nil	2.5	nil
print(tonumber("ff", 16), tonumber(" -Zz ", 36), tonumber("8", 8), tonumber("1.0", 10), tonumber("7", nil))
-- expect: 255	-1295	nil	nil	7
print(pcall(tonumber, "1", 37)) -- expect: false	bad argument #2 to 'tonumber' (base out of range)
print(pcall(tonumber)) -- expect: false	bad argument #1 to 'tonumber' (value expected)
print(select("#"), select("#", nil, nil), select(-1, "a", "b"), select(2, "a", "b", "c")) -- expect: 0	2	b	b	c
print(pcall(select, -3, "a")) -- expect: false	bad argument #1 to 'select' (index out of range)
local loud = setmetatable({ 1 }, { __index = error, __newindex = error, __len = error, __eq = error })
print(rawget(loud, "key"), rawget(rawset(loud, "key", 2), "key"), rawget(loud, 1.0), rawlen(loud), rawlen("abc"))
-- expect: nil	2	1	1	3
print(rawequal(loud, {}), rawequal(loud, loud), rawequal(1, 1.0), rawequal(("x"):rep(50), ("x"):rep(50)))
-- expect: false	true	true	true
print(pcall(rawset, {}, nil, 1)) -- expect: false	table index is nil
print(pcall(rawget, {})) -- expect: false	bad argument #2 to 'rawget' (value expected)
-- Numbers and strings obey __tostring too.
debug.setmetatable(0, { __tostring = function() return "a number" end })
getmetatable("").__tostring = function() return "a string" end
local shown = { tostring(1), tostring("x"), ("%s %s"):format(1, "x") }
debug.setmetatable(0, nil)
getmetatable("").__tostring = nil
print(table.concat(shown, ", ")) -- expect: a number, a string, a number a string
print(pcall(next, { 1, 2 }, 1.0)) -- expect: false	invalid key to 'next'
