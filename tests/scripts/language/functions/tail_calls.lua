-- Tail calls take no stack, whatever is called, and close the caller's upvalues first.
local count = os.getenv "KEEP_LIGHT" and 1000 or 1000000
local is_odd
local function is_even(n) if n == 0 then return true end return is_odd(n - 1) end
function is_odd(n) if n == 0 then return false end return is_even(n - 1) end
print(is_even(count + 1)) -- expect: false
local function spin(n, ...) if n == 0 then return ... end return spin(n - 1, ...) end
print(spin(count * 3 // 10, "a", nil, "c")) -- expect: a	nil	c
local callable = setmetatable({}, { __call = function(self, n) if n > 0 then return self(n - 1) end return n end })
print(callable(count * 3 // 10)) -- expect: 0
local function apply(f, filler) return f(), filler end
local function capture(value) return apply(function() return value end, "overwrites") end
print(capture("kept")) -- expect: kept	overwrites
local function native(...) return select(2, ...) end
print(native(1, 2, 3)) -- expect: 2	3
local function protected(...) return pcall(...) end
print(protected(native, 1, 2)) -- expect: true	2
print(protected(error, "failed")) -- expect: false	failed
local function inspect() return debug.getinfo(1, "t").istailcall end
local function tail() return inspect() end
local function not_tail() return (inspect()) end
print(tail(), not_tail()) -- expect: true	false
