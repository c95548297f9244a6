-- Hot code does the commonest builtins in place. It still calls whatever replaces one, and gives the same odd results.
local hot = require "_hot"

local function last_after(expression, change)
    local globals = setmetatable({ math = setmetatable({}, { __index = math }), list = {} }, { __index = _G })
    local source = "local last for i = 1, %d do if i == %d then %s end last = %s end return last"
    return assert(load(source:format(hot.TURNS, hot.LATE, change, expression), "=loop", "t", globals))()
end
print(last_after("math.floor(i / 7)", "math.floor = math.ceil")) -- expect: 429
print(last_after("math.max(i, 1)", "math = { max = math.min }")) -- expect: 1
print(last_after("type(i)", "type = math.type")) -- expect: integer
print(last_after("type(i)", "_ENV = { type = tostring }")) -- expect: 3000
print(last_after("assert(i)", "assert = function(x) return -x end")) -- expect: -3000
print(last_after("(function(...) return (select('#', ...)) end)(1, 2)", "select = function(x) return x end"))
-- expect: #
print(last_after("setmetatable({}, list) ~= 5", "setmetatable = function() return 5 end")) -- expect: false
print(last_after("table.insert(list, i) or #list", "setmetatable(list, { __newindex = function() end })"))
-- expect: 2499
print(last_after("pcall(type, i)", "pcall = function() return 'mine' end")) -- expect: mine
local byte = string.byte
print(last_after("('abc'):byte(2)", "string.byte = string.len")) -- expect: 3
string.byte = byte

local function warmed(expression, ...)
    return hot.warm(hot.fresh("a, b", "local result = " .. expression .. " return result"), ...)
end
local floor, ceil = warmed("math.floor(a)", 1.5), warmed("math.ceil(a)", 1.5)
print(floor(-0.5), floor(-0.0), floor(2 ^ 63), floor(-2 ^ 63), floor(1 / 0), floor("2.5"))
-- expect: -1	0	9.2233720368548e+18	-9223372036854775808	inf	2
print(ceil(-0.5), ceil(2 ^ 53), ceil(-1e300), ceil(math.maxinteger))
-- expect: 0	9007199254740992	-1e+300	9223372036854775807
print(warmed("math.abs(a)", -1)(math.mininteger), warmed("math.abs(a)", -1.5)(-0.0)) -- expect: -9223372036854775808	0.0
local max, min = warmed("math.max(a, b)", 1.5, 2.5), warmed("math.min(a, b)", 1, 2.5)
print(max(0.0, -0.0), max(-0.0, 0.0), max(1.0, 0 / 0), max(0 / 0, 1.0) ~= 1.0) -- expect: 0.0	-0.0	1.0	true
print(min(1, 1.0), min(3, 2.5), min((1 << 53) + 1, 2.0 ^ 53), min(1, 0 / 0)) -- expect: 1	2.5	9.007199254741e+15	1
local byte_at, letter = warmed("a:byte(b)", "abc", 1), warmed("a:sub(b, b)", "abc", 1)
print(byte_at("\255", 1), byte_at("abc", -1), byte_at("abc", 0), byte_at("abc", 4), byte_at("abc", 2.0))
-- expect: 255	99	nil	nil	98
print(letter("\u{e9}", 2):byte(), letter("abc", -1), #letter("", 1), #letter("abc", math.mininteger))
-- expect: 169	c	0	0
print(pcall(floor, {})) -- expect: false	fresh:1: bad argument #1 to 'floor' (number expected, got table)
print(pcall(byte_at, "abc", 1.5))
-- expect: false	fresh:1: bad argument #1 to 'byte' (number has no integer representation)
print(pcall(warmed("assert(a, b)", 1, "message"), false, "message")) -- expect: false	fresh:1: message
print(pcall(warmed("setmetatable({}, a) and setmetatable(b or {}, a)", {}), {}, ""))
-- expect: false	fresh:1: bad argument #1 to 'setmetatable' (table expected, got string)
