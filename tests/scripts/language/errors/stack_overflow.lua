-- Runaway recursion of every kind is an error that can be caught, again and again.
-- skip sample: fills the whole stack many times
local function overflows(body, ...)
    local ok, problem = pcall(body, ...)
    return not ok and problem:find("overflow") ~= nil
end
local function plain() return 1 + plain() end
local function variadic(...) return 1 + variadic(1, 2, 3) end
print(select(2, pcall(plain)):match("^.-stack overflow"), overflows(plain), overflows(variadic))
-- expect: stack_overflow.lua:7: stack overflow	true	true
print(overflows(coroutine.wrap(plain))) -- expect: true
print(overflows(function() return setmetatable({}, { __index = function(t, k) return t[k] + 1 end }).x end))
-- expect: true
local function through_native() return (("x"):gsub(".", through_native)) end
local function through_coroutines() return coroutine.wrap(through_coroutines)() end
local function through_pcall() error(select(2, pcall(through_pcall)), 0) end
print(overflows(through_native), overflows(through_coroutines), overflows(through_pcall))
-- expect: true	true	true
print(overflows(tostring, setmetatable({}, { __tostring = function(self) return (tostring(self)) end })))
-- expect: true
print(xpcall(plain, function() return ("handler ran"):upper() end)) -- expect: false	HANDLER RAN
print(xpcall(plain, plain)) -- expect: false	error in error handling
print(pcall(table.unpack, {}, 1, 1e7)) -- expect: false	too many results to unpack
local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
print(depth(150000)) -- expect: 150000

-- Runaway metamethods and iterators are named as on lua5.4, at the line that calls them.
local function deeper(t, k)
    return t[k] + 1
end
local runaway = setmetatable({}, { __index = function(t, k) return (deeper(t, k)) end })
print(pcall(deeper, runaway, 1)) -- expect: false	stack_overflow.lua:29: C stack overflow
local function iterate() for _ in iterate do end end
print(pcall(iterate)) -- expect: false	stack_overflow.lua:33: C stack overflow
print(pcall(deeper, setmetatable({}, { __index = plain }), 1)) -- expect: false	stack_overflow.lua:7: stack overflow
